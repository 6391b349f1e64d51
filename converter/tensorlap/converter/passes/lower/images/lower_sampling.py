"""CropAndResize, ImageProjectiveTransform → for each output pixel, a Gather of the one or four nearest input pixels

TF.js's own kernels differ from TensorFlow's, and from each other, at the edges and past the first image.
"""

from collections.abc import Callable

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, elements, emit_for, product, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite


def _sample(images: tf.Tensor, owners: tf.Tensor, y: tf.Tensor, x: tf.Tensor, how: str, fill: tf.Tensor) -> tf.Tensor:
    """`owners`, `y` and `x` broadcast to [items, rows, columns]. Pixels outside an image are `fill`."""
    batch, height, width, channels = sizes(images)
    pixels = reshaped(tf.cast(images, tf.float32), [product([batch, height, width]), channels])

    def read(row: tf.Tensor, column: tf.Tensor) -> tf.Tensor:
        inner_row, inner_column = _clipped(row, height), _clipped(column, width)
        position = (owners * height + tf.cast(inner_row, tf.int32)) * width + tf.cast(inner_column, tf.int32)
        is_inside = tf.equal(row, inner_row) & tf.equal(column, inner_column)
        return tf.where(is_inside[..., None], tf.gather(pixels, position), fill)

    if how.lower() == "nearest":
        return read(*(tf.sign(at) * tf.floor(tf.abs(at) + 0.5) for at in (y, x)))
    top, left = tf.floor(y), tf.floor(x)

    def blend(first: tf.Tensor, share: tf.Tensor, value: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
        return value(first) * (1 - share[..., None]) + value(first + 1) * share[..., None]

    return blend(top, y - top, lambda row: blend(left, x - left, lambda column: read(row, column)))


def _clipped(at: tf.Tensor, size: Size) -> tf.Tensor:
    return tf.clip_by_value(at, 0, tf.cast(size - 1, tf.float32))


def _crop(node: Node, images: tf.Tensor, boxes: tf.Tensor, owners: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    def positions(axis: int) -> tuple[tf.Tensor, tf.Tensor]:
        count, last = elements(size)[axis], tf.cast(sizes(images)[1 + axis] - 1, tf.float32)
        start, end, gaps = boxes[:, axis, None], boxes[:, 2 + axis, None], tf.cast(count - 1, tf.float32)
        spread = start * last + tf.cast(tf.range(count), tf.float32) * ((end - start) * last / tf.maximum(gaps, 1))
        at = tf.where(gaps > 0, spread, 0.5 * (start + end) * last)
        return at, (at >= 0) & (at <= last)

    (y, rows_inside), (x, columns_inside) = positions(0), positions(1)
    crops = _sample(images, owners[:, None, None], y[:, :, None], x[:, None], node.attrs["method"], tf.zeros([]))
    is_inside = rows_inside[:, :, None] & columns_inside[:, None]
    return tf.where(is_inside[..., None], crops, node.attrs["extrapolation_value"])


def _transform(node: Node, images: tf.Tensor, matrices: tf.Tensor, size: tf.Tensor, *fill: tf.Tensor) -> tf.Tensor:
    batch, height, width, _ = sizes(images)
    rows, columns = (tf.cast(tf.range(count), tf.float32) for count in elements(size))
    a = tf.unstack(matrices[:, :, None, None], 8, axis=1)
    depth = a[6] * columns + a[7] * rows[:, None] + 1
    x, y = ((a[i] * columns + a[i + 1] * rows[:, None] + a[i + 2]) / depth for i in (0, 3))
    mode, filler = node.attrs.get("fill_mode", "CONSTANT"), fill[0] if fill else tf.zeros([])
    y, x = _folded(y, height, mode), _folded(x, width, mode)
    result = _sample(images, tf.range(batch)[:, None, None], y, x, node.attrs["interpolation"], filler)
    return tf.cast(result, images.dtype)


def _folded(at: tf.Tensor, size: Size, mode: str) -> tf.Tensor:
    if mode in ("CONSTANT", "NEAREST"):
        return at if mode == "CONSTANT" else _clipped(at, size)
    raise Decline(f"its fill_mode is {mode.lower()}; constant and nearest convert")


@rewrite(Op({"CropAndResize", "ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}, ...))
def lower_sampling(found: Match) -> list[Value]:
    formula = _crop if found.node.op == "CropAndResize" else _transform
    return emit_for(found.node, lambda *inputs: formula(found.node, *inputs))
