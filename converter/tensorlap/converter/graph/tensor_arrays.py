"""TensorFlow 1's TensorArray ops → TensorList ops

An array's ops are kept in order by a dummy tensor, its flow, which each write hands on. The list takes its place.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.execution import constant_value
from tensorlap.converter.graph.nodes import Node, TensorType, Value, constant

LIST = TensorType(tf.variant, ())


def as_list_op(op: tf.Operation, inputs: Sequence[Value], name: str) -> list[Value] | None:
    """None for an op that has no counterpart."""
    array = op
    while array.type != "TensorArrayV3":
        if not array.inputs:
            return None
        array = array.inputs[0].op
    declared = tf.TensorShape(array.get_attr("element_shape"))
    sizes = -1 if declared.rank is None else [-1 if size is None else size for size in declared.as_list()]
    shape, item = constant(sizes, name, tf.int32), {"element_dtype": array.get_attr("dtype")}
    shaped, own_types = {**item, "shape_type": tf.int32}, [TensorType.of(tensor) for tensor in op.outputs]

    match op.type, inputs:
        case "TensorArrayV3", [size]:
            handle = constant(0, name, tf.int32)  # nothing reads it any more
            return [handle, Value(Node("TensorListReserve", name, [shape, size], [LIST], shaped))]
        case "TensorArrayWriteV3", [_, index, value, items]:
            grows = {"resize_if_index_out_of_bounds": array.get_attr("dynamic_size")}
            return Node("TensorListSetItem", name, [items, index, value], [LIST], item | grows).outputs
        case "TensorArrayScatterV3", [_, indices, value, items]:
            if items.node.op == "TensorListReserve" and _counts_up(indices):
                return Node("TensorListFromTensor", name, [value, shape], [LIST], shaped).outputs
        case "TensorArrayReadV3", [_, index, items]:
            return Node("TensorListGetItem", name, [items, index, shape], own_types, item).outputs
        case "TensorArrayGatherV3", [_, indices, items]:
            return Node("TensorListGather", name, [items, indices, shape], own_types, item).outputs
        case "TensorArraySizeV3", [_, items]:
            return Node("TensorListLength", name, [items], own_types).outputs
        case "TensorArrayConcatV3", [_, items]:
            no_lengths = constant([], name, tf.int64)
            return Node("TensorListConcatV2", name, [items, shape, no_lengths], own_types, shaped).outputs
    return None


def _counts_up(indices: Value) -> bool:
    if indices.node.op == "Range":
        start, _, step = map(constant_value, indices.node.inputs)
        return bool(start == 0 and step == 1)
    numbers = constant_value(indices)
    return numbers is not None and np.array_equal(numbers, np.arange(numbers.size))
