"""Whether a few nodes only move a tensor's elements about, and in a given way.

Exporters have many ways to slice or repeat, so the nodes are tried, with a different prime for each free size. They may
also read sizes from other tensors. Those are tried with every choice among the same primes.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.execution import is_pure, run_body
from tensorlap.converter.graph.nodes import Graph, Node, Value, constant, upstream
from tensorlap.converter.passes.tidy.trace_sizes import size_read

PRIMES = (3, 5, 7, 11)
MOST_MOVES = 100  # with the arithmetic on their sizes
MOST_CHOICES = 32
# These fail for a wrong choice of sizes. NumPy's do so quietly, where TensorFlow's log a warning.
QUIET: dict[str, Callable[..., tf.Tensor]] = {
    "BroadcastTo": lambda x, shape: tf.constant(np.broadcast_to(x, shape.numpy())),
    "Reshape": lambda x, shape: tf.constant(x.numpy().reshape(shape.numpy())),
}


def acts_as(moves: Callable[[tf.Tensor], tf.Tensor], x: Value, result: Value) -> bool:
    """Whether the nodes from `x` to `result` do as `moves` does, whenever they can run at all."""
    if x.type.shape is None or x.type.shape.count(None) > len(PRIMES):
        return False
    primes = PRIMES[: x.type.shape.count(None)]
    unused = iter(primes)
    shape = [next(unused) if size is None else size for size in x.type.shape]
    sample = tf.constant(np.random.default_rng(0).random(shape), x.type.dtype)

    others = _sizes_of_others(x, result)
    nodes = upstream([result], dict.fromkeys([x.node, *others]))
    inputs = dict.fromkeys(each for node in nodes for each in node.inputs)
    sizes = [each for each in inputs if each.node in others]
    if (
        len(nodes) > MOST_MOVES
        or len(primes) ** len(sizes) > MOST_CHOICES
        or any(each.node is x.node and each != x for each in inputs)
        or not all(node.array is not None or is_pure(node) for node in nodes)
    ):
        return False
    choices = itertools.product(primes, repeat=len(sizes))
    trials = (_tried(nodes, {x: sample.numpy(), **dict(zip(sizes, choice, strict=True))}, result) for choice in choices)
    found = [each for each in trials if each is not None]
    return bool(found) and all(np.array_equal(each, moves(sample)) for each in found)


def _sizes_of_others(x: Value, result: Value) -> set[Node]:
    """The nodes that read a size of a tensor which does not come from `x`."""
    from_x, others = {x.node}, set()
    for node in upstream([result], {x.node: None}):
        if any(each.node in from_x for each in node.inputs):
            from_x.add(node)
        elif size_read(node):
            others.add(node)
    return others


def _tried(nodes: Sequence[Node], given: Mapping[Value, np.ndarray | int], result: Value) -> tf.Tensor | None:
    """None if the nodes fail."""
    copies = {value: constant(array, "sample", value.type.dtype) for value, array in given.items()}
    for node in nodes:
        copy = replace(node, inputs=[copies[each] for each in node.inputs], meaning=QUIET.get(node.op, node.meaning))
        copies |= dict(zip(node.outputs, copy.outputs, strict=True))
    try:
        return run_body(Graph.body([], [copies[result]]), [])[0]
    except (ValueError, tf.errors.OpError):
        return None
