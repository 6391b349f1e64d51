"""TensorScatter<op>(x, indices, updates) → op(x, the updates reduced by index)

An update takes the last row for each index, as TensorFlow's CPU kernel does. SparseToDense updates a filled tensor.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import elements, emit_for, product, rank, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.indexing.lower_indexing import row_numbers
from tensorlap.converter.passes.lower.indexing.lower_segments import segments

COMBINATIONS = {
    "TensorScatterAdd": ("Sum", tf.add),
    "TensorScatterSub": ("Sum", tf.subtract),
    "TensorScatterMax": ("Max", tf.maximum),
    "TensorScatterMin": ("Min", tf.minimum),
}


def _needs_it(node: Node) -> bool:
    """ScatterNd stays in the one form that `segments` gives it."""
    shapes = [value.type.shape for value in (*node.inputs[:2], Value(node))]
    return node.op != "ScatterNd" or any(len(shape or ()) != 2 for shape in shapes) or (shapes[0] or ())[1:] != (1,)


@rewrite(Op({*COMBINATIONS, "TensorScatterUpdate", "ScatterNd", "SparseToDense"}, ..., where=_needs_it))
def lower_scatter(found: Match) -> list[Value]:
    op = found.node.op
    if op in ("ScatterNd", "SparseToDense"):
        return emit_for(found.node, _scatter if op == "ScatterNd" else _sparse_to_dense)

    def formula(x: tf.Tensor, indices: tf.Tensor, updates: tf.Tensor) -> tf.Tensor:
        ids, indexed, rest = row_numbers(indices, sizes(x))
        rows = reshaped(x, [product(indexed), product(rest)])
        ids, updates = tf.reshape(ids, [-1]), reshaped(updates, [product(sizes(ids)), product(rest)])
        if op == "TensorScatterUpdate":
            return reshaped(_updated(rows, ids, updates), sizes(x))
        kind, combine = COMBINATIONS[op]
        return reshaped(combine(rows, segments(kind, updates, ids, product(indexed))), sizes(x))

    return emit_for(found.node, formula)


def _scatter(indices: tf.Tensor, updates: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    ids, indexed, _ = row_numbers(indices, elements(shape))
    return reshaped(segments("Sum", updates, ids, product(indexed)), elements(shape))


def _updated(rows: tf.Tensor, ids: tf.Tensor, updates: tf.Tensor) -> tf.Tensor:
    count, total = sizes(rows)[0], sizes(ids)[0]
    # Sorted by index and then by position, the last update of each index is followed by another index.
    _, order = tf.math.top_k(-ids, total)
    in_order = tf.gather(ids, order)
    is_last = tf.not_equal(in_order, tf.concat([in_order[1:], [-1]], 0))
    source = segments("Sum", tf.where(is_last, order + 1, 0), in_order, count)
    return tf.gather(tf.concat([rows, updates], 0), tf.where(source > 0, source + (count - 1), tf.range(count)))


def _sparse_to_dense(indices: tf.Tensor, shape: tf.Tensor, values: tf.Tensor, default: tf.Tensor) -> tf.Tensor:
    indices = indices if rank(indices) == 2 else tf.reshape(indices, [-1, 1])
    ids, indexed, _ = row_numbers(indices, elements(shape))
    # Its indices are distinct, so each place gets one position at most.
    source = segments("Sum", tf.range(sizes(ids)[0]) + 1, ids, product(indexed))
    choices = tf.concat([default[None], tf.broadcast_to(values, sizes(ids)) if rank(values) == 0 else values], 0)
    return reshaped(tf.gather(choices, source), indexed)
