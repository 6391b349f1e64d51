"""Read from the graph which values an input is meant to hold."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.kernels import MOVES
from tensorlap.converter.graph.nodes import CONSTANT, INPUT, LOOKUP, Graph, Node, Value

KEEPS_VALUES = {*MOVES, "Cast", "Maximum", "Minimum"}
PIXEL_SCALES = (1 / 256, 1 / 127)  # takes in 1/255, 1/128 and 1/127.5


def id_limits(graph: Graph) -> dict[str, int]:
    """For each input that indexes a table, the first id that would fall outside the smallest of them."""
    limits: dict[str, int] = {}
    for node in graph.nodes():
        if lookup := _lookup(node):
            ids, size = lookup
            for name, offset in _sources(ids):
                limits[name] = max(1, min(size - offset, limits.get(name, size)))
    return limits


def vocabularies(graph: Graph) -> dict[str, Array]:
    """For each input that is looked up in a table, that table's keys."""
    return {
        name: keys.array
        for x, _, keys, _ in (node.inputs for node in graph.nodes() if node.op == LOOKUP)
        for name, offset in _sources(x)
        if not offset and keys.array.size and keys.type.dtype.is_integer != (graph.inputs[name].type.dtype == tf.string)
    }


def switches(graph: Graph) -> dict[str, int]:
    """For each integer that is only one number, and is tested for one value, that value. A sampling rate is one."""
    tests = [pair for node in graph.nodes() if node.op == "Equal" for pair in (node.inputs, node.inputs[::-1])]
    return {
        name: int(value.array.item())
        for x, value in tests
        if value.is_constant and value.array.size == 1 and value.type.dtype.is_integer
        for name, offset in _sources(x)
        if not offset and graph.inputs[name].type.shape in ((), (1,))
    }


def pixel_inputs(graph: Graph) -> set[str]:
    """The inputs that the model scales down from 0 to 255 itself."""
    names: set[str] = set()
    for node in graph.nodes():
        if node.op in ("Mul", "RealDiv") and node.inputs[1].node.op == CONSTANT and node.inputs[1].array.size == 1:
            factor = abs(node.inputs[1].array.item())
            scale = 1 / factor if node.op == "RealDiv" and factor else factor
            if PIXEL_SCALES[0] <= scale <= PIXEL_SCALES[1]:
                names.update(name for name, _ in _sources(node.inputs[0], through={"ResizeBilinear"}))
    return names


def _lookup(node: Node) -> tuple[Value, int] | None:
    if node.op == "OneHot" and node.inputs[1].node.op == CONSTANT:
        return node.inputs[0], int(node.inputs[1].array)
    if node.op.startswith("SparseSegment") or node.op == "Gather":
        rows = (node.inputs[0].type.shape or [None])[0]
        return (node.inputs[1], rows) if rows else None
    if node.op == "DenseBincount" and node.inputs[1].is_constant:
        return node.inputs[0], int(node.inputs[1].array)
    if node.op == "GatherV2" and node.inputs[2].node.op == CONSTANT:
        table, ids, axis = node.inputs
        size = table.type.shape[axis.array.item()] if table.type.shape else None
        return (ids, size) if size else None
    return None


def _sources(value: Value, through: set[str] | None = None) -> Iterator[tuple[str, int]]:
    """The inputs whose values reach `value` unchanged but for an added constant, and the most that is added."""
    pending, seen = [(value.node, 0)], set()
    while pending:
        node, offset = entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        if node.op == INPUT:
            yield node.name, offset
        elif node.op in KEEPS_VALUES or node.op in (through or ()):
            pending.append((node.inputs[0].node, offset))
        elif node.op in ("ConcatV2", "Pack", "Split"):
            pending += [(part.node, offset) for part in node.inputs]
        elif node.op == "SelectV2":
            # Keras wraps negative ids as where(ids < 0, ids + size, ids), and ours are never negative.
            pending.append((node.inputs[2].node, offset))
        elif node.op == "AddV2":
            for term, other in (node.inputs, node.inputs[::-1]):
                if other.node.op == CONSTANT and other.type.dtype.is_integer:
                    pending.append((term.node, offset + int(np.max(other.array, initial=0))))
