"""A transposed convolution of stride s → a plain one with s times the channels an axis, interleaved and cropped

    y[j·s + r] = Σₜ x[j - t] · kernel[t·s + r]

For 3-D, which a TF.js graph cannot hold, and for explicit padding.
"""

import math

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, elements, emit_for, fixed, product, reshaped, same_padding, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.convolutions.lower_channels_first import TRANSPOSED, is_channels_first


def _needs_it(node: Node) -> bool:
    is_native = node.op == "Conv2DBackpropInput" and node.attrs["padding"] != "EXPLICIT"
    return not (is_native or is_channels_first(node) or max(node.attrs["dilations"]) > 1)


@rewrite(Op(TRANSPOSED, ..., where=_needs_it))
def lower_transposed_conv(found: Match) -> list[Value]:
    node, strides = found.node, found.node.attrs["strides"][1:-1]
    count = len(strides)

    def formula(shape: tf.Tensor, kernel: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
        *windows, channels, _ = map(fixed, sizes(kernel))
        phased = _by_phase(kernel, strides)
        padded = tf.pad(x, [[0, 0], *([taps - 1, taps] for taps in phased.shape[:count]), [0, 0]])
        result = (tf.nn.conv2d if count == 2 else tf.nn.conv3d)(padded, phased, [1] * (count + 2), "VALID")

        batch, *lengths, _ = sizes(result)
        order = [0, *(axis for i in range(count) for axis in (1 + i, 1 + count + i)), 1 + 2 * count]
        result = tf.transpose(reshaped(result, [batch, *lengths, *strides, channels]), order)
        result = reshaped(result, [batch, *map(product, zip(lengths, strides, strict=True)), channels])
        wanted = elements(shape)
        wanted = wanted[1:-1] if len(wanted) > count else wanted
        starts = [_padding_before(node, axis, size, windows[axis]) for axis, size in enumerate(wanted)]
        return tf.slice(result, [0, *starts, 0], [-1, *wanted, -1])

    return emit_for(node, formula)


def _by_phase(kernel: tf.Tensor, strides: list[int]) -> tf.Tensor:
    """[t·s + r…, out, in] → [t reversed…, in, (r…, out)]"""
    *windows, outputs, inputs = kernel.shape
    count = len(strides)
    taps = [math.ceil(window / stride) for window, stride in zip(windows, strides, strict=True)]
    kernel = tf.pad(kernel, [*([0, t * s - w] for t, s, w in zip(taps, strides, windows, strict=True)), [0, 0], [0, 0]])
    kernel = tf.reshape(kernel, [*(size for pair in zip(taps, strides, strict=True) for size in pair), outputs, inputs])
    kernel = tf.transpose(kernel, [*range(0, 2 * count, 2), 2 * count + 1, *range(1, 2 * count, 2), 2 * count])
    return tf.reverse(tf.reshape(kernel, [*taps, inputs, -1]), list(range(count)))


def _padding_before(node: Node, axis: int, size: Size, window: int) -> Size:
    if node.attrs["padding"] == "EXPLICIT":
        return node.attrs["explicit_paddings"][2 * axis + 2]
    return same_padding(size, window, node.attrs["strides"][axis + 1])[0] if node.attrs["padding"] == "SAME" else 0
