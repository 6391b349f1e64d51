"""SpaceToDepth, DepthToSpace, SpaceToBatchND, BatchToSpaceND → Reshape, Transpose, Reshape

TF.js lacks the first, and runs the last two on tensors of rank 6. Dilated convolutions arrive between those two.
"""

import math

import tensorflow as tf

from tensorlap.converter.graph.formulas import elements, emit_for, known, product, reshaped, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.convolutions.lower_channels_first import is_channels_first

OPS = {"SpaceToDepth", "DepthToSpace", "SpaceToBatchND", "BatchToSpaceND"}


@rewrite(Op(OPS, ..., where=lambda node: not is_channels_first(node)))
def lower_blocks(found: Match) -> list[Value]:
    node = found.node
    if node.op in ("SpaceToDepth", "DepthToSpace"):
        move = _space_to_depth if node.op == "SpaceToDepth" else _depth_to_space
        return emit_for(node, lambda x: move(x, node.attrs["block_size"]))
    return emit_for(node, _space_to_batch if node.op == "SpaceToBatchND" else _batch_to_space)


def _space_to_depth(x: tf.Tensor, block: int) -> tf.Tensor:
    batch, height, width, depth = sizes(x)
    rows = reshaped(x, [product([batch, height // block]), block, width // block, product([block, depth])])
    moved = tf.transpose(rows, [0, 2, 1, 3])
    return reshaped(moved, [batch, height // block, width // block, product([block, block, depth])])


def _depth_to_space(x: tf.Tensor, block: int) -> tf.Tensor:
    batch, height, width, depth = sizes(x)
    moved = tf.transpose(reshaped(x, [product([batch, height]), width, block, depth // block]), [0, 2, 1, 3])
    return reshaped(moved, [batch, height * block, width * block, depth // block**2])


def _space_to_batch(x: tf.Tensor, block_shape: tf.Tensor, paddings: tf.Tensor) -> tf.Tensor:
    blocks, pads = known(block_shape, "block"), elements(paddings)
    count = len(blocks)
    untouched = [[0, 0]] * (len(sizes(x)) - count - 1)
    x = tf.pad(x, [[0, 0], *(pads[2 * i : 2 * i + 2] for i in range(count)), *untouched])
    batch, *shape = sizes(x)
    lengths, rest = [size // block for size, block in zip(shape, blocks, strict=False)], shape[count:]
    split = reshaped(x, [batch, *(size for pair in zip(lengths, blocks, strict=True) for size in pair), product(rest)])
    moved = tf.transpose(split, [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), 2 * count + 1])
    return reshaped(moved, [product([batch, *blocks]), *lengths, *rest])


def _batch_to_space(x: tf.Tensor, block_shape: tf.Tensor, crops: tf.Tensor) -> tf.Tensor:
    blocks, cuts = known(block_shape, "block"), elements(crops)
    count = len(blocks)
    batch, *shape = sizes(x)
    batch, lengths, rest = batch // math.prod(blocks), shape[:count], shape[count:]
    order = [count, *(axis for i in range(count) for axis in (count + 1 + i, i)), 2 * count + 1]
    moved = tf.transpose(reshaped(x, [*blocks, batch, *lengths, product(rest)]), order)
    whole = [length * block for length, block in zip(lengths, blocks, strict=True)]
    kept = [size - cuts[2 * i] - cuts[2 * i + 1] for i, size in enumerate(whole)]
    return tf.slice(reshaped(moved, [batch, *whole, *rest]), [0, *cuts[::2], *[0] * len(rest)], [-1, *kept, *rest])
