"""ExtractImagePatches, ExtractVolumePatches → one Gather an axis, of positions start · stride + tap · rate"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, product, reshaped, same_padding, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op({"ExtractImagePatches", "ExtractVolumePatches"}, "x"))
def lower_patches(found: Match) -> list[Value]:
    attrs = found.node.attrs
    windows, strides = attrs["ksizes"][1:-1], attrs["strides"][1:-1]
    count = len(windows)
    rates = attrs.get("rates", [1] * (count + 2))[1:-1]
    spans = [(window - 1) * rate + 1 for window, rate in zip(windows, rates, strict=True)]

    def formula(x: tf.Tensor) -> tf.Tensor:
        if attrs["padding"] == "SAME":
            x = tf.pad(x, [[0, 0], *map(same_padding, sizes(x)[1:-1], spans, strides), [0, 0]])
        batch, *lengths, channels = sizes(x)
        steps = [(length - span) // stride + 1 for length, span, stride in zip(lengths, spans, strides, strict=True)]
        for i in reversed(range(count)):
            positions = tf.range(steps[i])[:, None] * strides[i] + tf.range(windows[i]) * rates[i]
            x = tf.gather(x, positions, axis=1 + i)
        x = tf.transpose(x, [0, *range(1, 2 * count, 2), *range(2, 2 * count + 1, 2), 2 * count + 1])
        return reshaped(x, [batch, *steps, product([*windows, channels])])

    return emit_for(found.node, formula)
