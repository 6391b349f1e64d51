"""The least and the greatest value that a tensor can hold, from its type and its ops. No sample is looked at."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.kernels import LARGEST_GPU_INTEGER, MOVES, data_positions
from tensorlap.converter.graph.nodes import INPUT, LOOKUP, Node, TensorType, Value, upstream

INT32_LIMIT = 2**31
FREE_SIZE = 64  # stands in for a free size, and for the steps of a loop
SMALL_CONSTANT = 4096  # the range of larger float constants, which are weights, is not worked out


@dataclass(frozen=True)
class Range:
    low: float = -math.inf
    high: float = math.inf

    @staticmethod
    def around(numbers: Iterable[float]) -> Range:
        known = [0 if math.isnan(number) else number for number in numbers]  # 0 · ∞
        return Range(min(known), max(known))

    @staticmethod
    def of_type(dtype: tf.DType, limit: float = INT32_LIMIT) -> Range:
        """A browser holds every integer in 32 bits."""
        if dtype.is_integer:
            return Range(max(dtype.min, -limit), min(dtype.max, limit, INT32_LIMIT - 1))
        return Range(0, 1) if dtype == tf.bool else Range()

    @property
    def peak(self) -> float:
        return max(-self.low, self.high)

    @property
    def is_wide(self) -> bool:
        """Whether arithmetic in float32 may round an integer in it."""
        return self.peak > LARGEST_GPU_INTEGER

    def __or__(self, other: Range) -> Range:
        return Range(min(self.low, other.low), max(self.high, other.high))

    def __add__(self, other: Range) -> Range:
        return Range(self.low + other.low, self.high + other.high)

    def __neg__(self) -> Range:
        return Range(-self.high, -self.low)

    def __mul__(self, other: Range) -> Range:
        return Range.around(a and b and a * b for a in (self.low, self.high) for b in (other.low, other.high))

    def within(self, other: Range) -> Range:
        return Range(min(max(self.low, other.low), other.high), max(min(self.high, other.high), other.low))


def _quotient(x: Range, y: Range) -> Range:
    """Of integers, rounded either way."""
    least = max(1, y.low, -y.high)
    peak = math.ceil(x.peak / least) if math.isfinite(x.peak) else x.peak
    return Range(0 if x.low >= 0 and y.low >= 0 else -peak, peak)


def _remainder(x: Range, y: Range) -> Range:
    peak = min(y.peak, x.peak) if x.low >= 0 and y.low >= 0 else y.peak
    return Range(0 if y.low >= 0 else -peak, peak)


def _power(x: Range, exponent: float) -> Range:
    peak = min(max(x.peak, 1), 2.0**64) ** min(max(exponent, 0), 8 if x.peak > 2**16 else 60)
    return Range(0 if x.low >= 0 else -peak, peak)


def _bits(x: Range, y: Range) -> Range:
    peak = 2.0 ** math.ceil(math.log2((x | y).peak + 1))
    return Range(0 if (x | y).low >= 0 else -peak, peak - 1)


ELEMENTWISE: dict[str, Callable[..., Range]] = {
    **dict.fromkeys(("Add", "AddN", "AddV2", "BiasAdd"), lambda *terms: functools.reduce(Range.__add__, terms)),
    **dict.fromkeys(("BitwiseOr", "BitwiseXor"), _bits),
    **dict.fromkeys(("Ceil", "Floor", "Rint", "Round"), lambda x: Range(np.floor(x.low), np.ceil(x.high))),
    **dict.fromkeys(("Mod", "TruncateMod"), lambda x, y: (x | Range(0, 0)).within(y | -y)),
    **dict.fromkeys(("Cos", "Sign", "Sin", "Tanh"), lambda _: Range(-1, 1)),
    **dict.fromkeys(("OnesLike", "Sigmoid", "Softmax", "ZerosLike"), lambda _: Range(0, 1)),
    "Abs": lambda x: Range(0, x.peak),
    "BitwiseAnd": lambda x, y: (
        Range(0, min(z.high for z in (x, y) if z.low >= 0)) if max(x.low, y.low) >= 0 else _bits(x, y)
    ),
    "ClipByValue": lambda x, low, high: x.within(low | high) | low,
    "FloorMod": _remainder,
    "Invert": lambda x: -x + Range(-1, -1),
    "LeftShift": lambda x, bits: x * _power(Range(2, 2), bits.high),
    "Maximum": lambda x, y: Range(max(x.low, y.low), max(x.high, y.high)),
    "Minimum": lambda x, y: Range(min(x.low, y.low), min(x.high, y.high)),
    "Mul": Range.__mul__,
    "Neg": Range.__neg__,
    "Relu": lambda x: x.within(Range(0, math.inf)),
    "Relu6": lambda _: Range(0, 6),
    "RightShift": lambda x, _: x | Range(0, 0),
    "Square": lambda x: Range(0, x.peak**2),
    "SquaredDifference": lambda x, y: Range(0, (x + -y).peak ** 2),
    "Sub": lambda x, y: x + -y,
}
QUOTIENTS = {"Div", "FloorDiv", "TruncateDiv"}
# Each value of these is one of their operands', or a zero.
PICKS = {
    *MOVES, "ConcatV2", "Fill", "Gather", "GatherNd", "Max", "Min", "MirrorPad", "Pack", "Pad", "PadV2", "Select",
    "SelectV2", "Split",
}  # fmt: skip
SUMS = ("Sum", "Cumsum", "ScatterNd", "ScatterAdd", "ScatterSub", "Bincount")  # by the end of the name
PRODUCTS = ("Prod", "Cumprod")
MATRIX_PRODUCTS = ("MatMul", "Einsum", "Conv")  # by a part of the name
COUNTS = {"ArgMax", "ArgMin", "Bucketize", "LowerBound", "Rank", "Shape", "ShapeN", "Size", "UpperBound", "Where"}


def operands(node: Node) -> list[int]:
    """The positions of the inputs whose values it picks among."""
    return [1] if node.op == "Fill" else data_positions(node)


def ranges_of(node: Node, inputs: Sequence[Range], limit: float = INT32_LIMIT) -> list[Range]:
    """Of its outputs, as if nothing overflowed. Integers that enter the model are taken to stay within `limit`."""
    return [_range_of(node, index, inputs, limit) for index in range(len(node.types))]


def _range_of(node: Node, index: int, inputs: Sequence[Range], limit: float) -> Range:
    dtype, op = node.types[index].dtype, node.op
    if node.array is not None:
        is_known = node.array.size and (dtype.is_integer or (dtype.is_floating and node.array.size <= SMALL_CONSTANT))
        return Range.around([float(node.array.min()), float(node.array.max())]) if is_known else _unknown(node, dtype)
    if op == INPUT or node.bodies or dtype == tf.bool:
        return Range.of_type(dtype, limit)
    if op == "Cast":
        is_new = dtype.is_integer and node.inputs[0].type.dtype.is_floating
        return (
            Range(np.trunc(inputs[0].low), np.trunc(inputs[0].high)).within(Range.of_type(dtype, limit))
            if is_new
            else inputs[0]
        )
    if op in ELEMENTWISE:
        return ELEMENTWISE[op](*inputs)
    if op in PICKS:
        zero = [Range(0, 0)] if op == "Pad" else []
        return functools.reduce(Range.__or__, [*(inputs[position] for position in operands(node)), *zero])
    if op == LOOKUP:
        return inputs[1] | inputs[3]
    if not (dtype.is_integer or dtype == tf.variant):
        return Range()
    return _integer_range(node, index, inputs)


def _integer_range(node: Node, index: int, inputs: Sequence[Range]) -> Range:
    op = node.op
    count = _count(node.inputs[0].type) if node.inputs else 1
    if op in QUOTIENTS:
        return _quotient(*inputs)
    if op in COUNTS or op.startswith("NonMaxSuppression") or (op in ("TopKV2", "Unique") and index):
        sizes = [size or FREE_SIZE for size in node.inputs[0].type.shape or [None]]
        return Range(0, count if op == "Size" else max(sizes, default=0))
    if "num_buckets" in node.attrs and (op != "SparseCross" or node.attrs["hashed_output"]):
        return Range(0, node.attrs["num_buckets"])
    if op == "Pow":
        return _power(inputs[0], inputs[1].high)
    numbers = [
        each
        for each, value in zip(inputs, node.inputs, strict=True)
        if value.type.dtype.is_integer or value.type.dtype == tf.variant
    ]
    every = functools.reduce(Range.__or__, numbers, Range(0, 0))
    terms = _terms(node) if op.endswith(SUMS + PRODUCTS) else 1
    if op.endswith(PRODUCTS):
        return _power(inputs[0], terms)
    if op.endswith(SUMS):
        return (inputs[0] if op in ("Sum", "Cumsum") else every | Range(0, 1)) * Range(0, terms)
    if any(part in op for part in MATRIX_PRODUCTS):
        return functools.reduce(Range.__mul__, inputs) * Range(0, count)
    return every | Range(-1, FREE_SIZE)  # it hands on its integers, or gives positions


def _terms(node: Node) -> int:
    """How many values go into one of a reduction's."""
    shape = node.inputs[0].type.shape
    if node.op in ("Cumprod", "Cumsum", "Prod", "Sum") and shape and node.inputs[1].is_constant:
        return math.prod(shape[axis] or FREE_SIZE for axis in node.inputs[1].array.flat)
    return max(_count(value.type) for value in node.inputs)


def _count(tensor_type: TensorType) -> int:
    return math.prod(size or FREE_SIZE for size in ([None] if tensor_type.shape is None else tensor_type.shape))


def _unknown(node: Node, dtype: tf.DType) -> Range:
    return Range(0, 0) if node.array is not None and not node.array.size else Range.of_type(dtype)


def range_of(value: Value) -> Range:
    """Inside a loop or branch, every argument counts as able to hold any value."""
    found: dict[Node, list[Range]] = {}
    for node in upstream([value]):
        found[node] = ranges_of(node, [found[x.node][x.index] for x in node.inputs])
    return found[value.node][value.index]
