"""Gather(x, i, batch_dims) → Gather(x with its batches laid end to end, i + batch · length)

WASM's kernel reads the first batch's values for every batch.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, known, product, rank, reshaped, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("GatherV2", ..., where=lambda node: node.attrs["batch_dims"] != 0))
def lower_batched_gather(found: Match) -> list[Value]:
    def formula(x: tf.Tensor, ids: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
        axis, shape, depth = known(given, "axis") % rank(x), sizes(x), found.node.attrs["batch_dims"]
        depth += rank(ids) if depth < 0 else 0
        batch, between, length, after = (
            product(shape[:depth]),
            product(shape[depth:axis]),
            shape[axis],
            shape[axis + 1 :],
        )
        picked = sizes(ids)[depth:]
        starts = tf.range(product([batch, between]))[:, None] * length
        positions = reshaped(tf.cast(ids, tf.int32), [batch, 1, product(picked)]) + reshaped(
            starts, [batch, between, 1]
        )
        rows = tf.gather(reshaped(x, [product(shape[: axis + 1]), product(after)]), positions)
        return reshaped(rows, [*shape[:axis], *picked, *after])

    return emit_for(found.node, formula)
