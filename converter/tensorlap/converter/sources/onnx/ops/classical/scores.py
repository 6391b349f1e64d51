"""What the classical models share: their input, what they do to their scores, and their labels."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import rank
from tensorlap.converter.graph.nodes import LOOKUP, TensorType
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.operands import OwnNode

DOMAIN = "ai.onnx.ml."
NEARLY_ZERO = 1e-7

Keys = Sequence[str] | Sequence[int] | Sequence[float]


def as_rows(x: tf.Tensor) -> tf.Tensor:
    """Of floats. A vector is one row."""
    floats = x if x.dtype == tf.float32 else tf.cast(x, tf.float32)
    return floats if rank(x) == 2 else floats[None]


def transformed(scores: tf.Tensor, how: str) -> tf.Tensor:
    match how:
        case "NONE":
            return scores
        case "LOGISTIC":
            return tf.sigmoid(scores)
        case "SOFTMAX":
            return tf.nn.softmax(scores)
        case "SOFTMAX_ZERO":
            weights = tf.where(tf.abs(scores) > NEARLY_ZERO, tf.nn.softmax(scores), 0.0)
            return weights / tf.reduce_sum(weights, 1, keepdims=True)
    raise Decline(f"its post_transform is {how}")


def as_table(values: Keys) -> tf.Tensor:
    array = np.array(values)
    with tf.init_scope():
        return tf.constant(values, {"U": tf.string, "f": tf.float32}.get(array.dtype.kind, tf.int64))


def looked_up(x: tf.Tensor, keys: Keys, values: Keys, default: str | float, own_node: OwnNode) -> tf.Tensor:
    """Strings go through a table, and numbers are compared with every key, which a GPU can do."""
    table = as_table([*values, default])  # type: ignore[arg-type]
    if x.dtype == tf.string:
        return _in_table(x, as_table(keys), as_table(values), default, own_node)
    with tf.init_scope():
        known = tf.cast(as_table(keys), x.dtype)
    matches = tf.equal(x[..., None], known)
    if x.dtype.is_floating and np.isnan(keys).any():
        matches |= tf.math.is_nan(x)[..., None] & np.isnan(keys)
    places = tf.reduce_min(tf.where(matches, np.arange(len(keys), dtype=np.int32), len(keys)), -1)
    if table.dtype == tf.string:
        return _in_table(tf.cast(places, tf.int64), as_table(range(len(keys))), as_table(values), default, own_node)
    return tf.gather(table, places)


def _in_table(x: tf.Tensor, keys: tf.Tensor, values: tf.Tensor, default: str | float, own_node: OwnNode) -> tf.Tensor:
    inputs = [x, tf.constant(default, values.dtype), keys, values]
    return own_node(LOOKUP, inputs, TensorType(values.dtype, TensorType.of(x).shape))


def label_at(places: tf.Tensor, labels: Keys, own_node: OwnNode) -> tf.Tensor:
    if (table := as_table(labels)).dtype == tf.string:
        return _in_table(tf.cast(places, tf.int64), as_table(range(len(labels))), table, "", own_node)
    return tf.gather(table, places)
