"""activation(Linear(x) + bias) → one kernel. Either of the two may be missing.

Keras's PReLU arrives as relu(x) + (-alpha) · relu(-x).
"""

from dataclasses import replace

import numpy as np

from tensorlap.converter.graph.nodes import FUSED, Node, Value, constant
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import (
    ACTIVATIONS,
    DEPTHWISE,
    LINEAR,
    bias_name,
    is_linear,
    per_channel,
    width_of,
)

FUSED_FORMS = {plain: fused for fused, plain in FUSED.items()}
KEPT = ("T", "strides", "padding", "explicit_paddings", "dilations", "data_format", "transpose_a", "transpose_b")

NEGATIVE_PART = Op("Mul", Const("slope"), Op("Relu", Op("Neg", "x", sole=True), sole=True), sole=True)


def fused(layer: Node, bias: Value) -> Value:
    attrs = {key: value for key, value in layer.attrs.items() if key in KEPT} | {
        "num_args": 1,
        "fused_ops": ["BiasAdd"],
    }
    return Value(Node(FUSED_FORMS[layer.op], layer.name, [*layer.inputs, bias], list(layer.types), attrs))


def _open_to_activation(x: Value) -> Node | None:
    if x.node.op in FUSED:
        return x.node if x.node.attrs["fused_ops"] == ["BiasAdd"] else None
    if not is_linear(x.node):
        return None
    return fused(x.node, constant(np.zeros(width_of(x) or 0, np.float32), bias_name(x.node))).node


@rewrite(Op("BiasAdd", Op(LINEAR, ..., name="layer", sole=True, where=is_linear), Const("bias")))
def fuse_bias(found: Match) -> Value:
    return fused(found["layer"].node, found["bias"])


@rewrite(Op(ACTIVATIONS, Op(None, ..., name="x", sole=True)))
def fuse_activation(found: Match) -> Value | None:
    node, layer = found.node, _open_to_activation(found["x"])
    if layer is None or (node.op == "LeakyRelu" and FUSED[layer.op] == DEPTHWISE):  # that kernel is given no slope
        return None
    slope = {"leakyrelu_alpha": node.attrs["alpha"]} if node.op == "LeakyRelu" else {}
    return Value(replace(layer, attrs=layer.attrs | slope | {"fused_ops": ["BiasAdd", node.op]}))


@rewrite(Op("AddV2", Op("Relu", "x", sole=True), NEGATIVE_PART))
def fuse_prelu(found: Match) -> Value | None:
    x = found["x"]
    layer, slope = _open_to_activation(x), per_channel(found["slope"], x)
    if layer is None or slope is None or found.readers[x] > 2:
        return None
    alpha = constant(np.broadcast_to(-slope, width_of(x) or 0).astype(np.float32), found["slope"].node.name)
    attrs = layer.attrs | {"num_args": 2, "fused_ops": ["BiasAdd", "Prelu"]}
    return Value(replace(layer, inputs=[*layer.inputs, alpha], attrs=attrs))
