"""Ops that measure, make, reshape, join and pad tensors."""

import math

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, broadcast_sizes, fixed, larger, product, rank, reshaped, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.operands import (
    Ops,
    Setting,
    axes_of,
    dtype_of,
    from_sizes,
    is_constant,
    is_measured,
    number,
    on_last_axis,
    scalar,
    sizes_in,
)

CONSTANT_TYPES = {"float": tf.float32, "int": tf.int64, "string": tf.string}


def _constant(**given: Setting) -> tf.Tensor:
    [(kind, value)] = given.items()
    if kind == "sparse_value":
        raise Decline("it is sparse")
    with tf.init_scope():
        return value if kind == "value" else tf.constant(value, CONSTANT_TYPES[kind[6:].removesuffix("s")])


def _reshape(x: tf.Tensor, shape: tf.Tensor, *, allowzero: int = 0) -> tf.Tensor:
    own, target = sizes(x), sizes_in(shape)
    for axis, size in enumerate([] if allowzero else target[: len(own)]):
        if isinstance(size, int):
            target[axis] = size or own[axis]
        elif not is_measured(size):
            target[axis] = tf.where(tf.equal(size, 0), own[axis], size)
    # Where the free sizes are only copied, -1 stands for a number.
    copied = {id(size) for size in own if tf.is_tensor(size)} & set(map(id, target))
    rest, others = ([size for size in each if id(size) not in copied] for each in (own, target))
    if all(isinstance(size, int) and size for size in [*rest, *others]) and -1 in others:
        left = math.prod(rest) // -math.prod(others)
        target = [left if isinstance(size, int) and size == -1 else size for size in target]
    return reshaped(x, target)


def _flatten(x: tf.Tensor, *, axis: int) -> tf.Tensor:
    shape = sizes(x)
    return reshaped(x, [product(shape[:axis]), product(shape[axis:])])


def _squeeze(x: tf.Tensor, axes: Setting = None) -> tf.Tensor:
    chosen = (
        [axis for axis, size in enumerate(sizes(x)) if fixed(size) == 1] if axes is None else axes_of(axes, rank(x))
    )
    return tf.squeeze(x, chosen) if chosen else x


def _unsqueeze(x: tf.Tensor, axes: Setting) -> tf.Tensor:
    for axis in sorted(axes_of(axes, rank(x) + len(sizes_in(axes)))):
        x = tf.expand_dims(x, axis)
    return x


