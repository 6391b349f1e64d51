"""f(Move(Linear(x))) → Move(f(Linear(x))), for a bias, scale or activation f, and a reshape or transpose

Conv1D, a dense layer on a sequence and a channels-first layer all move their result before they add its bias.
Afterwards f can be folded or fused, and the move may cancel against the next layer's.
"""

from dataclasses import replace

import numpy as np

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.nodes import Node, Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import ACTIVATIONS, STEPS, affine_behind, is_float, is_linear, width_of

MOVES = {"Reshape", "Squeeze", "Transpose"}
MOST_STEPS = 8  # in a row; more may follow once these are folded


@rewrite(Op({*STEPS, *ACTIVATIONS}, ..., where=is_float))
def sink_moves(found: Match) -> Value | None:
    node = found.node
    moved = [value for value in node.inputs if not value.is_constant]
    if len(moved) != 1 or moved[0].node.op not in MOVES or found.readers[moved[0]] > 1:
        return None
    move = moved[0].node
    x = move.inputs[0]
    behind = affine_behind(x, found.readers)
    if not is_linear(behind.source.node) or behind.steps >= MOST_STEPS or found.readers[x] > 1:
        return None
    inputs = []
    for value in node.inputs:
        if not value.is_constant:
            inputs.append(x)
        elif (vector := _by_channel(value.array, move, width_of(x) or 0)) is None:
            return None
        else:
            inputs.append(constant(vector, value.node.name))
    return Value(replace(move, inputs=[Value(replace(node, inputs=inputs, types=[x.type])), *move.inputs[1:]]))


def _by_channel(array: Array, move: Node, width: int) -> Array | None:
    """A constant for the move's result, as one for the channels before it."""
    shape = move.types[0].shape
    if shape is None or array.ndim > len(shape):
        return None
    array = array.reshape((1,) * (len(shape) - array.ndim) + array.shape)
    if move.op == "Transpose":
        if not move.inputs[1].is_constant:
            return None
        array = array.transpose(np.argsort(move.inputs[1].array))
        channels: tuple[int | None, ...] = (width,)
    else:  # the channels may have been split, as into heads
        tails = (shape[start:] for start in reversed(range(len(shape))))
        channels = next((tail for tail in tails if np.prod([size or 0 for size in tail]) == width), ())
    own = array.shape[array.ndim - len(channels) :]
    if not channels or array.size != np.prod(own) or any(a not in (1, b) for a, b in zip(own, channels, strict=True)):
        return None
    return np.broadcast_to(array.reshape(own), [size or 0 for size in channels]).ravel()
