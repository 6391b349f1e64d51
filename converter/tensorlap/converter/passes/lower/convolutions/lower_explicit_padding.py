"""Conv(x, padding = [before, after]) → Conv(Pad(x), padding = VALID), and likewise a MaxPool."""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, same_op
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(
    Op({"Conv2D", "DepthwiseConv2dNative", "MaxPool"}, ..., where=lambda node: node.attrs["padding"] == "EXPLICIT")
)
def lower_explicit_padding(found: Match) -> list[Value]:
    node, pads = found.node, found.node.attrs["explicit_paddings"]

    def formula(x: tf.Tensor, *kernel: tf.Tensor) -> tf.Tensor:
        filler = x.dtype.min if node.op == "MaxPool" else 0
        padded = tf.pad(x, list(zip(pads[::2], pads[1::2], strict=True)), constant_values=filler)
        return same_op(node, padded, *kernel, padding="VALID", explicit_paddings=[])

    return emit_for(node, formula)
