"""Conv(x, SAME) with a stride past its window → Conv(Pad(x), VALID)

The padding for such an axis can come out below zero. WASM, and every backend in 3-D, then starts in the wrong place.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, same_op, same_padding, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.convolutions.lower_channels_first import is_channels_first


def _needs_it(node: Node) -> bool:
    windows = node.inputs[1].type.shape or (None,) * 3
    skips = any(stride > (window or 0) for stride, window in zip(node.attrs["strides"][1:-1], windows, strict=False))
    is_plain = max(node.attrs["dilations"]) == 1 and not is_channels_first(node)
    return skips and is_plain and node.attrs["padding"] == "SAME"


@rewrite(Op({"Conv2D", "Conv3D", "DepthwiseConv2dNative"}, ..., where=_needs_it))
def pad_sparse_conv(found: Match) -> list[Value]:
    def formula(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        pads = list(map(same_padding, sizes(x)[1:-1], sizes(kernel), found.node.attrs["strides"][1:-1]))
        if not all(isinstance(pad, int) and pad == 0 for pair in pads for pad in pair):
            x = tf.pad(x, [[0, 0], *pads, [0, 0]])
        return same_op(found.node, x, kernel, padding="VALID")

    return emit_for(found.node, formula)
