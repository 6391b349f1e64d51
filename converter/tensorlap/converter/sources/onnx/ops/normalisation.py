"""Batch, layer, group and local normalisation."""

import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, product, rank, reshaped, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.operands import Ops, made_by, on_last_axis, plus


def _standardised(x: tf.Tensor, axes: list[int], epsilon: float, centre: bool = True) -> list[tf.Tensor]:
    """Also the mean, and the inverse of the deviation. Half precision would overflow in the squares."""
    wide = x if x.dtype == tf.float64 else tf.cast(x, tf.float32)
    mean = tf.reduce_mean(wide, axes, keepdims=True)
    wide = wide - mean if centre else wide
    factor = tf.math.rsqrt(tf.reduce_mean(tf.square(wide), axes, keepdims=True) + epsilon)
    return [tf.cast(wide * factor, x.dtype), mean, factor]


def layer_norm(
    x: tf.Tensor, scale: tf.Tensor, bias: tf.Tensor | None = None, *, axis: int = -1, epsilon: float = 1e-5
) -> list[tf.Tensor]:
    y, *statistics = _standardised(x, list(range(rank(x))[axis:]), epsilon)
    return [plus(y * scale, bias), *statistics]


def rms_norm(x: tf.Tensor, scale: tf.Tensor, *, axis: int = -1, epsilon: float = 1e-5) -> tf.Tensor:
    y, *_ = _standardised(x, list(range(rank(x))[axis:]), epsilon, centre=False)
    return tf.cast(y, scale.dtype) * scale


def _batch_norm(x: tf.Tensor, *weights: tf.Tensor, epsilon: float, outputs: int, training_mode: int = 0) -> tf.Tensor:
    if training_mode or outputs > 1:
        raise Decline("it is in training mode. Call model.eval() before exporting")
    scale, bias, mean, variance = (tf.cast(each, x.dtype) for each in weights)
    factor = scale / tf.sqrt(variance + epsilon)
    return on_last_axis(x, min(1, rank(x) - 1), lambda x: x * factor + (bias - mean * factor))


def _group_norm(x: tf.Tensor, scale: tf.Tensor, bias: tf.Tensor, *, epsilon: float, num_groups: int) -> tf.Tensor:
    """The scale and bias are by channel, or as in opset 18 by group."""

    def formula(x: tf.Tensor) -> tf.Tensor:
        batch, *lengths, channels = sizes(x)
        groups = reshaped(x, [batch, product(lengths), num_groups, fixed(channels) // num_groups])
        y = reshaped(_standardised(groups, [1, 3], epsilon)[0], [batch, *lengths, channels])
        by_channel = tf.range(channels) * fixed(sizes(scale)[0]) // channels
        return y * tf.gather(scale, by_channel) + tf.gather(bias, by_channel)

    return on_last_axis(x, 1, formula)


def _instance_norm(x: tf.Tensor, scale: tf.Tensor, bias: tf.Tensor, *, epsilon: float) -> tf.Tensor:
    # Exporters write a group norm as this op between two reshapes, through which the layout could not be carried.
    if made_by(x, "Reshape") and (image := x.op.inputs[0]).shape.rank and image.shape.rank >= 3:
        items = {each.shape[1:].num_elements() for each in (x, image)}
        if len(items) == 1 and None not in items and image.shape[1] % x.shape[1] == 0:
            return reshaped(_group_norm(image, scale, bias, epsilon=epsilon, num_groups=x.shape[1]), sizes(x))
    return on_last_axis(x, 1, lambda x: _standardised(x, list(range(1, rank(x) - 1)), epsilon)[0] * scale + bias)


def _local_response(x: tf.Tensor, *, alpha: float, beta: float, bias: float, size: int) -> tf.Tensor:
    def formula(x: tf.Tensor) -> tf.Tensor:
        if size % 2 and rank(x) == 4:
            return tf.nn.local_response_normalization(x, size // 2, bias, alpha / size, beta)
        squares = tf.pad(tf.square(x), [*[[0, 0]] * (rank(x) - 1), [(size - 1) // 2, size // 2]])
        total = tf.add_n([squares[..., start : start + 1 - size or None] for start in range(size)])
        return x / (total * (alpha / size) + bias) ** beta

    return tf.cast(on_last_axis(tf.cast(x, tf.float32), 1, formula), x.dtype)


OPS: Ops = {
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": layer_norm,
    "LRN": _local_response,
    "RMSNormalization": rms_norm,
}
