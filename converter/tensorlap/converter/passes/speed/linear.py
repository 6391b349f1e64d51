"""What the passes for speed share: linear layers, and the constant scales and shifts around them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.nodes import Node, Value, constant
from tensorlap.converter.graph.pattern import Match
from tensorlap.converter.graph.rewrite import Decline

CONV, DEPTHWISE, MATMUL = "Conv2D", "DepthwiseConv2dNative", "MatMul"
LINEAR = {CONV, DEPTHWISE, MATMUL}
ADDS = {"Add", "AddV2", "BiasAdd"}
STEPS = {*ADDS, "Mul", "Neg", "RealDiv", "Sub"}
ACTIVATIONS = {"Elu", "LeakyRelu", "Relu", "Relu6", "Sigmoid"}
ONE_PIXEL = {"T": tf.float32, "strides": [1] * 4, "dilations": [1] * 4, "padding": "VALID", "data_format": "NHWC"}


def is_float(node: Node) -> bool:
    return bool(node.types[0].dtype == tf.float32)


def is_linear(node: Node) -> bool:
    """Its weights are constant, and its input's last axis is its channels."""
    is_plain = not (node.attrs.get("transpose_a") or node.attrs.get("transpose_b"))
    return node.op in LINEAR and is_float(node) and is_plain and node.inputs[1].is_constant


def is_pointwise(node: Node) -> bool:
    return node.op == CONV and is_linear(node) and node.inputs[1].array.shape[:2] == (1, 1)


def width_of(value: Value) -> int | None:
    return value.type.shape[-1] if value.type.shape else None


def is_scalar(number: float, value: Value) -> bool:
    return value.is_constant and value.array.shape == () and bool(np.isclose(value.array, number, rtol=1e-6, atol=0))


def per_channel(factor: Value, x: Value) -> Array | None:
    """A constant with one value for each of x's channels, or one for all, as a vector."""
    if not factor.is_constant or x.type.rank is None or factor.array.ndim > x.type.rank:
        return None
    array = factor.array
    fits = array.size == 1 or array.size == array.shape[-1] == width_of(x)
    return array.astype(np.float64).ravel() if fits and np.isfinite(array).all() else None


@dataclass(frozen=True)
class Affine:
    """source · scale + shift, which took `steps` nodes."""

    source: Value
    scale: Array
    shift: Array
    steps: int


def step_of(value: Value) -> Affine | None:
    node, one, zero = value.node, np.ones(1), np.zeros(1)
    if node.op not in STEPS or not is_float(node):
        return None
    if node.op == "Neg":
        return Affine(node.inputs[0], -one, zero, 1)
    for is_first, (x, factor) in ((True, node.inputs), (False, node.inputs[::-1])):
        if x.is_constant or (vector := per_channel(factor, x)) is None:
            continue
        if node.op in ADDS:
            return Affine(x, one, vector, 1)
        if node.op == "Sub":
            return Affine(x, one, -vector, 1) if is_first else Affine(x, -one, vector, 1)
        if node.op == "Mul" or (is_first and vector.all()):
            return Affine(x, vector if node.op == "Mul" else 1 / vector, zero, 1)
    return None


def affine_behind(value: Value, readers: Mapping[Value, int], shared: bool = False) -> Affine:
    """The steps that lead to `value` and nowhere else. With `shared`, `value` itself may have several readers."""
    found = Affine(value, np.ones(1), np.zeros(1), 0)
    while (readers.get(found.source, 0) <= 1 or (shared and not found.steps)) and (step := step_of(found.source)):
        found = Affine(step.source, step.scale * found.scale, step.shift * found.scale + found.shift, found.steps + 1)
    return found


def own_kernel(found: Match, layer: Node) -> Array:
    """The weights of a linear layer that is about to get others."""
    kernel = layer.inputs[1]
    if found.readers.get(kernel, 0) > 1:
        raise Decline("its weights are shared, and would be downloaded twice")
    first = kernel.array.ravel()[:64]
    if (first == np.trunc(first)).all() and (kernel.array == np.trunc(kernel.array)).all():
        raise Decline("its weights are whole numbers, and its results may have to stay exact")
    return kernel.array


def with_kernel(layer: Node, x: Value, kernel: Array) -> Value:
    if not np.isfinite(kernel).all():
        raise Decline("its weights would overflow")
    weights = constant(kernel, layer.inputs[1].node.name, tf.float32)
    return Value(replace(layer, inputs=[x, weights], types=list(layer.types)))


def with_bias(x: Value, bias: Array, name: str) -> Value:
    if not bias.any():
        return x
    vector = constant(np.broadcast_to(bias, width_of(x) or 1).astype(np.float32), name)
    return Value(Node("BiasAdd", x.node.name, [x, vector], [x.type], {"T": tf.float32, "data_format": "NHWC"}))


def bias_name(layer: Node) -> str:
    scope, _, _ = layer.inputs[1].node.name.rpartition("/")
    return f"{scope or layer.name}/bias"
