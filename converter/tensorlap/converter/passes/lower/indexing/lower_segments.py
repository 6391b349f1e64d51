"""Segment reductions and bin counts → ScatterNd, which adds up the rows that land on one index

A maximum, minimum or product instead reduces Select(id = 0, 1, …, row, a neutral value) over the rows.
Sparse segments gather their rows first.
"""

import re

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, elements, emit_for, product, rank, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

SEGMENT_OPS = {
    *(f"Segment{kind}{version}" for kind in ("Sum", "Max", "Min", "Prod") for version in ("", "V2")),
    *(f"UnsortedSegment{kind}" for kind in ("Sum", "Max", "Min", "Prod")),
    *(f"SparseSegment{kind}{count}" for kind in ("Sum", "Mean", "SqrtN") for count in ("", "WithNumSegments")),
    "SegmentMean",
}


def segments(kind: str, data: tf.Tensor, ids: tf.Tensor, count: Size) -> tf.Tensor:
    """As UnsortedSegment<kind>. Rows whose id is out of range are dropped."""
    rest = sizes(data)[rank(ids) :]
    rows, ids = reshaped(data, [product(sizes(ids)), product(rest)]), tf.reshape(tf.cast(ids, tf.int32), [-1, 1])
    if kind in ("Max", "Min", "Prod"):
        neutral, reduce = {
            "Max": (data.dtype.min, tf.reduce_max),
            "Min": (data.dtype.max, tf.reduce_min),
            "Prod": (1, tf.reduce_prod),
        }[kind]
        belongs = tf.equal(ids, tf.range(count))[:, :, None]
        return reshaped(reduce(tf.where(belongs, rows[:, None], tf.constant(neutral, data.dtype)), 0), [count, *rest])
    # Strays land on a spare last row.
    places = tf.where((ids >= 0) & (ids < count), ids, count)

    def total(x: tf.Tensor) -> tf.Tensor:
        return tf.scatter_nd(places, x, [count + 1, sizes(x)[1]])[:-1]

    result = total(rows)
    if kind != "Sum":
        members = tf.maximum(total(tf.ones_like(ids, data.dtype)), 1)
        result = tf.raw_ops.Div(x=result, y=members if kind == "Mean" else tf.sqrt(members))
    return reshaped(result, [count, *rest])


@rewrite(Op(SEGMENT_OPS, ...))
def lower_segments(found: Match) -> list[Value]:
    op = found.node.op
    [kind] = re.findall("Sum|Max|Min|Prod|Mean|SqrtN", op)

    def formula(data: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
        if op.startswith("Sparse"):
            data, rest = tf.gather(data, rest[0]), rest[1:]
        ids = rest[0]
        count = elements(rest[1])[0] if rest[1:] else tf.maximum(tf.reduce_max(tf.cast(ids, tf.int32)), -1) + 1
        result = segments(kind, data, ids, count)
        if op in ("SegmentMax", "SegmentMin"):  # these two alone give 0 for an empty segment
            members = segments("Sum", tf.ones_like(ids), ids, count)
            result = tf.where(reshaped(members > 0, [count, *[1] * (rank(data) - 1)]), result, tf.zeros([], data.dtype))
        return result

    return emit_for(found.node, formula)


@rewrite(Op({"Bincount", "DenseBincount"}, ...))
def lower_bincount(found: Match) -> list[Value]:
    return emit_for(found.node, lambda *inputs: _bincount(found.node, *inputs))


def _bincount(node: Node, values: tf.Tensor, size: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    [bins], ids = elements(size), tf.cast(values, tf.int32)
    is_binary = node.attrs.get("binary_output")
    if is_binary or weights.shape.num_elements() == 0:
        weights = tf.ones_like(ids, weights.dtype)
    if node.op == "DenseBincount" and rank(ids) == 2:
        rows = sizes(ids)[0]
        ids = tf.where(ids < bins, ids + tf.range(rows)[:, None] * bins, -1)
        counts = reshaped(segments("Sum", weights, ids, rows * bins), [rows, bins])
    else:
        counts = segments("Sum", weights, ids, bins)
    return tf.minimum(counts, 1) if is_binary else counts
