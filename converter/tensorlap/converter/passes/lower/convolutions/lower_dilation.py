"""Conv(x, kernel, dilation d) → Conv(x, the kernel with d - 1 zeros between its taps)

For what TF.js cannot dilate itself: in 3-D, transposed, or together with a stride.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import along, emit_for, fixed, same_op, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.convolutions.lower_channels_first import TRANSPOSED, is_channels_first

DILATES_ITSELF = {"Conv2D", "DepthwiseConv2dNative"}


def _needs_it(node: Node) -> bool:
    is_plain = node.op in DILATES_ITSELF and max(node.attrs["strides"]) == 1
    return max(node.attrs["dilations"]) > 1 and not is_plain and not is_channels_first(node)


@rewrite(Op({*DILATES_ITSELF, "Conv3D", *TRANSPOSED}, ..., where=_needs_it))
def lower_dilation(found: Match) -> list[Value]:
    node, rates = found.node, found.node.attrs["dilations"]

    def formula(first: tf.Tensor, kernel: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
        for axis, rate in enumerate(rates[1:-1]):
            kernel = _spread(kernel, axis, rate)
        return same_op(node, first, kernel, *rest, dilations=[1] * len(rates))

    return emit_for(node, formula)


def _spread(kernel: tf.Tensor, axis: int, rate: int) -> tf.Tensor:
    def spread(x: tf.Tensor) -> tf.Tensor:
        before, taps, after = map(fixed, sizes(x))
        padded = tf.pad(x[:, :, None], [[0, 0], [0, 0], [0, rate - 1], [0, 0]])
        return tf.reshape(padded, [before, taps * rate, after])[:, : (taps - 1) * rate + 1]

    return along(kernel, axis, spread)
