"""Convolutions. Each works with its channels last, between two transposes."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, rank, sizes
from tensorlap.converter.sources.onnx.ops.operands import Ops, moved, plus
from tensorlap.converter.sources.onnx.ops.window import Window, pad_spatial


def _window(weights: tf.Tensor, settings: dict[str, Any]) -> Window:
    settings["kernel_shape"] = list(map(fixed, sizes(weights)[2:]))
    return Window(**settings)


def _kernel(weights: tf.Tensor) -> tf.Tensor:
    """[a, b, the window…] → [the window…, b, a]"""
    return tf.transpose(weights, [*range(2, rank(weights)), 1, 0])


def conv(
    x: tf.Tensor, weights: tf.Tensor, bias: tf.Tensor | None = None, *, group: int = 1, **settings: Any
) -> tf.Tensor:
    _, channels, *shape = map(fixed, sizes(weights))
    window, x = _window(weights, settings), moved(x, 1, -1)
    x.set_shape([*[None] * (window.count + 1), channels * group])
    x, padding = (x, "SAME") if max(shape) > 1 and window.is_same(x) else (window.padded(x), "VALID")
    return moved(plus(window.slide("conv", x, padding, _kernel(weights)), bias), -1, 1)


def _conv_transpose(
    x: tf.Tensor,
    weights: tf.Tensor,
    bias: tf.Tensor | None = None,
    *,
    group: int,
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    **settings: Any,
) -> tf.Tensor:
    """All that the windows reach, then cropped or extended."""
    window, x = _window(weights, settings), moved(x, 1, -1)
    batch, *lengths, _ = sizes(x)
    full = [(n - 1) * stride + span for n, stride, span in zip(lengths, window.strides, window.spans, strict=True)]
    extras = list(output_padding or [0] * window.count)
    if output_shape or window.auto_pad.startswith("SAME"):
        spare = [span - step for span, step in zip(window.spans, window.strides, strict=True)]
        if output_shape:
            spare = [fixed(size) - wanted for size, wanted in zip(full, output_shape[-window.count :], strict=True)]
        totals = [each + extra for each, extra in zip(spare, extras, strict=True)]
        befores = [max(total // 2 if window.auto_pad == "SAME_UPPER" else total - total // 2, 0) for total in totals]
        crops = [[before, total - before] for before, total in zip(befores, totals, strict=True)]
    else:
        crops = window.margins(x)

    def spread(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        row = [1] * (window.count == 1)
        x, kernel = (tf.expand_dims(x, 1), kernel[None]) if row else (x, kernel)
        strides, rates = ([1, *row, *each, 1] for each in (window.strides, window.dilations))
        run = tf.raw_ops.Conv3DBackpropInputV2 if window.count == 3 else tf.raw_ops.Conv2DBackpropInput
        shape = [batch, *row, *full, kernel.shape[-2]]
        y = run(input_sizes=shape, filter=kernel, out_backprop=x, strides=strides, padding="VALID", dilations=rates)
        return tf.squeeze(y, 1) if row else y

    kernel = _kernel(weights)
    parts = zip(tf.split(x, group, -1), tf.split(kernel, group, -1), strict=True) if group > 1 else [(x, kernel)]
    y = tf.concat([spread(*part) for part in parts], -1)
    ends = [after - extra for (_, after), extra in zip(crops, extras, strict=True)]
    y = plus(pad_spatial(y, [[0, max(-end, 0)] for end in ends], 0), bias)
    if any(before or end > 0 for (before, _), end in zip(crops, ends, strict=True)):
        y = y[
            (
                slice(None),
                *(slice(before, -end if end > 0 else None) for (before, _), end in zip(crops, ends, strict=True)),
            )
        ]
    return moved(y, -1, 1)


OPS: Ops = {"Conv": conv, "ConvTranspose": _conv_transpose}
