"""PyTorch's functions that ONNX lacks. sources/pytorch/whole_ops.py has the exporters write them under these names."""

import math

import tensorflow as tf

from tensorlap.converter.sources.onnx.ops.operands import Ops


def _floor_divide(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """As in Python, where 1.0 // 0.1 is 9: the quotient alone would round up to 10."""
    rest = tf.truncatemod(x, y)
    is_opposite = ((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0))
    quotient = (x - rest) / y - tf.cast(is_opposite, x.dtype)
    return tf.where(tf.equal(y, 0), x / y, tf.round(quotient))


def _log_add_exp(x: tf.Tensor, y: tf.Tensor, log_of_base: float = 1) -> tf.Tensor:
    gap = tf.where(tf.equal(x, y), tf.zeros([], x.dtype), tf.abs(x - y))  # between two infinities it would be NaN
    return tf.maximum(x, y) + tf.nn.softplus(gap * -log_of_base) / log_of_base


def _log_cumulative_sum_exp(x: tf.Tensor) -> tf.Tensor:
    """Each place is shifted by the largest value up to it. One shift for the whole row would lose the early ones."""
    places = tf.range(tf.shape(x)[-1])
    up_to_each = tf.where(places[:, None] >= places, x[..., None, :], tf.constant(-math.inf, x.dtype))
    return tf.reduce_logsumexp(up_to_each, -1)


OPS: Ops = {
    "tensorlap.atan2": tf.atan2,
    "tensorlap.expm1": tf.math.expm1,
    "tensorlap.floor_divide": _floor_divide,
    "tensorlap.log1p": tf.math.log1p,
    "tensorlap.log_sigmoid": tf.math.log_sigmoid,
    "tensorlap.logaddexp": _log_add_exp,
    "tensorlap.logaddexp2": lambda x, y: _log_add_exp(x, y, math.log(2)),
    "tensorlap.logcumsumexp": _log_cumulative_sum_exp,
    "tensorlap.remainder": tf.math.floormod,
    "tensorlap.trunc_divide": tf.truncatediv,
    "tensorlap.xlogy": lambda x, y: tf.where(tf.math.is_nan(y), y, tf.math.xlogy(x, y)),
}