def _expand(x: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    result, _ = broadcast_sizes([sizes(x), sizes_in(shape)])
    is_same = all(isinstance(size, int) for size in result) and x.shape.as_list() == result
    return x if is_same else tf.broadcast_to(x, _vector(result))


def _vector(shape: list[Size]) -> tf.Tensor:
    return tf.convert_to_tensor(shape, tf.int32)


def _split(x: tf.Tensor, split: Setting = None, *, axis: int, outputs: int, num_outputs: int = 0) -> list[tf.Tensor]:
    if split is not None:
        return list(tf.split(x, sizes_in(split), axis))
    length = sizes(x)[axis]
    if isinstance(length, int) and length % outputs == 0:
        return list(tf.split(x, outputs, axis))
    return list(tf.split(x, [(length + outputs - 1) // outputs] * (outputs - 1) + [-1], axis))


def _pad(x: tf.Tensor, pads: tf.Tensor, value: Setting = None, axes: Setting = None, *, mode: str) -> tf.Tensor:
    chosen, amounts = range(rank(x)) if axes is None else axes_of(axes, rank(x)), sizes_in(pads)
    by_axis = dict(zip(chosen, zip(amounts[: len(chosen)], amounts[len(chosen) :], strict=True), strict=True))
    pairs = [by_axis.get(axis, (0, 0)) for axis in range(rank(x))]
    added = [(larger(before, 0), larger(after, 0)) for before, after in pairs]
    if mode == "constant":
        is_zero = value is None or value.shape.num_elements() == 0
        filler = 0 if is_zero else number(value, "value") if is_constant(value) else scalar(value)
        return _cropped(tf.pad(x, added, constant_values=filler), pairs)
    x, pairs = _cropped(x, pairs), added
    margins = zip(sizes(x), pairs, strict=True)
    if mode == "reflect" and all(
        isinstance(n, int) and (tf.is_tensor(size) or n < size) for size, pair in margins for n in pair
    ):
        return tf.pad(x, pairs, "REFLECT")
    for axis, (before, after) in enumerate(pairs):
        if tf.is_tensor(before) or tf.is_tensor(after) or before or after:
            size = sizes(x)[axis]
            x = tf.gather(x, within(tf.range(-before, size + after), size, mode), axis=axis)
    return x


def _cropped(x: tf.Tensor, pairs: list[tuple[Size, Size]]) -> tf.Tensor:
    """By the amounts that are negative."""
    kept = [
        slice(larger(-before, 0), size - larger(-after, 0))
        if any(tf.is_tensor(amount) or amount < 0 for amount in (before, after))
        else None
        for size, (before, after) in zip(sizes(x), pairs, strict=True)
    ]
    return x[tuple(each or slice(None) for each in kept)] if any(kept) else x


def within(places: tf.Tensor, size: Size, mode: str) -> tf.Tensor:
    """The place inside an axis that each place outside it repeats."""
    if mode == "reflect":
        return size - 1 - tf.abs(places % larger(2 * size - 2, 1) - (size - 1))
    return places % size if mode == "wrap" else tf.clip_by_value(places, 0, size - 1)


def _depth_to_space(x: tf.Tensor, *, blocksize: int, mode: str) -> tf.Tensor:
    def formula(x: tf.Tensor) -> tf.Tensor:
        batch, rows, columns, depth = sizes(x)
        channels, n = fixed(depth) // blocksize**2, blocksize
        parts, order = (
            ([n, n, channels], [0, 1, 3, 2, 4, 5]) if mode == "DCR" else ([channels, n, n], [0, 1, 4, 2, 5, 3])
        )
        spread = tf.transpose(reshaped(x, [batch, rows, columns, *parts]), order)
        return reshaped(spread, [batch, rows * n, columns * n, channels])

    return on_last_axis(x, 1, formula)


def _space_to_depth(x: tf.Tensor, *, blocksize: int, mode: str = "DCR") -> tf.Tensor:
    def formula(x: tf.Tensor) -> tf.Tensor:
        (batch, rows, columns, channels), n = sizes(x), blocksize
        blocks = reshaped(x, [batch, rows // n, n, columns // n, n, channels])
        blocks = tf.transpose(blocks, [0, 1, 3, 2, 4, 5] if mode == "DCR" else [0, 1, 3, 5, 2, 4])
        return reshaped(blocks, [batch, rows // n, columns // n, channels * n * n])

    return on_last_axis(x, 1, formula)


def _range(start: tf.Tensor, limit: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
    """TensorFlow refuses an empty range."""
    dtype = start.dtype
    if dtype.is_integer:
        [first], [last], [by] = map(sizes_in, (start, limit, step))
        if isinstance(by, int) and by > 0:
            is_ordered = isinstance(first, int) and first == 0 and is_measured(last)
            return tf.cast(tf.range(first, last if is_ordered else larger(first, last), by), dtype)
    start, limit, step = (
        tf.cast(scalar(x), tf.int32 if dtype.is_integer else tf.float32) for x in (start, limit, step)
    )
    count = -((start - limit) // step) if dtype.is_integer else tf.cast(tf.math.ceil((limit - start) / step), tf.int32)
    return tf.cast(start + tf.cast(tf.range(tf.maximum(count, 0)), step.dtype) * step, dtype)


def _diagonals(x: tf.Tensor) -> tf.Tensor:
    """How far each place of a matrix lies above its main diagonal."""
    *_, rows, columns = sizes(x)
    return tf.range(columns) - tf.range(rows)[:, None]


def _triangle(x: tf.Tensor, k: Setting = None, *, upper: int) -> tf.Tensor:
    [offset] = [0] if k is None else sizes_in(k)
    return tf.where(_diagonals(x) >= offset if upper else _diagonals(x) <= offset, x, tf.zeros([], x.dtype))


def _eye_like(x: tf.Tensor, *, k: int, dtype: int | None = None) -> tf.Tensor:
    return tf.cast(tf.equal(_diagonals(x), k), dtype_of(dtype) if dtype else x.dtype)


OPS: Ops = {
    "Concat": lambda *parts, axis: tf.concat(parts, axes_of(axis, rank(parts[0]))[0]),
    "Constant": _constant,
    "ConstantOfShape": lambda shape, *, value=None: tf.fill(
        _vector(sizes_in(shape)), 0.0 if value is None else scalar(value)
    ),
    "DepthToSpace": _depth_to_space,
    "Expand": _expand,
    "EyeLike": _eye_like,
    "Flatten": _flatten,
    "Pad": _pad,
    "Range": _range,
    "Reshape": _reshape,
    "Shape": lambda x, *, start=0, end=None: from_sizes(sizes(x)[start:end]),
    "Size": lambda x: from_sizes(product(sizes(x))),
    "SpaceToDepth": _space_to_depth,
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": lambda x, repeats: tf.tile(x, _vector(sizes_in(repeats))),
    "Transpose": lambda x, *, perm=None: tf.transpose(x, perm or list(reversed(range(rank(x))))),
    "Trilu": _triangle,
    "Unsqueeze": _unsqueeze,
}
