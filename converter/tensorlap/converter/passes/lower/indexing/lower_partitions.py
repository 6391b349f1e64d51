"""The steps of a lookup in a table that is split into shards

DynamicPartition(x, numbers) → for each part, Gather(x, Where(numbers = its own))
DynamicStitch(indices, parts) → rows of zeros, updated with all the parts at all the indices
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, product, rank, reshaped, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op({"DynamicPartition", "DynamicStitch", "ParallelDynamicStitch"}, ...))
def lower_partitions(found: Match) -> list[Value]:
    node = found.node

    def partition(x: tf.Tensor, numbers: tf.Tensor) -> list[tf.Tensor]:
        rows, flat = _as_rows(x, numbers), tf.reshape(numbers, [-1])
        return [tf.gather(rows, tf.reshape(tf.where(tf.equal(flat, part)), [-1])) for part in range(len(node.types))]

    def stitch(*inputs: tf.Tensor) -> tf.Tensor:
        indices, parts = inputs[: node.attrs["N"]], inputs[node.attrs["N"] :]
        places = tf.concat([tf.reshape(each, [-1]) for each in indices], 0)
        rows = tf.concat(list(map(_as_rows, parts, indices)), 0)
        blank = tf.zeros([tf.maximum(tf.reduce_max(places), -1) + 1, *sizes(rows)[1:]], rows.dtype)
        return tf.tensor_scatter_nd_update(blank, places[:, None], rows)

    return emit_for(node, partition if node.op == "DynamicPartition" else stitch)


def _as_rows(x: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """A row for each index."""
    return reshaped(x, [product(sizes(x)[: rank(indices)]), *sizes(x)[rank(indices) :]])
