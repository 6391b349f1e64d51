"""op(x) with channels first → Transpose(op(Transpose(x)) with channels last). TF.js ignores or refuses the layout."""

import tensorflow as tf

from tensorlap.converter.graph.formulas import elements, emit_for, rank, same_op
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

TRANSPOSED = {"Conv2DBackpropInput", "Conv3DBackpropInputV2"}
OPS = {
    "AvgPool", "AvgPool3D", "BiasAdd", "Conv2D", "Conv3D", "DepthToSpace", "DepthwiseConv2dNative", "MaxPool",
    "MaxPool3D", "SpaceToDepth", *TRANSPOSED,
}  # fmt: skip


def is_channels_first(node: Node) -> bool:
    return node.attrs.get("data_format") in ("NCHW", "NCDHW")


@rewrite(Op(OPS, ..., where=is_channels_first))
def lower_channels_first(found: Match) -> list[Value]:
    node = found.node
    if node.op == "BiasAdd":
        return emit_for(node, lambda x, bias: x + tf.reshape(bias, [-1, *[1] * (rank(x) - 2)]))
    layout = node.attrs["data_format"]
    order = [0, *range(2, len(layout)), 1]
    changes: dict[str, list[int]] = {
        key: [node.attrs[key][i] for i in order] for key in ("strides", "dilations", "ksize") if key in node.attrs
    }
    if pads := node.attrs.get("explicit_paddings"):
        changes["explicit_paddings"] = [pads[2 * axis + side] for axis in order for side in (0, 1)]

    def formula(*given: tf.Tensor) -> tf.Tensor:
        inputs, image = list(given), 2 if node.op in TRANSPOSED else 0
        inputs[image] = tf.transpose(inputs[image], order)
        if node.op in TRANSPOSED and len(shape := elements(inputs[0])) == len(order):
            inputs[0] = tf.stack([shape[axis] for axis in order])
        result = same_op(node, *inputs, data_format=f"N{layout[2:]}C", **changes)
        return tf.transpose(result, [order.index(axis) for axis in range(len(order))])

    return emit_for(node, formula)
