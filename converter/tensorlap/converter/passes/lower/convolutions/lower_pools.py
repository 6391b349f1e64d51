"""Pools that WASM refuses or gets wrong → those it runs

Pool3D(x)                       → Pool2D over depth(Pool2D over height and width(x)); its 3-D maximum is never negative
Pool2D with a window of one pixel → x[:, ::stride, ::stride]
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, product, reshaped, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.convolutions.lower_channels_first import is_channels_first


@rewrite(Op({"AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D"}, "x", where=lambda node: not is_channels_first(node)))
def lower_pools(found: Match) -> list[Value] | None:
    node = found.node
    window, strides, padding = (node.attrs[key] for key in ("ksize", "strides", "padding"))
    pool = tf.nn.max_pool2d if node.op.startswith("Max") else tf.nn.avg_pool2d

    def in_two_steps(x: tf.Tensor) -> tf.Tensor:
        batch, depth, height, width, channels = sizes(x)
        x = pool(reshaped(x, [product([batch, depth]), height, width, channels]), window[2:4], strides[2:4], padding)
        plane = sizes(x)[1:3]
        x = pool(reshaped(x, [batch, depth, product(plane), channels]), [window[1], 1], [strides[1], 1], padding)
        return reshaped(x, [batch, sizes(x)[1], *plane, channels])

    if node.op.endswith("3D"):
        return emit_for(node, in_two_steps) if max(window[0], window[4], strides[0], strides[4]) == 1 else None
    if max(window) == 1 and padding != "EXPLICIT":
        return emit_for(node, lambda x: x[tuple(slice(None, None, step) for step in strides)])
    return None
