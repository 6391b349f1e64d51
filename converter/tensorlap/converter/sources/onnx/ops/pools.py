"""Pools. Each works with its channels last, between two transposes."""

import functools
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import product, rank, reshaped, sizes
from tensorlap.converter.sources.onnx.ops.operands import Ops, Setting, along_axis, made_by, moved, sizes_in
from tensorlap.converter.sources.onnx.ops.window import Window


def _max_pool(x: tf.Tensor, *, outputs: int, storage_order: int, **settings: Any) -> list[tf.Tensor]:
    window, dtype = Window(**settings), x.dtype
    is_rectified = made_by(x, "Relu") or made_by(x, "Relu6")  # zeros will then do, which half precision holds
    x = moved(tf.cast(x, tf.float32) if dtype.is_integer else x, 1, -1)
    if max(window.dilations) > 1:
        y = functools.reduce(tf.maximum, window.taps(window.padded(x, x.dtype.min)))
    elif window.is_same(x):
        y = window.slide("max_pool", x, "SAME")
    else:
        y = window.slide("max_pool", window.padded(x, 0 if is_rectified else x.dtype.min), "VALID")
    places = [_places_of(y, x, window, storage_order)] if outputs > 1 else []
    return [moved(each, -1, 1) for each in (tf.cast(y, dtype), *places)]


def _places_of(largest: tf.Tensor, x: tf.Tensor, window: Window, is_by_column: int) -> tf.Tensor:
    """Where each window's first maximum lies, in the flattened input with its channels first."""
    batch, *lengths, channels = sizes(x)
    places = along_axis(tf.range(batch) * channels, 0, rank(x)) + tf.range(channels)
    for axis in range(window.count)[:: -1 if is_by_column else 1]:
        places = places * lengths[axis] + along_axis(tf.range(lengths[axis]), axis + 1, rank(x))
    pairs = zip(window.taps(window.padded(x, x.dtype.min)), window.taps(window.padded(places, -1)), strict=True)
    found = tf.zeros_like(largest, tf.int32)
    for values, at in reversed(list(pairs)):
        found = tf.where(tf.equal(values, largest) & (at >= 0), at, found)
    return tf.cast(found, tf.int64)


def _mean(window: Window, padded: tf.Tensor) -> tf.Tensor:
    if max(window.dilations) == 1:
        return window.slide("avg_pool", padded, "VALID")
    return tf.add_n(list(window.taps(padded))) / product(window.kernel_shape)


def _average_pool(x: tf.Tensor, *, count_include_pad: int, **settings: Any) -> tf.Tensor:
    window, x = Window(**settings), moved(x, 1, -1)
    if not count_include_pad and max(window.dilations) == 1 and window.is_same(x):
        return moved(window.slide("avg_pool", x, "SAME"), -1, 1)
    y = _mean(window, padded := window.padded(x))
    if padded is not x and (window.ceil_mode or not count_include_pad):
        # ONNX's own tests count the overhang as padding only where the window is dilated.
        overhang = count_include_pad and max(window.dilations) > 1
        y /= _mean(window, window.padded(tf.ones([1, *sizes(x)[1:-1], 1], x.dtype), count_include_pad, int(overhang)))
    return moved(y, -1, 1)


def _lp_pool(x: tf.Tensor, *, p: int, **settings: Any) -> tf.Tensor:
    window = Window(**settings)
    total = _mean(window, window.padded(moved(tf.abs(x) ** p, 1, -1))) * product(window.kernel_shape)
    return moved(total ** (1 / p), -1, 1)


def _max_unpool(x: tf.Tensor, places: tf.Tensor, shape: Setting = None, **settings: Any) -> tf.Tensor:
    window, (batch, channels, *lengths) = Window(**settings), sizes(x)
    each_axis = zip(lengths, window.strides, window.spans, window.margins(x), strict=True)
    own = [batch, channels, *((n - 1) * stride + span - sum(pair) for n, stride, span, pair in each_axis)]
    whole = own if shape is None else sizes_in(shape)
    flat = tf.tensor_scatter_nd_update(
        tf.zeros([product(whole)], x.dtype), tf.reshape(places, [-1, 1]), tf.reshape(x, [-1])
    )
    return reshaped(flat, whole)


OPS: Ops = {"AveragePool": _average_pool, "LpPool": _lp_pool, "MaxPool": _max_pool, "MaxUnpool": _max_unpool}
