"""Reductions, running sums and rankings."""

from collections.abc import Callable

import tensorflow as tf

from tensorlap.converter.graph.formulas import product, rank, reshaped, sizes
from tensorlap.converter.sources.onnx.ops.operands import (
    Ops,
    Setting,
    axes_of,
    moved,
    number,
    on_last_axis,
    sizes_in,
)

Reduction = Callable[[tf.Tensor, list[int], bool], tf.Tensor]  # the last: whether to keep the axes


def _reducing(reduction: Reduction) -> Callable[..., tf.Tensor]:
    def formula(x: tf.Tensor, axes: Setting = None, *, keepdims: int, noop_with_empty_axes: int = 0) -> tf.Tensor:
        is_empty = axes is None or (tf.is_tensor(axes) and axes.shape.num_elements() == 0)
        chosen = [] if is_empty else axes_of(axes, rank(x))
        return reduction(x, chosen if chosen or noop_with_empty_axes else list(range(rank(x))), bool(keepdims))

    return formula


def _spatial(reduction: Reduction, x: tf.Tensor) -> tf.Tensor:
    return reduction(x, list(range(2, rank(x))), True)


def _norm(power: float) -> Reduction:
    def formula(x: tf.Tensor, axes: list[int], keep: bool) -> tf.Tensor:
        if power == 1:
            return tf.reduce_sum(tf.abs(x), axes, keep)
        real = tf.cast(x, tf.float32) if x.dtype.is_integer else x
        total = tf.reduce_sum(tf.square(real) if power == 2 else tf.abs(real) ** power, axes, keep)
        return tf.cast(tf.sqrt(total) if power == 2 else total ** (1 / power), x.dtype)

    return formula


def _log_sum_exp(x: tf.Tensor, axes: list[int], keep: bool) -> tf.Tensor:
    return tf.cast(tf.reduce_logsumexp(x if x.dtype == tf.float64 else tf.cast(x, tf.float32), axes, keep), x.dtype)


def _lp_normalise(x: tf.Tensor, *, axis: int, p: int) -> tf.Tensor:
    return tf.math.divide_no_nan(x, _norm(p)(x, [axis], True))


def _arg(choose: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    def formula(x: tf.Tensor, *, axis: int, keepdims: int, select_last_index: int = 0) -> tf.Tensor:
        [axis] = axes_of(axis, rank(x))
        if select_last_index:
            found = tf.cast(sizes(x)[axis] - 1, tf.int64) - choose(tf.reverse(x, [axis]), axis)
        else:
            found = choose(x, axis)
        return tf.expand_dims(found, axis) if keepdims else found

    return formula


def _normalising(operation: Callable[[tf.Tensor], tf.Tensor]) -> Callable[..., tf.Tensor]:
    def formula(x: tf.Tensor, *, axis: int, opset: int) -> tf.Tensor:
        if opset >= 13 or axes_of(axis, rank(x)) == [rank(x) - 1]:
            return on_last_axis(x, axis, operation)
        shape = sizes(x)  # until opset 13, all the axes from that one on counted as one
        return reshaped(operation(reshaped(x, [product(shape[:axis]), product(shape[axis:])])), shape)

    return formula


def _log_softmax(x: tf.Tensor) -> tf.Tensor:
    """The sum leaves out the largest term's 1, which would drown the digits of a result near 0."""
    shifted = x - tf.reduce_max(x, -1, keepdims=True)
    is_largest = tf.cast(shifted >= 0, x.dtype)
    rest, ties = (tf.reduce_sum(each, -1, keepdims=True) for each in (tf.exp(shifted) * (1 - is_largest), is_largest))
    return shifted - tf.math.log1p(rest + (ties - 1))


def _running(operation: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    return lambda x, axis, *, exclusive, reverse: operation(x, number(axis, "axis"), bool(exclusive), bool(reverse))


def _top_k(x: tf.Tensor, k: tf.Tensor, *, axis: int, largest: int, sorted: int) -> list[tf.Tensor]:
    rows = moved(tf.cast(x, tf.int64) if x.dtype.is_integer else x, axis, -1)
    keys = rows
    if x.dtype.is_floating:  # PyTorch sorts NaN above infinity
        floats = tf.cast(rows, tf.float32)
        keys = tf.where(tf.math.is_nan(floats), float("inf"), tf.minimum(floats, tf.float32.max))
    places = tf.math.top_k(keys if largest else -keys, *sizes_in(k)).indices
    values = tf.cast(tf.gather(rows, places, batch_dims=x.shape.rank - 1), x.dtype)
    return [moved(values, -1, axis), tf.cast(moved(places, -1, axis), tf.int64)]


OPS: Ops = {
    "ArgMax": _arg(tf.argmax),
    "ArgMin": _arg(tf.argmin),
    "CumProd": _running(tf.math.cumprod),
    "CumSum": _running(tf.cumsum),
    "GlobalAveragePool": lambda x: _spatial(tf.reduce_mean, x),
    "GlobalLpPool": lambda x, *, p: _spatial(_norm(p), x),
    "GlobalMaxPool": lambda x: _spatial(tf.reduce_max, x),
    "Hardmax": _normalising(lambda x: tf.one_hot(tf.argmax(x, -1), sizes(x)[-1], dtype=x.dtype)),
    "LogSoftmax": _normalising(_log_softmax),
    "LpNormalization": _lp_normalise,
    "ReduceL1": _reducing(_norm(1)),
    "ReduceL2": _reducing(_norm(2)),
    "ReduceLogSum": _reducing(lambda x, *how: tf.math.log(tf.reduce_sum(x, *how))),
    "ReduceLogSumExp": _reducing(_log_sum_exp),
    "ReduceMax": _reducing(lambda x, *how: (tf.reduce_any if x.dtype == tf.bool else tf.reduce_max)(x, *how)),
    "ReduceMean": _reducing(tf.reduce_mean),
    "ReduceMin": _reducing(lambda x, *how: (tf.reduce_all if x.dtype == tf.bool else tf.reduce_min)(x, *how)),
    "ReduceProd": _reducing(tf.reduce_prod),
    "ReduceSum": _reducing(tf.reduce_sum),
    "ReduceSumSquare": _reducing(lambda x, *how: tf.reduce_sum(tf.square(x), *how)),
    "Softmax": _normalising(tf.nn.softmax),
    "TopK": _top_k,
}
