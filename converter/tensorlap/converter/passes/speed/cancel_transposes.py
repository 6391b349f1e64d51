"""Transpose(Transpose(x))            → one Transpose
Transpose(x, the same order)       → x
Transpose that moves only axes of 1 → Reshape
"""

from dataclasses import replace

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit, reshaped
from tensorlap.converter.graph.nodes import Value, constant
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("Transpose", "x", Const("order")))
def cancel_transposes(found: Match) -> Value | list[Value] | None:
    node, x, order = found.node, found["x"], (found["order"].array % found["order"].array.size).tolist()
    if order == sorted(order):
        return x
    if x.node.op == "Transpose" and x.node.inputs[1].is_constant:
        both = constant(x.node.inputs[1].array[order], f"{node.name}/order", found["order"].type.dtype)
        return Value(replace(node, inputs=[x.node.inputs[0], both]))
    shape = x.type.shape
    if shape is None or shape.count(None) > 1 or 0 in shape:
        return None
    moved = [axis for axis in order if shape[axis] != 1]
    if moved != sorted(moved):
        return None

    def formula(x: tf.Tensor) -> tf.Tensor:
        return reshaped(x, [shape[axis] or -1 for axis in order])

    return emit(node.name, formula, x)
