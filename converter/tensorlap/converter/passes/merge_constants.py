"""Constants with the same type, shape and bytes → one constant, so that a shared weight is downloaded once."""

import hashlib

import numpy as np

from tensorlap.converter.graph import Graph, Value
from tensorlap.converter.report import PassLog


def merge_constants(graph: Graph) -> PassLog:
    first: dict[object, Value] = {}
    replaced: dict[Value, Value] = {}
    for node in graph.nodes():
        node.inputs = [replaced.get(value, value) for value in node.inputs]
        if node.array is not None and not node.array.dtype.hasobject:
            digest = hashlib.sha256(np.ascontiguousarray(node.array).tobytes()).digest()
            kept = first.setdefault((node.types[0], digest), Value(node))
            if kept.node is not node:
                replaced[Value(node)] = kept
    graph.outputs = {name: replaced.get(value, value) for name, value in graph.outputs.items()}
    return PassLog("merge_constants", len(replaced), {})
