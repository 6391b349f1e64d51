"""Element-wise ops that TF.js lacks, or computes in another way than TensorFlow → their definitions."""

import functools
from collections.abc import Callable

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, rank, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def _truncated_quotient(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    if x.dtype.is_floating:
        return tf.where(x / y < 0, tf.math.ceil(x / y), tf.floor(x / y))
    return x // y if x.dtype.is_unsigned else tf.sign(x) * tf.sign(y) * (tf.abs(x) // tf.abs(y))


def _truncated_remainder(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    if x.dtype.is_floating:
        return tf.where(x < 0, -(-x % tf.abs(y)), x % tf.abs(y))
    return x - y * _truncated_quotient(x, y)


def _unless_zero(x: tf.Tensor, result: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.equal(x, 0), tf.zeros([], x.dtype), result)


def _select_rows(condition: tf.Tensor, a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return tf.where(reshaped(condition, [*sizes(condition), *[1] * (rank(a) - rank(condition))]), a, b)


def _cross(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    def turned(x: tf.Tensor, steps: int) -> tf.Tensor:
        return tf.roll(x, -steps, -1)

    return turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1)


def _power_of_two(exponent: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.gather([2**n for n in range(31)], tf.cast(exponent, tf.int32)), exponent.dtype)


FORMULAS: dict[str, Callable[..., tf.Tensor]] = {
    "AddN": lambda *terms: functools.reduce(tf.add, terms),
    "ClipByValue": lambda x, low, high: tf.maximum(tf.minimum(x, high), low),
    "Cross": _cross,
    "Div": lambda x, y: _truncated_quotient(x, y) if x.dtype.is_integer else x / y,
    "DivNoNan": lambda x, y: _unless_zero(y, x / y),
    "Erfc": lambda x: 1 - tf.math.erf(x),
    "Inv": tf.math.reciprocal,
    "Invert": lambda x: tf.constant(x.dtype.max if x.dtype.is_unsigned else -1, x.dtype) - x,
    "L2Loss": lambda x: tf.reduce_sum(x * x) / 2,
    "LeftShift": lambda x, bits: x * _power_of_two(bits),
    "Mod": _truncated_remainder,
    "MulNoNan": lambda x, y: _unless_zero(y, x * y),
    "RightShift": lambda x, bits: x // _power_of_two(bits),
    "Rint": tf.round,
    "Select": _select_rows,
    "Softsign": lambda x: x / (1 + tf.abs(x)),
    "TruncateDiv": _truncated_quotient,
    "TruncateMod": _truncated_remainder,
    "Xdivy": lambda x, y: _unless_zero(x, x / y),
    "Xlog1py": lambda x, y: _unless_zero(x, x * tf.math.log1p(y)),
    "Xlogy": lambda x, y: _unless_zero(x, x * tf.math.log(y)),
}
# TF.js rounds the operands of FloorDiv to integers.
FOR_FLOATS: dict[str, Callable[..., tf.Tensor]] = {"FloorDiv": lambda x, y: tf.floor(x / y)}
FOR_INTEGERS: dict[str, Callable[..., tf.Tensor]] = {
    "Abs": lambda x: tf.maximum(x, -x),
    "Neg": lambda x: 0 - x,  # WASM's goes through a float
    "Relu": lambda x: tf.maximum(x, 0),
    "Round": lambda x: x,
    "Sign": lambda x: tf.cast(x > 0, x.dtype) - tf.cast(x < 0, x.dtype),
    "Square": lambda x: x * x,
}


def _formula(node: Node) -> Callable[..., tf.Tensor] | None:
    dtype = node.types[0].dtype
    if dtype.is_complex:
        return None
    return FORMULAS.get(node.op) or (FOR_INTEGERS if dtype.is_integer else FOR_FLOATS).get(node.op)


@rewrite(Op({*FORMULAS, *FOR_FLOATS, *FOR_INTEGERS}, ...))
def lower_arithmetic(found: Match) -> list[Value] | None:
    formula = _formula(found.node)
    return formula and emit_for(found.node, formula)
