"""Arithmetic, logic and activations."""

import functools
import math
from collections.abc import Callable

import tensorflow as tf

from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.operands import Ops, Setting, dtype_of, is_constant, number


def _cast(x: tf.Tensor, *, to: int) -> tf.Tensor:
    return _cast_like(x, tf.TensorSpec([], dtype_of(to)))


def _cast_like(x: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    if x.dtype != like.dtype and tf.string in (x.dtype, like.dtype):
        raise Decline("it converts to or from text")
    # PyTorch and ONNX Runtime wrap a float that a small integer cannot hold, as in -2.5 to 254.
    is_wrapped = x.dtype.is_floating and like.dtype.is_integer and like.dtype.size < tf.int32.size
    return tf.cast(tf.cast(x, tf.int32) if is_wrapped else x, like.dtype)


def _pow(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """Exporters write a square as a power, which is many times slower."""
    short = {1: lambda: x, 2: lambda: tf.square(x), 3: lambda: tf.square(x) * x}
    if is_constant(y) and y.shape.rank == 0 and (formula := short.get(number(y, "exponent"))):
        return formula()
    common = y.dtype if x.dtype.is_integer and y.dtype.is_floating else x.dtype
    return tf.cast(tf.pow(tf.cast(x, common), tf.cast(y, common)), x.dtype)


def _mod(x: tf.Tensor, y: tf.Tensor, *, fmod: int) -> tf.Tensor:
    return tf.truncatemod(x, y) if fmod and not x.dtype.is_unsigned else x % y


def _sign(x: tf.Tensor, *, as_pytorch: bool) -> tf.Tensor:
    """PyTorch's sign of NaN is 0."""
    return tf.cast(x > 0, x.dtype) - tf.cast(x < 0, x.dtype) if as_pytorch else tf.sign(x)


def _clip(x: tf.Tensor, low: tf.Tensor | None = None, high: tf.Tensor | None = None) -> tf.Tensor:
    bounds = [number(each, "bound") if is_constant(each) else None for each in (low, high)]
    if x.dtype.is_floating and bounds[0] == 0 and (high is None or bounds[1] == 6):
        return tf.nn.relu(x) if high is None else tf.nn.relu6(x)
    x = x if low is None else tf.maximum(x, low)
    return x if high is None else tf.minimum(x, high)


def _hard_sigmoid(x: tf.Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> tf.Tensor:
    """PyTorch's is spelt as Keras spells it, which the passes for speed know."""
    return tf.nn.relu6(x + 6 * beta if math.isclose(alpha, 1 / 6, rel_tol=1e-6) else x * (6 * alpha) + 6 * beta) / 6


def gelu(x: tf.Tensor, *, approximate: str = "none") -> tf.Tensor:
    if approximate == "tanh":
        return x * 0.5 * (tf.tanh((x + tf.square(x) * x * 0.044715) * math.sqrt(2 / math.pi)) + 1)
    return x * 0.5 * (tf.math.erf(x * math.sqrt(0.5)) + 1)


def _elu(x: tf.Tensor, *, alpha: float = 1) -> tf.Tensor:
    return tf.nn.elu(x) if alpha == 1 else tf.where(x > 0, x, tf.nn.elu(x) * alpha)


def _is_inf(x: tf.Tensor, *, detect_negative: int, detect_positive: int) -> tf.Tensor:
    wanted = (
        True
        if detect_negative and detect_positive
        else (x < 0) & bool(detect_negative) | (x > 0) & bool(detect_positive)
    )
    return tf.math.is_inf(x) & wanted


def _dropout(x: tf.Tensor, rate: Setting = 0.5, training: Setting = False, *, ratio: float = 0) -> list[tf.Tensor]:
    if training is not None and number(training, "training mode") and (rate is None or number(rate, "ratio")):
        raise Decline("it is in training mode, and draws random numbers. Call model.eval() before exporting")
    return [x, tf.ones_like(x, tf.bool)]


def _shift(x: tf.Tensor, bits: tf.Tensor, *, direction: str) -> tf.Tensor:
    """A shift past the type's width leaves the sign alone."""
    width, zero = x.dtype.size * 8, tf.zeros([], x.dtype)
    if width > 16:
        raise Decline("it shifts integers of more than 16 bits")
    wide, count = tf.cast(x, tf.int32), tf.cast(bits, tf.int32)
    count = tf.where((count < 0) | (count > width), width, count)
    if direction == "RIGHT":
        return tf.cast(tf.bitwise.right_shift(wide, count), x.dtype)
    kept = wide % tf.bitwise.left_shift(1, width - count)
    return tf.where(count < width, tf.cast(tf.bitwise.left_shift(kept, count), x.dtype), zero)


def _of_all(operation: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]) -> Callable[..., tf.Tensor]:
    return lambda *terms: functools.reduce(operation, terms)


# Also by name in the attributes of recurrent and fused ops, which do not get the defaults of ONNX's schemas.
ACTIVATIONS: Ops = {
    "Clip": _clip,
    "Elu": _elu,
    "HardSigmoid": _hard_sigmoid,
    "LeakyRelu": lambda x, *, alpha=0.01: tf.nn.leaky_relu(x, alpha),
    "Relu": tf.nn.relu,
    "Sigmoid": tf.sigmoid,
    "Softplus": tf.nn.softplus,
    "Softsign": tf.nn.softsign,
    "Tanh": tf.tanh,
    "ThresholdedRelu": lambda x, *, alpha=1: tf.where(x > alpha, x, tf.zeros([], x.dtype)),
}
SAME_NAME = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor Log Log1p Reciprocal Round Sin"
OPS: Ops = {
    **ACTIVATIONS,
    **{name: getattr(tf.math, name.lower()) for name in f"{SAME_NAME} Sinh Sqrt Tan Equal Greater Less".split()},
    "Add": lambda x, y: x | y if x.dtype.is_bool else tf.add(x, y),  # PyTorch exports a sum of bools as it is
    "And": tf.logical_and,
    "BitShift": _shift,
    "BitwiseAnd": tf.bitwise.bitwise_and,
    "BitwiseNot": tf.bitwise.invert,
    "BitwiseOr": tf.bitwise.bitwise_or,
    "BitwiseXor": tf.bitwise.bitwise_xor,
    "Cast": _cast,
    "CastLike": _cast_like,
    "Div": lambda x, y: tf.truncatediv(x, y) if x.dtype.is_integer else x / y,
    "Dropout": _dropout,
    "Gelu": gelu,
    "GreaterOrEqual": tf.greater_equal,
    "HardSwish": lambda x: x * _hard_sigmoid(x, alpha=1 / 6),
    "Identity": lambda x: x,
    "IsInf": _is_inf,
    "IsNaN": tf.math.is_nan,
    "LessOrEqual": tf.less_equal,
    "Max": _of_all(tf.maximum),
    "Mean": lambda *terms: _of_all(tf.add)(*terms) / len(terms),
    "Min": _of_all(tf.minimum),
    "Mod": _mod,
    "Mul": lambda x, y: x & y if x.dtype.is_bool else tf.multiply(x, y),
    "Neg": tf.negative,
    "Not": tf.logical_not,
    "Or": tf.logical_or,
    "Pow": _pow,
    "PRelu": lambda x, slope: tf.nn.relu(x) + -slope * tf.nn.relu(-x),
    "Selu": lambda x, *, alpha, gamma: _elu(x, alpha=alpha) * gamma,
    "Shrink": lambda x, *, bias, lambd: tf.where(tf.abs(x) > lambd, x - tf.sign(x) * bias, tf.zeros([], x.dtype)),
    "Sign": _sign,
    "Sub": tf.subtract,
    "Sum": _of_all(tf.add),
    "Where": lambda condition, x, y: tf.where(condition, x, y),
    "Xor": tf.math.logical_xor,
}
