"""Conv1×1(f(x), A) + Conv1×1(x, B) → Conv1×1(Concat(f(x), x), [A; B])

A residual block that widens its input then takes two kernels in place of four, since the activation can be fused.
"""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import (
    ACTIVATIONS,
    LINEAR,
    affine_behind,
    bias_name,
    is_pointwise,
    own_kernel,
    width_of,
    with_bias,
)

KEEP_THE_BATCH = {*LINEAR, *ACTIVATIONS, "BiasAdd"}


@rewrite(Op("AddV2", Op(None, ..., sole=True), Op(None, ..., sole=True)))
def merge_branches(found: Match) -> Value | None:
    sides = [affine_behind(value, found.readers) for value in found.node.inputs]
    layers = [side.source.node for side in sides]
    if not all(is_pointwise(layer) and max(layer.attrs["strides"]) == 1 for layer in layers):
        return None
    if any((side.scale != 1).any() or found.readers[side.source] > 1 for side in sides):
        return None
    a, b = (layer.inputs[0] for layer in layers)
    [shape, *others] = {side.source.type.shape for side in sides}
    # Free batch sizes might broadcast, unless one branch comes from the other's input.
    if others or shape is None or None in shape[1:] or not (_comes_from(a, b) or _comes_from(b, a)):
        return None
    if (width_of(a) or 0) + (width_of(b) or 0) > (shape[-1] or 0):  # the join would cost more than the sum
        return None
    kernel = constant(np.concatenate([own_kernel(found, layer) for layer in layers], 2), layers[0].inputs[1].node.name)
    [joined] = emit(found.node.name, lambda *both: tf.concat(both, 3), a, b)
    merged = Value(replace(layers[0], inputs=[joined, kernel], types=list(layers[0].types)))
    return with_bias(merged, sides[0].shift + sides[1].shift, bias_name(layers[0]))


def _comes_from(value: Value, start: Value) -> bool:
    while value != start and value.node.op in KEEP_THE_BATCH:
        value = value.node.inputs[0]
    return value == start
