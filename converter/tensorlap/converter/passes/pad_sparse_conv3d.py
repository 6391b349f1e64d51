"""Conv3D(x, SAME) with a stride past its window → Conv3D(Pad(x), VALID)

TF.js lets the padding for such an axis go below zero, and so starts in the wrong place.
"""

import tensorflow as tf

from tensorlap.converter.formulas import emit_for, same_op, same_padding, sizes
from tensorlap.converter.graph import Node, Value
from tensorlap.converter.passes.lower_channels_first import is_channels_first
from tensorlap.converter.pattern import Match, Op
from tensorlap.converter.rewrite import rewrite


def _needs_it(node: Node) -> bool:
    windows = (node.inputs[1].type.shape or (None,) * 3)[:3]
    skips = any(stride > (window or 0) for stride, window in zip(node.attrs["strides"][1:4], windows, strict=True))
    return (
        skips and node.attrs["padding"] == "SAME" and max(node.attrs["dilations"]) == 1 and not is_channels_first(node)
    )


@rewrite(Op("Conv3D", ..., where=_needs_it))
def pad_sparse_conv3d(found: Match) -> list[Value]:
    def formula(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        pads = map(same_padding, sizes(x)[1:4], sizes(kernel)[:3], found.node.attrs["strides"][1:4])
        return same_op(found.node, tf.pad(x, [[0, 0], *pads, [0, 0]]), kernel, padding="VALID")

    return emit_for(found.node, formula)
