"""Ops that pick or write elements by position."""

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, fixed, larger, product, rank, reshaped, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.operands import (
    Ops,
    Setting,
    along_axis,
    axes_of,
    gathered_texts,
    is_constant,
    moved,
    number,
    scalar,
    sizes_in,
)

SCATTERS = {
    "none": tf.tensor_scatter_nd_update,
    "add": tf.tensor_scatter_nd_add,
    "max": tf.tensor_scatter_nd_max,
    "min": tf.tensor_scatter_nd_min,
}


def _from_front(places: tf.Tensor, size: Size | list[Size]) -> tf.Tensor:
    """A negative index counts from the end."""
    if is_constant(places) and (places.numpy() >= 0).all():
        return tf.cast(places, tf.int32)
    places = tf.cast(places, tf.int32)
    return tf.where(places < 0, places + size, places)


def _slice(x: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor, axes: Setting = None, steps: Setting = None) -> tf.Tensor:
    def bound(value: Size) -> Size | None:
        return max(min(value, tf.int32.max), -tf.int32.max) if isinstance(value, int) else value

    firsts = sizes_in(starts)
    chosen = range(len(firsts)) if axes is None else axes_of(axes, rank(x))
    strides = [1] * len(firsts) if steps is None else [number(step, "step") for step in sizes_in(steps)]
    picks = [slice(None)] * rank(x)
    for axis, first, last, step in zip(chosen, firsts, sizes_in(ends), strides, strict=True):
        # ONNX Runtime takes the largest integer for "to the end" in either direction.
        is_open = isinstance(last, int) and (last if step > 0 else abs(last)) >= tf.int32.max
        if step < 0 and not (isinstance(first, int) and first >= -1):
            first = larger(bound(first), -sizes(x)[axis])  # before the first element, Python would take nothing
        picks[axis] = slice(bound(first), None if is_open else bound(last), bound(step))
    return x[tuple(picks)]


def _gather(x: tf.Tensor, places: tf.Tensor, *, axis: int) -> tf.Tensor:
    if x.dtype == tf.string:
        return gathered_texts(x, places, axis)
    [axis] = axes_of(axis, rank(x))
    return tf.gather(x, _from_front(places, sizes(x)[axis]), axis=axis)


def _flat_places(x: tf.Tensor, places: tf.Tensor, axis: int) -> tf.Tensor:
    """Indices along one axis, as indices into the flattened x."""
    shape = sizes(x)
    flat = _from_front(places, shape[axis]) * product(shape[axis:][1:])
    for other, count in enumerate(sizes(places)):
        if other != range(len(shape))[axis]:
            flat += along_axis(tf.range(count) * product(shape[other + 1 :]), other, len(shape))
    return flat


def _gather_nd(x: tf.Tensor, places: tf.Tensor, *, batch_dims: int = 0) -> tf.Tensor:
    indexed = sizes(x)[batch_dims : batch_dims + fixed(sizes(places)[-1])]
    return tf.gather_nd(x, _from_front(places, indexed), batch_dims)


def _scatter_nd(x: tf.Tensor, places: tf.Tensor, updates: tf.Tensor, *, reduction: str = "none") -> tf.Tensor:
    if reduction not in SCATTERS:
        raise Decline(f"its reduction is {reduction}")
    depth = fixed(sizes(places)[-1])
    rows = tf.reshape(_from_front(places, sizes(x)[:depth]), [-1, depth])
    return SCATTERS[reduction](x, rows, reshaped(updates, [sizes(rows)[0], *sizes(x)[depth:]]))


def _scatter_elements(
    x: tf.Tensor, places: tf.Tensor, updates: tf.Tensor, *, axis: int, reduction: str = "none"
) -> tf.Tensor:
    flat = _scatter_nd(tf.reshape(x, [-1]), _flat_places(x, places, axis)[..., None], updates, reduction=reduction)
    return reshaped(flat, sizes(x))


def _write_cache(cache: tf.Tensor, update: tf.Tensor, starts: Setting = None, *, axis: int, mode: str) -> tf.Tensor:
    cache, update = moved(cache, axis, 1), moved(update, axis, 1)
    (batch, length, *_), count = sizes(cache), sizes(update)[1]
    steps = tf.range(length) - (tf.zeros([batch], tf.int32) if starts is None else tf.cast(starts, tf.int32))[:, None]
    steps = steps % length if mode == "circular" else steps
    is_new = reshaped((steps >= 0) & (steps < count), [batch, length, *[1] * (rank(cache) - 2)])
    return moved(
        tf.where(is_new, tf.gather(update, tf.clip_by_value(steps, 0, count - 1), batch_dims=1), cache), 1, axis
    )


def _compress(x: tf.Tensor, condition: tf.Tensor, *, axis: int | None = None) -> tf.Tensor:
    x = tf.reshape(x, [-1]) if axis is None else x
    return tf.gather(x, tf.where(condition)[:, 0], axis=axes_of(axis or 0, rank(x))[0])


def _one_hot(places: tf.Tensor, depth: tf.Tensor, values: tf.Tensor, *, axis: int) -> tf.Tensor:
    count = int(number(depth, "depth")) if is_constant(depth) else tf.cast(scalar(depth), tf.int32)
    return tf.one_hot(_from_front(places, count), count, values[1], values[0], axes_of(axis, rank(places) + 1)[0])


def _limit(most: tf.Tensor) -> tf.Tensor | int:
    if is_constant(most):
        return int(min(number(most, "limit"), tf.int32.max))
    return tf.cast(tf.clip_by_value(scalar(most), 0, tf.int32.max), tf.int32)


def _suppress(
    boxes: tf.Tensor,
    scores: tf.Tensor,
    most: Setting = None,
    overlap: Setting = None,
    threshold: Setting = None,
    *,
    center_point_box: int,
) -> tf.Tensor:
    """Rows of a batch, a class and a box."""
    if center_point_box:
        boxes = tf.concat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], -1)
    batches, classes, _ = sizes(scores)
    limits = (
        0 if most is None else _limit(most),
        0.0 if overlap is None else scalar(overlap),
        tf.float32.min if threshold is None else scalar(threshold),
    )
    rows = []
    for batch in range(fixed(batches)):
        for label in range(fixed(classes)):
            kept = tf.image.non_max_suppression(boxes[batch], scores[batch, label], *limits)
            rows.append(kept[:, None] * [0, 0, 1] + [batch, label, 0])
    return tf.cast(tf.concat(rows, 0), tf.int64)


OPS: Ops = {
    "Compress": _compress,
    "Gather": _gather,
    "GatherElements": lambda x, places, *, axis: tf.gather(tf.reshape(x, [-1]), _flat_places(x, places, axis)),
    "GatherND": _gather_nd,
    "NonMaxSuppression": _suppress,
    "NonZero": lambda x: tf.transpose(tf.where(tf.cast(x, tf.bool))),
    "OneHot": _one_hot,
    "ReverseSequence": lambda x, counts, *, batch_axis, time_axis: tf.reverse_sequence(
        x, counts, time_axis, batch_axis
    ),
    "Scatter": _scatter_elements,
    "ScatterElements": _scatter_elements,
    "ScatterND": _scatter_nd,
    "Slice": _slice,
    "TensorScatter": _write_cache,
}
