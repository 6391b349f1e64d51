"""Resize and GridSample: each output pixel is a weighted sum of the input pixels near a point."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, fixed, is_one, product, rank, reshaped, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.operands import (
    Ops,
    Setting,
    along_axis,
    axes_of,
    moved,
    on_last_axis,
    setting,
    sizes_in,
)
from tensorlap.converter.sources.onnx.ops.shapes import within

Tap = tuple[tf.Tensor, tf.Tensor]  # for each point, a pixel's place and its weight

TIE = 1e-6  # ONNX Runtime takes a point this near the middle of two pixels to lie on it
ROUNDINGS = {
    "floor": tf.floor,
    "ceil": tf.math.ceil,
    "round_prefer_floor": lambda x: tf.floor(x) + tf.cast(x - tf.floor(x) - 0.5 > TIE, x.dtype),
    "round_prefer_ceil": lambda x: tf.floor(x) + tf.cast(x - tf.floor(x) - 0.5 >= -TIE, x.dtype),
}
BILINEAR = {"half_pixel": (False, True), "asymmetric": (False, False), "align_corners": (True, False)}


def _taps(points: tf.Tensor, cubic_a: float | None, narrowing: float = 1) -> list[Tap]:
    """Linear, or cubic with that coefficient. Antialiasing widens the filter by 1 / `narrowing`."""
    reach, taps = math.ceil((1 if cubic_a is None else 2) / narrowing), []
    for offset in range(1 - reach, reach + 1):
        place = tf.floor(points) + offset
        d, a = tf.abs(place - points) * narrowing, cubic_a
        if a is None:
            weight = tf.maximum(1 - d, 0)
        else:
            far = tf.minimum(d, 2)
            weight = tf.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, (((far - 5) * far + 8) * far - 4) * a)
        taps.append((tf.cast(place, tf.int32), weight))
    return taps


@dataclass(frozen=True)
class _Axis:
    old: Size
    new: Size
    scale: float | None  # None where it is new ÷ old, and one of those is free
    region: Sequence[float]
    as_pytorch: (
        bool  # which multiplies by 1 / scale where ONNX Runtime divides, and so rounds some points the other way
    )

    @property
    def is_exact(self) -> bool:
        """Whether the scale is that of the sizes, which is all that TensorFlow's ops take."""
        if self.scale is None or self.scale.is_integer():
            return True
        return isinstance(self.old, int) and math.isclose(self.old * self.scale, self.new, rel_tol=1e-6)

    @property
    def suits_nearest_op(self) -> bool:
        """Whether TensorFlow's nearest neighbour, which multiplies by 1 / scale, takes the original's pixels."""
        if self.as_pytorch:
            return self.is_exact
        return bool(self.scale and self.scale.is_integer() and float(np.float32(1 / self.scale)) >= 1 / self.scale)

    def points(self, transform: str) -> tf.Tensor:
        """Where each new pixel lies among the old."""
        x, old, new = (tf.cast(each, tf.float32) for each in (tf.range(self.new), self.old, self.new))
        scale, steps, (start, end) = self.scale or new / old, tf.maximum(new - 1, 1), self.region
        centred = (x + 0.5) / scale - 0.5
        return {
            "align_corners": lambda: x * (old - 1) / steps,
            "asymmetric": lambda: x * (old / new if self.is_exact else 1 / scale) if self.as_pytorch else x / scale,
            "half_pixel": lambda: centred,
            "half_pixel_symmetric": lambda: centred + (old - new / scale) / 2,
            "pytorch_half_pixel": lambda: tf.where(new > 1, centred, 0),
            "tf_crop_and_resize": lambda: (
                start * (old - 1) + tf.where(new > 1, x, 0.5) * (end - start) * (old - 1) / steps
            ),
            "tf_half_pixel_for_nn": lambda: centred + 0.5,
        }[transform]()

    def symmetric_points(self) -> tf.Tensor:
        """To the last digit, which decides the nearest pixel. ONNX Runtime works these out in 64 bits."""
        old, new = np.float32(fixed(self.old)), np.float32(fixed(self.new))
        scale = np.float32(self.scale or new / old)
        offset = old / 2 * (1 - new / (scale * old))
        return tf.constant(offset + (np.arange(int(new)) + 0.5) / scale - 0.5, tf.float32)


