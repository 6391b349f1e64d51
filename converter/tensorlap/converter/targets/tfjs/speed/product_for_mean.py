"""Mean(image, over its rows and columns) → [1/n … 1/n] @ its n pixels, or for a large image two such products

Every backend would transpose the image first, and WebGL would then unpack it and sum in several passes. The row is
stored as a column, which keeps WASM from packing each new image for XNNPACK as if it were weights.
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Value, upstream
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite
from tensorlap.converter.passes.speed.linear import is_float

LARGEST_POOL = 64  # up to this, a pool beats a product for which WebGL must first repack rows of odd length
LONGEST_ROW = 1000  # past this, WebGL takes a product with one row apart again


@rewrite(Op("Mean", "x", Const("axes"), where=is_float))
def product_for_mean(found: Match) -> list[Value] | None:
    shape = found["x"].type.shape
    if shape is None or len(shape) != 4 or sorted(found["axes"].array.ravel() % 4) != [1, 2]:
        return None
    _, rows, columns, channels = shape
    if not rows or not columns or not channels or max(rows, columns) > LONGEST_ROW:
        return None
    if any(node.op.startswith(("Where", "NonMaxSuppression")) for node in upstream([found["x"]])):
        raise Decline("its batch may be empty, which TF.js's products get wrong")

    def averaged(x: tf.Tensor) -> tf.Tensor:
        """Over its third axis."""
        count = x.shape[2]
        return x if count == 1 else tf.matmul(np.full((1, 1, count, 1), 1 / count, np.float32), x, transpose_a=True)

    def formula(x: tf.Tensor) -> tf.Tensor:
        if columns % 2 and 1 < rows * columns <= LARGEST_POOL:
            x = tf.nn.avg_pool2d(x, (rows, columns), (rows, columns), "VALID")
        else:
            x = averaged(x) if rows * columns > LONGEST_ROW else x
            x = averaged(tf.reshape(x, [-1, 1, rows * x.shape[2], channels]))
        return x if found.node.attrs["keep_dims"] else tf.reshape(x, [-1, channels])

    return emit(found.node.name, formula, found["x"])
