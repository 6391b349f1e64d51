"""The steps of a sparse embedding that WebGPU has no kernel for → dense ops

Gather(Gather(table, unique ids), their positions) → Gather(table, ids)
SparseReshape       → each entry's number, divided up by the new shape
SparseFillEmptyRows → each entry moves down by the empty rows before its own, and defaults fill the gaps
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import elements, emit, emit_for, product, sizes, unread
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite
from tensorlap.converter.passes.lower.indexing.lower_indexing import row_numbers
from tensorlap.converter.passes.lower.indexing.lower_segments import segments


def _is_plain(gather: Node) -> bool:
    return bool(gather.attrs["batch_dims"] == 0)


FIRST_AXIS = Const(where=lambda node: bool(Value(node).array == 0))
DISTINCT_ROWS = Op("GatherV2", "table", Op("Unique", "ids", name="distinct"), FIRST_AXIS, where=_is_plain)


@rewrite(Op("GatherV2", DISTINCT_ROWS, "positions", FIRST_AXIS, where=_is_plain))
def drop_unique(found: Match) -> list[Value] | None:
    if [found["distinct"], found["positions"]] != found["distinct"].node.outputs:
        return None
    return emit(found.node.name, tf.gather, found["table"], found["ids"])


@rewrite(Op({"SparseReshape", "SparseFillEmptyRows"}, ...))
def lower_sparse(found: Match) -> list[Value]:
    node = found.node
    if node.op == "SparseReshape":
        return emit_for(node, _reshape)
    if found.is_read(3):
        raise Decline("its map of positions is read")
    return [*emit_for(node, _fill_empty_rows), unread(node.types[3])]


def _reshape(indices: tf.Tensor, old: tf.Tensor, new: tf.Tensor) -> list[tf.Tensor]:
    numbers, before, _ = row_numbers(indices, elements(old))
    given = tf.cast(new, tf.int32)
    shape = tf.where(given < 0, product(before) // tf.maximum(tf.abs(tf.reduce_prod(given)), 1), given)
    strides = [product(elements(shape)[axis + 1 :]) for axis in range(len(elements(shape)))]
    return [tf.cast(numbers[:, None] // strides % shape, tf.int64), tf.cast(shape, tf.int64)]


def _fill_empty_rows(indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor, default: tf.Tensor) -> list[tf.Tensor]:
    row_count, (entries, depth) = elements(shape)[0], sizes(indices)
    rows = tf.cast(indices[:, 0], tf.int32)
    is_empty = tf.equal(segments("Sum", tf.ones_like(rows), rows, row_count), 0)
    # The entries, then a default for every row. Those of rows that have entries sort last, and are cut off.
    all_rows = tf.concat([rows, tf.where(is_empty, tf.range(row_count), row_count)], 0)
    _, order = tf.math.top_k(-all_rows, entries + tf.reduce_sum(tf.cast(is_empty, tf.int32)))
    starts = tf.pad(tf.range(row_count, dtype=tf.int64)[:, None], [[0, 0], [0, depth - 1]])
    all_values = tf.concat([values, tf.broadcast_to(default, [row_count])], 0)
    return [tf.gather(tf.concat([indices, starts], 0), order), tf.gather(all_values, order), is_empty]
