"""Exporters compute shapes with tensor ops. Following those size by size keeps the fixed ones known."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import LARGEST_INLINE_CONSTANT, Size, is_one, larger
from tensorlap.converter.sources.onnx.ops.operands import from_sizes, is_constant, is_from_sizes, is_measured, sizes_in

# These move the elements of their first input, or for Concat of all.
MOVES = {"Concat", "Expand", "Flatten", "Gather", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"}


def _quotient(a: Size, b: Size) -> Size:
    if isinstance(a, int) and isinstance(b, int):
        return int(a / b)
    return a if is_one(b) else a // b if is_measured(a) and isinstance(b, int) and b > 0 else tf.truncatediv(a, b)


def _equal(a: Size, b: Size) -> bool | None:
    if isinstance(a, int) and isinstance(b, int):
        return a == b
    return False if any(is_measured(x) and isinstance(y, int) and y < 0 for x, y in ((a, b), (b, a))) else None


ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Abs": lambda a: a if is_measured(a) else abs(a),
    "Add": operator.add,
    "Div": _quotient,
    "Equal": _equal,
    "Max": larger,
    "Mul": lambda a, b: b if is_one(a) else a if is_one(b) else a * b,
    "Neg": operator.neg,
    "Sub": operator.sub,
    "Where": lambda chosen, a, b: a if chosen else b,
}


def on_sizes(
    op: str, run: Callable[..., list[tf.Tensor]], inputs: Sequence[tf.Tensor | None]
) -> list[tf.Tensor] | None:
    """The op's outputs, if its inputs are sizes of which some are free. `run` is the op itself."""
    given = [x for x in inputs if x is not None]
    if not all(map(_is_listed, given)) or all(map(is_constant, given)):
        return None
    if op in ARITHMETIC and len(given) <= 2 + (op == "Where"):
        columns = np.broadcast_arrays(*(_as_objects(x) for x in given))
        values = [ARITHMETIC[op](*each) for each in zip(*(column.flat for column in columns), strict=True)]
        if op != "Equal":
            return [from_sizes(values if columns[0].ndim else values[0])]
        with tf.init_scope():
            return None if None in values else [tf.constant(values, tf.bool, columns[0].shape)]
    count = len(given) if op == "Concat" else 1
    if op not in MOVES or not all(map(is_constant, given[count:])):
        return None
    # The op itself shows where each size goes, when it moves their positions instead.
    table: list[Size] = []
    positions = []
    for x in given[:count]:
        positions.append(np.arange(len(table), len(table) + x.shape.num_elements()).reshape(x.shape))
        table += sizes_in(x)
    with tf.init_scope():
        results = [x.numpy() for x in run(*map(tf.constant, positions), *inputs[count:])]
    if any(x.ndim > 1 for x in results):
        return None
    return [from_sizes([table[at] for at in x] if x.ndim else table[x]) for x in results]


def _is_listed(x: object) -> bool:
    if not isinstance(x, tf.Tensor) or not is_constant(x):
        return is_from_sizes(x)
    return (
        x.dtype in (tf.int64, tf.int32, tf.bool)
        and x.shape.rank <= 1
        and x.shape.num_elements() <= LARGEST_INLINE_CONSTANT
    )


def _as_objects(x: tf.Tensor) -> Any:
    objects = np.empty(x.shape.num_elements(), object)
    for at, size in enumerate(sizes_in(x)):
        objects[at] = size
    return objects.reshape(x.shape)
