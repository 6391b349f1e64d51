"""TopK(integers that a float may round) → TopK by their low halves, and then by their high ones

TF.js sorts floats. Its sort keeps the order of equal values, and a float holds either half exactly.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, rank, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.ranges import range_of
from tensorlap.converter.graph.rewrite import rewrite


def halves(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Two floats whose sum is an integer exactly: its high 16 bits, and its low ones."""
    low = x % 2**16
    return tf.cast(x - low, tf.float32), tf.cast(low, tf.float32)


def _needs_it(node: Node) -> bool:
    return node.types[0].dtype.is_integer and range_of(node.inputs[0]).is_wide


@rewrite(Op("TopKV2", "x", "k", where=_needs_it))
def lower_top_k(found: Match) -> list[Value]:
    def formula(x: tf.Tensor, k: tf.Tensor) -> list[tf.Tensor]:
        def picked(values: tf.Tensor, order: tf.Tensor) -> tf.Tensor:
            return tf.gather(values, order, batch_dims=rank(x) - 1)

        high, low = halves(x)
        by_low = tf.math.top_k(low, sizes(x)[-1]).indices
        order = picked(by_low, tf.math.top_k(picked(high, by_low), k).indices)
        return [picked(x, order), tf.cast(order, found.node.types[1].dtype)]

    return emit_for(found.node, formula)
