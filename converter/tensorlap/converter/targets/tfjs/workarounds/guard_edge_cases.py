"""Ops that a GPU backend gets wrong at one edge → the same op, kept off that edge

Atan2(0, x)                 → 0 or ±π outright; WebGPU gives 0 for a negative x
TopK(rows of a single value) → TopK(rows with -∞ added); the GPU backends free their input twice
Transpose(axes from the end) → the same axes from the front; TF.js refuses negative ones
"""

import math

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, rank, same_op
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op({"Atan2", "TopKV2", "Transpose"}, "x", ...), once=True)
def guard_edge_cases(found: Match) -> list[Value] | None:
    node = found.node

    def atan2(y: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
        half_turn = tf.where(1 / y < 0, tf.constant(-math.pi, x.dtype), tf.constant(math.pi, x.dtype))
        return tf.where(tf.equal(y, 0) & ~tf.math.is_nan(x), tf.where(x + 1 / x < 0, half_turn, 0), tf.atan2(y, x))

    def top_k(x: tf.Tensor, k: tf.Tensor) -> list[tf.Tensor]:
        return list(same_op(node, tf.pad(x, [*[[0, 0]] * (rank(x) - 1), [0, 1]], constant_values=-math.inf), k))

    if node.op == "Transpose":
        order = node.inputs[1]
        if not order.is_constant or (order.array >= 0).all():
            return None
        return emit_for(node, lambda x, _: same_op(node, x, order.array % order.array.size))
    if node.op == "Atan2":
        return emit_for(node, atan2)
    return emit_for(node, top_k) if (found["x"].type.shape or [None])[-1] in (None, 1) else None
