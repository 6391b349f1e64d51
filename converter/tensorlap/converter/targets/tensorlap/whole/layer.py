"""What the passes for whole layers share."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.nodes import Node, Value, constant


def layer(op: str, like: Node, inputs: Sequence[Value], meaning: Callable[..., tf.Tensor], **attrs: Any) -> Value:
    """A node in place of `like`. `meaning` takes the inputs and the attributes, and is what the graph is checked by."""
    return Value(Node(op, like.name, list(inputs), [like.types[0]], attrs, meaning=lambda *xs: meaning(*xs, **attrs)))


def number_in(value: Value, beside: Value) -> float | None:
    """A constant of one element, if it leaves the shape of what it is combined with as it is."""
    if not value.is_constant or value.array.size != 1 or value.array.ndim > (beside.type.rank or 0):
        return None
    return float(value.array.item())


def scaled(x: Value, factor: float, name: str) -> Value:
    if abs(factor - 1) < 1e-6:
        return x
    return Value(Node("Mul", name, [x, constant(factor, f"{name}/scale", x.type.dtype)], [x.type], {"T": x.type.dtype}))


def is_floating(node: Node) -> bool:
    return bool(node.types[0].dtype.is_floating)
