"""RGBToHSV, HSVToRGB and the adjustments of contrast, hue and saturation → their definitions, with hue in turns."""

from collections.abc import Callable

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def _to_hsv(image: tf.Tensor) -> tf.Tensor:
    red, green, blue = tf.split(image, 3, -1)
    value = tf.reduce_max(image, -1, keepdims=True)
    spread = value - tf.reduce_min(image, -1, keepdims=True)
    not_red = tf.where(tf.equal(green, value), blue - red + 2 * spread, red - green + 4 * spread)
    hue = tf.math.divide_no_nan(tf.where(tf.equal(red, value), green - blue, not_red), 6 * spread)
    return tf.concat([tf.where(hue < 0, hue + 1, hue), tf.where(value > 0, spread / value, 0), value], -1)


def _pure(hue: tf.Tensor) -> tf.Tensor:
    ramps = [tf.abs(6 * hue - 3) - 1, 2 - tf.abs(6 * hue - 2), 2 - tf.abs(6 * hue - 4)]
    return tf.clip_by_value(tf.concat(ramps, -1), 0, 1)


def _to_rgb(image: tf.Tensor) -> tf.Tensor:
    hue, saturation, value = tf.split(image, 3, -1)
    return (1 - saturation + saturation * _pure(hue)) * value


def _contrast(image: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    mean = tf.reduce_mean(image, [-3, -2], keepdims=True)
    return (image - mean) * tf.cast(factor, image.dtype) + mean


def _hue(image: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
    least, most = (extreme(image, -1, keepdims=True) for extreme in (tf.reduce_min, tf.reduce_max))
    return least + (most - least) * _pure((_to_hsv(image)[..., :1] + tf.cast(turn, image.dtype)) % 1)


def _saturation(image: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    hue, saturation, value = tf.split(_to_hsv(image), 3, -1)
    return _to_rgb(tf.concat([hue, tf.clip_by_value(saturation * tf.cast(factor, image.dtype), 0, 1), value], -1))


FORMULAS: dict[str, Callable[..., tf.Tensor]] = {
    "AdjustContrastv2": _contrast,
    "AdjustHue": _hue,
    "AdjustSaturation": _saturation,
    "HSVToRGB": _to_rgb,
    "RGBToHSV": _to_hsv,
}


@rewrite(Op(FORMULAS, ...))
def lower_colours(found: Match) -> list[Value]:
    return emit_for(found.node, FORMULAS[found.node.op])
