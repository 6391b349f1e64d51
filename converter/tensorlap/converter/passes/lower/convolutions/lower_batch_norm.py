"""FusedBatchNorm(x, scale, offset, mean, variance) → x · k + (offset - mean · k), with k = scale / √(variance + ε)

In training mode, which Keras 2's layer norm relies on, the mean and variance are those of x.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, rank, unread
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite


@rewrite(Op({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, ...))
def lower_batch_norm(found: Match) -> list[Value]:
    node = found.node
    if any(map(found.is_read, range(1, len(node.types)))):
        raise Decline("its statistics are read")

    def formula(given: tf.Tensor, *vectors: tf.Tensor) -> tf.Tensor:
        x = tf.cast(given, vectors[0].dtype)
        channel = 1 if node.attrs["data_format"].startswith("NC") else rank(x) - 1
        scale, offset, mean, variance = (tf.reshape(v, [-1, *[1] * (rank(x) - 1 - channel)]) for v in vectors)
        if node.attrs["is_training"]:
            mean, variance = tf.nn.moments(x, [axis for axis in range(rank(x)) if axis != channel], keepdims=True)
        factor = scale * tf.math.rsqrt(variance + node.attrs["epsilon"])
        return tf.cast(x * factor + (offset - mean * factor), given.dtype)

    return [*emit_for(node, formula), *map(unread, node.types[1:])]
