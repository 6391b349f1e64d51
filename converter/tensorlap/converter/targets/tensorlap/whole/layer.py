"""What the passes for whole layers share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.execution import is_pure, run_body
from tensorlap.converter.graph.nodes import Graph, Node, Value, constant, upstream

PRIMES = (3, 5, 7, 11)
MOST_MOVES = 100  # with the arithmetic on their sizes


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


def acts_as(moves: Callable[[tf.Tensor], tf.Tensor], x: Value, result: Value) -> bool:
    """Whether the few nodes from `x` to `result` move its elements about as `moves` does.

    Exporters have many ways to slice or repeat, so they are tried, with a different prime for each free size.
    """
    if x.type.shape is None or x.type.shape.count(None) > len(PRIMES):
        return False
    primes = iter(PRIMES)
    shape = [next(primes) if size is None else size for size in x.type.shape]
    sample = tf.constant(np.random.default_rng(0).random(shape), x.type.dtype)
    copies = {x: constant(sample.numpy(), "sample", x.type.dtype)}
    nodes = upstream([result], {x.node: None})
    if len(nodes) > MOST_MOVES or not all(node.array is not None or is_pure(node) for node in nodes):
        return False
    for node in nodes:
        if any(each.node is x.node and each != x for each in node.inputs):
            return False
        copy = replace(node, inputs=[copies[each] for each in node.inputs])
        copies |= dict(zip(node.outputs, copy.outputs, strict=True))
    try:
        [found] = run_body(Graph.body([], [copies[result]]), [])
    except tf.errors.OpError:
        return False
    return np.array_equal(found, moves(sample))


def is_floating(node: Node) -> bool:
    return bool(node.types[0].dtype.is_floating)
