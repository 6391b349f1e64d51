"""What prepares a table's features: scalers, imputers and encoders."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, rank, reshaped, sizes
from tensorlap.converter.sources.onnx.ops.classical.scores import DOMAIN, as_rows, looked_up
from tensorlap.converter.sources.onnx.ops.operands import Ops, OwnNode, gathered_texts, is_constant


def _scale(x: tf.Tensor, *, offset: Sequence[float], scale: Sequence[float]) -> tf.Tensor:
    return (tf.cast(x, tf.float32) - np.array(offset, np.float32)) * np.array(scale, np.float32)


def _normalise(x: tf.Tensor, *, norm: str) -> tf.Tensor:
    x = tf.cast(x, tf.float32)
    if norm == "MAX":
        size = tf.reduce_max(x, -1, keepdims=True)
    else:
        size = tf.reduce_sum(tf.abs(x) if norm == "L1" else tf.square(x), -1, keepdims=True)
    return x / tf.where(tf.equal(size, 0), 1.0, tf.sqrt(size) if norm == "L2" else size)


def _impute(
    x: tf.Tensor,
    *,
    replaced_value_float: float,
    replaced_value_int64: int,
    imputed_value_floats: Sequence[float] = (),
    imputed_value_int64s: Sequence[int] = (),
) -> tf.Tensor:
    replaced = replaced_value_float if imputed_value_floats else replaced_value_int64
    is_missing = tf.math.is_nan(x) if math.isnan(replaced) else tf.equal(x, replaced)
    return tf.where(is_missing, tf.constant(imputed_value_floats or imputed_value_int64s, x.dtype), x)


def _one_hot(
    x: tf.Tensor, *, zeros: int, own_node: OwnNode, cats_int64s: Sequence[int] = (), cats_strings: Sequence[str] = ()
) -> tf.Tensor:
    count = len(categories := cats_strings or cats_int64s)
    places = looked_up(tf.cast(x, tf.int64) if cats_int64s else x, categories, range(count), count, own_node)
    # Unless it is to give zeros, an unknown category fails here as an index that is out of range.
    places = tf.cast(places, tf.int32) if zeros else tf.gather(np.arange(count, dtype=np.int32), places)
    return tf.cast(tf.equal(places[..., None], np.arange(count, dtype=np.int32)), tf.float32)


def _encode_labels(x: tf.Tensor, *, own_node: OwnNode, **tables: Any) -> tf.Tensor:
    def listed(side: str) -> list[Any]:
        given = next(value for name, value in tables.items() if name.startswith(side))
        values = given.numpy().ravel().tolist() if tf.is_tensor(given) else given
        return [each.decode() if isinstance(each, bytes) else each for each in values]

    values = listed("values")
    kind = {str: "string", int: "int64", float: "float"}[type(values[0])]
    default = listed("default_tensor")[0] if "default_tensor" in tables else tables[f"default_{kind}"]
    return looked_up(x, listed("keys"), values, default, own_node)


def _map_categories(
    x: tf.Tensor,
    *,
    cats_int64s: Sequence[int],
    cats_strings: Sequence[str],
    default_int64: int,
    default_string: str,
    own_node: OwnNode,
) -> tf.Tensor:
    if x.dtype == tf.string:
        return looked_up(x, cats_strings, cats_int64s, default_int64, own_node)
    return looked_up(x, cats_int64s, cats_strings, default_string, own_node)


def _extract(x: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    rows, flat = x if rank(x) > 1 else x[None], reshaped(places, [places.shape.num_elements() or -1])
    if x.dtype == tf.string and is_constant(places):
        return gathered_texts(rows, tf.constant(np.ravel(places)), -1)
    return tf.gather(rows, flat, axis=-1)


def _join(*parts: tf.Tensor, inputdimensions: Sequence[int]) -> tf.Tensor:
    """Each is cut, or filled up with zeros, to its own width."""
    rows = [as_rows(x)[:, :width] for x, width in zip(parts, inputdimensions, strict=True)]
    filled = [
        tf.pad(x, [[0, 0], [0, width - fixed(sizes(x)[1])]]) for x, width in zip(rows, inputdimensions, strict=True)
    ]
    return tf.concat(filled, 1)


OPS: Ops = {
    f"{DOMAIN}ArrayFeatureExtractor": _extract,
    f"{DOMAIN}Binarizer": lambda x, *, threshold: tf.cast(tf.cast(x, tf.float32) > threshold, x.dtype),
    f"{DOMAIN}CategoryMapper": _map_categories,
    f"{DOMAIN}FeatureVectorizer": _join,
    f"{DOMAIN}Imputer": _impute,
    f"{DOMAIN}LabelEncoder": _encode_labels,
    f"{DOMAIN}Normalizer": _normalise,
    f"{DOMAIN}OneHotEncoder": _one_hot,
    f"{DOMAIN}Scaler": _scale,
    # A list of dictionaries becomes a row of scores for each item. The labels go into the manifest.
    f"{DOMAIN}ZipMap": lambda x, **labels: as_rows(x),
}