def _axes(
    x: tf.Tensor, roi: Setting, scales: Setting, target: Setting, axes: Setting, policy: str, as_pytorch: bool
) -> dict[int, _Axis]:
    chosen = list(range(rank(x))) if axes is None else axes_of(axes, rank(x))
    olds = [sizes(x)[axis] for axis in chosen]
    bounds = [0] * len(chosen) + [1] * len(chosen) if roi is None else setting(roi, "region")
    factors: list[Any]
    if target is None or target.shape.num_elements() == 0:
        factors = setting(scales, "scale")
        news = [_scaled(old, factor) for old, factor in zip(olds, factors, strict=True)]
    elif policy == "stretch":
        news = sizes_in(target)
        if axes is None and len(news) > 2 and tf.is_tensor(news[0]):  # the batch, which no exporter resizes
            news[:2] = [old if tf.is_tensor(new) else new for old, new in zip(olds[:2], news, strict=False)]
        factors = [
            1.0 if new is old else None if tf.is_tensor(new) or tf.is_tensor(old) else new / old
            for old, new in zip(olds, news, strict=True)
        ]
    else:
        ratios = [fixed(new) / fixed(old) for old, new in zip(olds, sizes_in(target), strict=True)]
        factors = [(min if policy == "not_larger" else max)(ratios)] * len(olds)
        news = [int(old * factors[0] + 0.5) for old in olds]
    every = map(
        _Axis,
        olds,
        news,
        factors,
        (bounds[at :: len(chosen)] for at in range(len(chosen))),
        itertools.repeat(as_pytorch),
    )
    return {axis: each for axis, each in zip(chosen, every, strict=True) if each.scale != 1 or each.region != [0, 1]}


def _scaled(size: Size, factor: float) -> Size:
    if factor.is_integer():
        return size * int(factor)
    if isinstance(size, int):
        return int(np.float32(size) * np.float32(factor))
    return tf.cast(tf.cast(size, tf.float32) * factor, tf.int32)


def _as_image_op(x: tf.Tensor, axes: dict[int, _Axis], mode: str, transform: str, rounding: str) -> tf.Tensor | None:
    """The common resizes of an image, for which a browser has one kernel."""
    if rank(x) != 4 or not axes.keys() <= {2, 3} or not all(each.is_exact for each in axes.values()):
        return None
    size = [axes[axis].new if axis in axes else sizes(x)[axis] for axis in (2, 3)]
    if (mode, transform) == ("linear", "pytorch_half_pixel"):  # the same, but a side of one pixel takes the first
        transform = "half_pixel"
        for axis, each in axes.items():
            if is_one(each.new) or (tf.is_tensor(each.new) and each.scale is None):
                x = x[(*[slice(None)] * axis, slice(1 if is_one(each.new) else tf.where(each.new > 1, each.old, 1)))]
    if mode == "linear" and transform in BILINEAR:
        corners, centres = BILINEAR[transform]
        resize = functools.partial(tf.raw_ops.ResizeBilinear, align_corners=corners, half_pixel_centers=centres)
    elif (mode, transform, rounding) == ("nearest", "asymmetric", "floor") and all(
        each.suits_nearest_op for each in axes.values()
    ):
        resize = tf.raw_ops.ResizeNearestNeighbor
    else:
        return None
    return on_last_axis(x, 1, lambda image: tf.cast(resize(images=image, size=size), x.dtype))


