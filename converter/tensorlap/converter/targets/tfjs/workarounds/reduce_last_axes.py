"""Reduce(integers or booleans, inner axes) → Reduce(Transpose(x), the last axes), and likewise a running sum

TF.js would transpose by itself, and on WebGPU its Transpose works for floats alone. Ours is then widened.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, known_axes, rank, reshaped, same_op, sizes
from tensorlap.converter.graph.kernels import REDUCTIONS
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op({*REDUCTIONS, "Cumprod", "Cumsum"}, "x", "axes", where=lambda node: not node.types[0].dtype.is_floating))
def reduce_last_axes(found: Match) -> list[Value] | None:
    node, depth = found.node, found["x"].type.rank
    if depth is not None and depth <= 1:
        return None
    if depth and found["axes"].is_constant:
        given = sorted({axis % depth for axis in found["axes"].array.flat})
        if given == list(range(depth - len(given), depth)):
            return None

    def formula(x: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
        axes = known_axes(x, given)
        order = [*(axis for axis in range(rank(x)) if axis not in axes), *axes]
        if node.op not in REDUCTIONS:
            result = same_op(node, tf.transpose(x, order), rank(x) - 1)
            return tf.transpose(result, [order.index(axis) for axis in range(rank(x))])
        result = same_op(node, tf.transpose(x, order), list(range(rank(x) - len(axes), rank(x))), keep_dims=False)
        kept = [1 if axis in axes else size for axis, size in enumerate(sizes(x))]
        return reshaped(result, kept) if node.attrs["keep_dims"] else result

    return emit_for(node, formula)
