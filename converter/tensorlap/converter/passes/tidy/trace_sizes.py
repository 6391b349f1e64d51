"""Shape(f(x))[i]             → Shape(x)[j], where f keeps that size
Reshape(x, [batch, n, -1]) → the same with its last size known, where the free sizes cancel

A size that is read from a layer's result makes that result shared, and so keeps it from being fused.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.kernels import ELEMENTWISE
from tensorlap.converter.graph.nodes import Graph, Node, TensorType, Value
from tensorlap.converter.report import PassLog

KEEPS_SHAPE = {"Cumsum", "Identity", "LogSoftmax", "Softmax"}
ON_IMAGES = {"AvgPool", "Conv2D", "DepthwiseConv2dNative", "MaxPool", "ResizeBilinear", "ResizeNearestNeighbor"}


@dataclass(frozen=True)
class _Term:
    """A number, times some free sizes. Each of those is the first tensor that had it, and its axis."""

    number: int
    free: tuple[tuple[Value, int], ...] = ()


Terms = list[_Term | None]


def trace_sizes(graph: Graph) -> PassLog:
    return PassLog("trace_sizes", sum(_Sizes().trace(each) for each in graph.with_bodies()), {})


class _Sizes:
    def __init__(self) -> None:
        self._shapes: dict[Value, list[_Term]] = {}
        self._scalars: dict[Value, _Term] = {}

    def trace(self, graph: Graph) -> int:
        changes, earlier = 0, {}
        for node in graph.nodes():
            for value in node.outputs:
                changes += self._follow(value)
            if (read := size_read(node)) and read[0] in self._shapes:
                term = self._scalars[Value(node)] = self._shapes[read[0]][read[1]]
                if term.number == 1 and len(term.free) == 1 and term.free[0][0] != read[0]:
                    earlier[Value(node)] = _measured(node, *term.free[0])
            elif node.op == "Mul" and all(factors := [self._scalar(x) for x in node.inputs]):
                self._scalars[Value(node)] = _product(filter(None, factors))
        graph.substitute(earlier)
        return changes + len(earlier)

    def _follow(self, value: Value) -> bool:
        """Whether its type is now better known."""
        if (shape := value.type.shape) is None:
            return False
        known = all(x in self._shapes for x in value.node.inputs) and None in shape
        found = (self._from_inputs(value.node, len(shape)) if known else None) or [None] * len(shape)
        terms = self._shapes[value] = [
            _Term(size) if size is not None else term or _Term(1, ((value, axis),))
            for axis, (size, term) in enumerate(zip(shape, found, strict=True))
        ]
        value.type = TensorType(value.type.dtype, tuple(None if term.free else term.number for term in terms))
        return value.type.shape != shape

    def _from_inputs(self, node: Node, rank: int) -> Terms | None:
        shapes, op = [self._shapes[x] for x in node.inputs], node.op
        if op in ELEMENTWISE:
            return _broadcast(shapes, rank)
        if op in KEEPS_SHAPE:
            return [*shapes[0]]
        if op in ON_IMAGES:
            return [shapes[0][0], *[None] * (rank - 1)]
        if op in ("MatMul", "BatchMatMulV2"):
            a, b = (node.attrs.get(f"transpose_{x}", node.attrs.get(f"adj_{y}")) for x, y in ("ax", "by"))
            batch = _broadcast([shape[:-2] for shape in shapes], rank - 2)
            return [*batch, shapes[0][-1 if a else -2], shapes[1][-2 if b else -1]]
        if op == "Reshape":
            return self._reshaped(shapes[0], node.inputs[1])
        if not node.inputs or not node.inputs[-1].is_constant:
            return None
        if op == "Transpose":
            return [shapes[0][axis] for axis in node.inputs[1].array]
        if op == "ExpandDims":
            axis = node.inputs[1].array.item() % rank
            return [*shapes[0][:axis], _Term(1), *shapes[0][axis:]]
        if op == "Pad":
            return [None if pair.any() else term for term, pair in zip(shapes[0], node.inputs[1].array, strict=True)]
        if op in ("Max", "Mean", "Sum") and node.attrs["keep_dims"]:
            return [*shapes[0]]  # the reduced sizes are known to be 1
        if op == "GatherV2" and not node.attrs["batch_dims"]:
            axis = node.inputs[2].array.item() % len(shapes[0])
            return [*shapes[0][:axis], *shapes[1], *shapes[0][axis + 1 :]]
        return None

    def _reshaped(self, own: list[_Term], target: Value) -> Terms | None:
        if target.is_constant:
            terms: Terms = [_Term(size) for size in target.array.ravel().tolist()]
        elif target.node.op == "Pack":
            terms = [self._scalar(x) for x in target.node.inputs]
        else:
            return None
        rest = [term for term in terms if term != _Term(-1)]
        left = _quotient(_product(own), _product(filter(None, rest))) if all(rest) else None
        return [left if term == _Term(-1) else term for term in terms]

    def _scalar(self, value: Value) -> _Term | None:
        is_number = value.is_constant and value.type.dtype.is_integer and value.type.rank == 0
        return _Term(value.array.item()) if is_number else self._scalars.get(value)


def size_read(node: Node) -> tuple[Value, int] | None:
    """The x and i of Shape(x)[i]."""
    if node.op != "StridedSlice" or node.inputs[0].node.op != "Shape" or node.types[0].rank != 0:
        return None
    start = node.inputs[1]
    return (node.inputs[0].node.inputs[0], start.array.item()) if start.is_constant and start.array.size == 1 else None


def _measured(read: Node, x: Value, axis: int) -> Value:
    return emit(read.name.rpartition("/")[0] or read.name, lambda x: tf.shape(x, read.types[0].dtype)[axis], x)[0]


def _broadcast(shapes: list[list[_Term]], rank: int) -> Terms:
    columns = zip(*([_Term(1)] * (rank - len(shape)) + shape for shape in shapes), strict=True)
    return [_widest(set(column) - {_Term(1)}) for column in columns]


def _widest(sizes: set[_Term]) -> _Term | None:
    """Beside a fixed size, a free one can only be the same or 1."""
    candidates = {size for size in sizes if not size.free} or sizes
    return candidates.pop() if len(candidates) == 1 else None


def _product(terms: Iterable[_Term]) -> _Term:
    result = _Term(1)
    for term in terms:
        result = _Term(result.number * term.number, result.free + term.free)
    return result


def _quotient(a: _Term, b: _Term) -> _Term | None:
    if b.number <= 0 or a.number % b.number or Counter(b.free) - Counter(a.free):
        return None
    return _Term(a.number // b.number, tuple((Counter(a.free) - Counter(b.free)).elements()))
