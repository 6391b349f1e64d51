"""Nodes that compute the same → one node, so that a shared weight is downloaded once and a size looked up once."""

import hashlib
from collections.abc import Hashable

import numpy as np

from tensorlap.converter.graph.execution import is_pure
from tensorlap.converter.graph.nodes import Graph, Node, Value
from tensorlap.converter.report import PassLog


def merge_duplicates(graph: Graph) -> PassLog:
    # Only constants can be the same in two bodies: any other node has an input of its own body upstream, or is
    # computed from constants, which any body can do.
    first: dict[Hashable, Node] = {}
    merged: dict[Node, Node] = {}

    def kept(value: Value) -> Value:
        return Value(merged.get(value.node, value.node), value.index)

    for each in graph.with_bodies():
        for node in each.nodes():
            node.inputs = [kept(value) for value in node.inputs]
            if (key := _identity(node)) is not None and first.setdefault(key, node) is not node:
                merged[node] = first[key]
        each.outputs = {name: kept(value) for name, value in each.outputs.items()}
    return PassLog("merge_duplicates", len(merged), {})


def _identity(node: Node) -> Hashable | None:
    if node.array is None:
        return (node.op, tuple(node.inputs), repr(sorted(node.attrs.items()))) if is_pure(node) else None
    if node.array.dtype.hasobject:
        return node.types[0], tuple(node.array.flat)
    return node.types[0], hashlib.sha256(np.ascontiguousarray(node.array).tobytes()).digest()
