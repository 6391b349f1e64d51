"""Mean(image, over its rows and columns) → [1/n … 1/n] @ its n pixels, or for a large image two such products

Every backend would transpose the image first, and WebGL would then unpack it and sum in several passes. The row is
stored as a column, which keeps WASM from packing each new image for XNNPACK as if it were weights.
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.formulas import emit
from tensorlap.converter.graph import Value
from tensorlap.converter.passes.speed.layers import is_float
from tensorlap.converter.pattern import Const, Match, Op
from tensorlap.converter.rewrite import rewrite

LONGEST_ROW = 1000  # past this, WebGL takes a product with one row apart again


@rewrite(Op("Mean", "x", Const("axes"), where=is_float))
def product_for_mean(found: Match) -> list[Value] | None:
    shape = found["x"].type.shape
    if shape is None or len(shape) != 4 or sorted(found["axes"].array.ravel() % 4) != [1, 2]:
        return None
    _, rows, columns, channels = shape
    if not rows or not columns or not channels or max(rows, columns) > LONGEST_ROW:
        return None

    def formula(x: tf.Tensor) -> tf.Tensor:
        for count in [rows * columns] if rows * columns <= LONGEST_ROW else [columns, rows]:
            if count > 1:
                shares = np.full((1, count, 1), 1 / count, np.float32)
                x = tf.matmul(shares, tf.reshape(x, [-1, count, channels]), transpose_a=True)
        return tf.reshape(x, [-1, 1, 1, channels] if found.node.attrs["keep_dims"] else [-1, channels])

    return emit(found.node.name, formula, found["x"])
