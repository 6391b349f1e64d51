"""Mark the nodes whose integers had 64 bits, and may need them."""

import tensorflow as tf

from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.ranges import Range, range_of

WIDER_THAN_INT32 = (tf.int64, tf.uint32, tf.uint64)
CAN_OVERFLOW = {
    "Add",
    "AddV2",
    "BiasAdd",
    "Cast",
    "Cumprod",
    "Cumsum",
    "Mul",
    "Prod",
    "SquaredDifference",
    "Sub",
    "Sum",
}


def overflow_mark(node: Node) -> Json:
    """tensorlap's runtime refuses an input that makes such a node overflow. TF.js ignores the mark."""
    if node.types[0].dtype not in WIDER_THAN_INT32 or node.op not in CAN_OVERFLOW:
        return {}
    if node.op == "Cast" and not node.inputs[0].type.dtype.is_floating:
        return {}
    exact = range_of(node.inputs[0] if node.op == "Cast" else Value(node))
    return {} if exact == exact.within(Range.of_type(tf.int32)) else {"_is_64_bit": True}
