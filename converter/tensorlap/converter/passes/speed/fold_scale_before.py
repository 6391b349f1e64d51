"""Linear(x · scale + shift, W) → Linear(x, scale · W) + shift · W
                             → Linear(x + shift / scale, scale · W), if the layer pads or the shift is large

Padding would be shifted too. A large shift, as in normalising a year, would drown the rest of the sum in rounding.
The steps may lie before a reshape that keeps the channels, or before a gate: Linear(x · (gate · scale)).
"""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Node, Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import (
    DEPTHWISE,
    LINEAR,
    MATMUL,
    affine_behind,
    bias_name,
    is_linear,
    own_kernel,
    width_of,
    with_bias,
    with_kernel,
)

LARGEST_SHIFT, LARGEST_OFFSET = 16, 1e4


# Once: a shift that stays no longer shows how large it was against the scale.
@rewrite(Op(LINEAR, "x", "kernel", where=is_linear), once=True)
def fold_scale_before(found: Match) -> Value | None:
    layer, x = found.node, found["x"]
    is_alone = found.readers[x] <= 1
    move = x.node if x.node.op == "Reshape" and is_alone and width_of(x) == width_of(x.node.inputs[0]) else None
    steps = affine_behind(move.inputs[0] if move else x, found.readers)
    source, scale, shift = steps.source, steps.scale, steps.shift
    if not steps.steps and source.node.op == "Mul" and found.readers[source] <= 1:
        for gated, gate in (source.node.inputs, source.node.inputs[::-1]):
            if (inner := affine_behind(gate, found.readers)).steps and inner.scale.size == 1 and not inner.shift.any():
                source, scale = Value(replace(source.node, inputs=[gated, inner.source])), inner.scale
                break
    if source == (move.inputs[0] if move else x) or (is_linear(source.node) and found.readers[source] <= 1):
        return None

    if shift.any() and (_pads(layer) or np.abs(shift).max() > LARGEST_SHIFT):
        if steps.steps < 2 or not scale.all() or (_pads(layer) and np.abs(shift / scale).max() > LARGEST_OFFSET):
            return None
        offset = constant(shift / scale, f"{source.node.name}/offset", tf.float32)
        [source], shift = emit(layer.name, tf.add, source, offset), np.zeros(1)
    kernel = own_kernel(found, layer)
    by_input = (
        np.broadcast_to(shift, kernel.shape[-2])[:, None] * kernel.sum(tuple(range(kernel.ndim - 2)))
        if shift.any()
        else np.zeros((1, 1))
    )
    source = Value(replace(move, inputs=[source, move.inputs[1]])) if move else source
    with np.errstate(over="ignore"):
        result = with_kernel(layer, source, kernel * scale.astype(np.float32)[:, None])
    return with_bias(result, by_input.ravel() if layer.op == DEPTHWISE else by_input.sum(0), bias_name(layer))


def _pads(layer: Node) -> bool:
    if layer.op == MATMUL or layer.attrs["padding"] == "VALID":
        return False
    return layer.attrs["padding"] != "SAME" or layer.inputs[1].array.shape[:2] != (1, 1)
