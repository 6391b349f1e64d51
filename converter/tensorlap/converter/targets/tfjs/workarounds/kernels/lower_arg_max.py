"""ArgMax(x) → Min(Select(x = Max(x), 0, 1, 2, …, the last position)), and likewise ArgMin

TensorFlow takes the first of equal values. From 32 values on, WebGPU takes any. Integers would be compared as floats.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import along, emit_for, known, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

LONGEST_IN_ORDER = 31


def _needs_it(node: Node) -> bool:
    x, axis = node.inputs
    if x.type.dtype.is_integer:
        return True
    return not (x.type.shape and axis.is_constant) or (x.type.shape[axis.array.item()] or 2**31) > LONGEST_IN_ORDER


@rewrite(Op({"ArgMax", "ArgMin"}, "x", "axis", where=_needs_it))
def lower_arg_max(found: Match) -> list[Value]:
    extreme = tf.reduce_max if found.node.op == "ArgMax" else tf.reduce_min

    def first(x: tf.Tensor) -> tf.Tensor:
        positions = tf.cast(tf.range(sizes(x)[1]), tf.float32)[:, None]
        return tf.reduce_min(tf.where(tf.equal(x, extreme(x, 1, keepdims=True)), positions, positions[-1]), 1)

    def formula(x: tf.Tensor, axis: tf.Tensor) -> tf.Tensor:
        numbers = tf.cast(x, tf.int32) if x.dtype == tf.bool else x
        return tf.cast(along(numbers, known(axis, "axis"), first), found.node.types[0].dtype)

    return emit_for(found.node, formula)