def _resize(
    x: tf.Tensor,
    roi: Setting = None,
    scales: Setting = None,
    target: Setting = None,
    *,
    mode: str,
    nearest_mode: str,
    coordinate_transformation_mode: str,
    cubic_coeff_a: float,
    exclude_outside: int,
    extrapolation_value: float,
    antialias: int = 0,
    axes: Setting = None,
    keep_aspect_ratio_policy: str = "stretch",
    as_pytorch: bool,
) -> tf.Tensor:
    transform = coordinate_transformation_mode
    crops = transform == "tf_crop_and_resize"
    if mode != "nearest" and not x.dtype.is_floating:
        raise Decline("it interpolates integers")
    changed = _axes(x, roi if crops else None, scales, target, axes, keep_aspect_ratio_policy, as_pytorch)
    if not antialias and (image := _as_image_op(x, changed, mode, transform, nearest_mode)) is not None:
        return image
    outside = []
    for axis, each in changed.items():
        is_delicate = (mode, transform) == ("nearest", "half_pixel_symmetric")
        points, last = each.symmetric_points() if is_delicate else each.points(transform), each.old - 1
        outside.append(along_axis((points < 0) | (points > tf.cast(last, tf.float32)), axis, rank(x)))
        if mode == "nearest":
            x = tf.gather(x, within(tf.cast(ROUNDINGS[nearest_mode](points), tf.int32), each.old, "edge"), axis=axis)
            continue
        narrowing = min(each.scale or fixed(each.new) / fixed(each.old), 1) if antialias else 1
        taps = _taps(points, cubic_coeff_a if mode == "cubic" else None, narrowing)
        if exclude_outside:
            taps = [(place, tf.where((place < 0) | (place > last), 0.0, weight)) for place, weight in taps]
        total = tf.add_n([weight for _, weight in taps])
        x = tf.add_n(
            [
                tf.gather(x, within(place, each.old, "edge"), axis=axis)
                * along_axis(tf.cast(weight / total, x.dtype), axis, rank(x))
                for place, weight in taps
            ]
        )
    return (
        tf.where(functools.reduce(tf.logical_or, outside), tf.cast(extrapolation_value, x.dtype), x)
        if crops and outside
        else x
    )


def _grid_sample(x: tf.Tensor, grid: tf.Tensor, *, align_corners: int, mode: str, padding_mode: str) -> tf.Tensor:
    (batch, channels, *lengths), (_, *shape, _) = sizes(x), sizes(grid)
    pixels = reshaped(moved(x, 1, -1), [batch, product(lengths), channels])
    is_cubic, by_axis = mode.endswith("cubic"), []
    for length, at in zip(lengths, tf.unstack(tf.cast(grid, tf.float32), len(lengths), -1)[::-1], strict=True):
        size = tf.cast(length, tf.float32)
        points = (at + 1) / 2 * (size - 1) if align_corners else ((at + 1) * size - 1) / 2

        def inside(points: tf.Tensor, size: tf.Tensor = size) -> tf.Tensor:
            if padding_mode == "reflection":
                low, span = (0, tf.maximum(size - 1, 1)) if align_corners else (-0.5, size)
                points = low + span - tf.abs((points - low) % (2 * span) - span)
            return points if padding_mode == "zeros" else tf.clip_by_value(points, 0, size - 1)

        if mode == "nearest":
            taps = [(tf.cast(tf.round(inside(points)), tf.int32), 1.0)]
        elif is_cubic:
            taps = [
                (tf.cast(inside(tf.cast(place, tf.float32)), tf.int32), weight)
                for place, weight in _taps(points, -0.75)
            ]
        else:
            taps = _taps(inside(points), None)
        by_axis.append(
            [(within(at, length, "edge"), tf.where((at < 0) | (at >= length), 0.0, weight)) for at, weight in taps]
        )
    terms = []
    for corner in itertools.product(*by_axis):
        row = tf.add_n([place * product(lengths[axis + 1 :]) for axis, (place, _) in enumerate(corner)])
        weight = tf.cast(functools.reduce(tf.multiply, [weight for _, weight in corner]), x.dtype)
        terms.append(tf.gather(pixels, row, batch_dims=1) * weight[..., None])
    return moved(reshaped(tf.add_n(terms), [batch, *shape, channels]), -1, 1)


OPS: Ops = {"GridSample": _grid_sample, "Resize": _resize}
