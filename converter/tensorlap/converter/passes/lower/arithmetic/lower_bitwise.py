"""BitwiseAnd(x, y) → Σ 2ⁿ · bitₙ(x) · bitₙ(y), from which Or is x + y - And, and Xor is x + y - 2 · And."""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

POWERS = 2 ** np.arange(31, dtype=np.int32)


def _and(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """Bits are taken of numbers from 0 up, so that no sum grows past its operands. A negative one is inverted."""
    a, b = (tf.where(each < 0, -1 - each, each) for each in (x, y))
    shared = tf.reduce_sum((a[..., None] // POWERS % 2) * (b[..., None] // POWERS % 2) * POWERS, -1)
    return tf.where(x < 0, tf.where(y < 0, -1 - (a - shared + b), b - shared), tf.where(y < 0, a - shared, shared))


@rewrite(Op({"BitwiseAnd", "BitwiseOr", "BitwiseXor"}, "x", "y"))
def lower_bitwise(found: Match) -> list[Value]:
    def formula(*operands: tf.Tensor) -> tf.Tensor:
        x, y = (tf.cast(each, tf.int32) for each in operands)
        both = _and(x, y)
        results = {"BitwiseAnd": both, "BitwiseOr": x - both + y, "BitwiseXor": (x - both) + (y - both)}
        return tf.cast(results[found.node.op], operands[0].dtype)

    return emit_for(found.node, formula)
