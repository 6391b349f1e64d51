"""Conv(x, kernel) in g groups → Concat(Conv(x₁, kernel₁), …, Conv(x_g, kernel_g))

With one input channel a group, that is a single depthwise convolution.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, same_op
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.convolutions.lower_channels_first import is_channels_first


@rewrite(Op({"Conv2D", "Conv3D"}, "x", "kernel", where=lambda node: not is_channels_first(node)))
def lower_grouped_conv(found: Match) -> list[Value] | None:
    node, image, weights = found.node, found["x"].type.shape, found["kernel"].type.shape
    if not (image and weights and image[-1] and weights[-2]) or image[-1] == weights[-2]:
        return None
    groups = image[-1] // weights[-2]

    def formula(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        if node.op == "Conv2D" and kernel.shape[2] == 1:
            attrs = {key: node.attrs[key] for key in ("strides", "padding", "explicit_paddings", "dilations")}
            # TensorFlow's depthwise kernel needs equal strides.
            if len(set(attrs["strides"][1:3])) == 1:
                kernel = tf.reshape(kernel, [*kernel.shape[:2], groups, -1])
                return tf.raw_ops.DepthwiseConv2dNative(input=x, filter=kernel, **attrs)
        parts = zip(tf.split(x, groups, -1), tf.split(kernel, groups, -1), strict=True)
        return tf.concat([same_op(node, *part) for part in parts], -1)

    return emit_for(node, formula)
