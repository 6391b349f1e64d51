"""op(x) on 8 or 16 bits → (op(x as int32) - min) mod 2^bits + min. TF.js holds them as int32, which never wraps."""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, same_op
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

SMALL = {tf.uint8, tf.int8, tf.uint16, tf.int16}
MAY_OVERFLOW = {
    "Abs", "Add", "AddN", "AddV2", "Cast", "Cumprod", "Cumsum", "LeftShift", "Mul", "Neg", "Pow", "Prod", "Square",
    "SquaredDifference", "Sub", "Sum",
}  # fmt: skip


def _may_overflow(node: Node) -> bool:
    # A float that is out of range has no defined cast.
    return node.types[0].dtype in SMALL and node.inputs[0].type.dtype.is_integer


@rewrite(Op(MAY_OVERFLOW, ..., where=_may_overflow), once=True)
def wrap_small_integers(found: Match) -> list[Value]:
    node, dtype = found.node, found.node.types[0].dtype

    def formula(*inputs: tf.Tensor) -> tf.Tensor:
        wide = [tf.cast(x, tf.int32) for x in inputs]
        exact = wide[0] if node.op == "Cast" else same_op(node, *wide)
        return tf.cast((exact - dtype.min) % (dtype.max - dtype.min + 1) + dtype.min, dtype)

    return emit_for(node, formula)
