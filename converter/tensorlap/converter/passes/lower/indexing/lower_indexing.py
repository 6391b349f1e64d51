"""Ops that pick elements by position → Gather, or a comparison with 0, 1, 2, …

Roll(x, shift)          → Gather(x, (0, 1, … - shift) mod n)
ReverseSequence(x, n)   → Gather(x, n - 1 - i where i < n, else i)
GatherNd(x, indices)    → Gather(x as rows, indices · strides)
OneHot(i)               → Select(i = 0, 1, …, on, off); WASM's kernel writes integers into floats
Bucketize(x, bounds)    → UpperBound(bounds, x)
x[start…] = update      → Select(inside the padded update, the padded update, x)
"""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, elements, emit_for, fixed, known, product, rank, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def row_numbers(indices: tf.Tensor, shape: Sequence[Size]) -> tuple[tf.Tensor, list[Size], list[Size]]:
    """Indices into the first axes of `shape` as indices into one. Also returns those axes' sizes, and the others'."""
    depth = fixed(sizes(indices)[-1])
    strides = [product(shape[axis + 1 : depth]) for axis in range(depth)]
    return tf.reduce_sum(tf.cast(indices, tf.int32) * strides, -1), list(shape[:depth]), list(shape[depth:])


def _gather_nd(_: Node, x: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    rows, indexed, rest = row_numbers(indices, sizes(x))
    return tf.gather(reshaped(x, [product(indexed), *rest]), rows)


def _roll(_: Node, x: tf.Tensor, shifts: tf.Tensor, axes: tf.Tensor) -> tf.Tensor:
    for shift, axis in zip(elements(shifts), tf.nest.flatten(known(axes, "axis")), strict=True):
        length = sizes(x)[axis]
        x = tf.gather(x, (tf.range(length) - shift) % length, axis=axis % rank(x))
    return x


def _reverse_sequence(node: Node, x: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    first = [node.attrs["batch_dim"] % rank(x), node.attrs["seq_dim"] % rank(x)]
    order = [*first, *(axis for axis in range(rank(x)) if axis not in first)]
    steps, ends = tf.range(sizes(x)[first[1]]), tf.cast(lengths, tf.int32)[:, None]
    turned = tf.gather(tf.transpose(x, order), tf.where(steps < ends, ends - 1 - steps, steps), batch_dims=1)
    return tf.transpose(turned, [order.index(axis) for axis in range(rank(x))])


def _one_hot(node: Node, ids: tf.Tensor, depth: tf.Tensor, on: tf.Tensor, off: tf.Tensor) -> tf.Tensor:
    axis = node.attrs["axis"] % (rank(ids) + 1)
    classes = tf.reshape(tf.range(depth), [-1, *[1] * (rank(ids) - axis)])
    is_hot = tf.equal(tf.expand_dims(tf.cast(ids, tf.int32), axis), classes)
    is_plain = (tf.get_static_value(on), tf.get_static_value(off)) == (1, 0)
    return tf.cast(is_hot, on.dtype) if is_plain else tf.where(is_hot, on, off)


def _bucketize(node: Node, x: tf.Tensor) -> tf.Tensor:
    if not node.attrs["boundaries"]:
        return tf.zeros_like(x, tf.int32)
    values = tf.reshape(tf.cast(x, tf.float32), [1, -1])
    return reshaped(tf.raw_ops.UpperBound(sorted_inputs=[node.attrs["boundaries"]], values=values), sizes(x))


def _update_slice(_: Node, x: tf.Tensor, update: tf.Tensor, starts: tf.Tensor) -> tf.Tensor:
    spare = tf.convert_to_tensor(sizes(x)) - sizes(update)
    before = tf.clip_by_value(tf.cast(starts, tf.int32), 0, spare)
    margins = tf.stack([before, spare - before], 1)
    return tf.where(tf.pad(tf.ones_like(update, tf.int32), margins) > 0, tf.pad(update, margins), x)


def _inverse_permutation(_: Node, order: tf.Tensor) -> tf.Tensor:
    return tf.scatter_nd(order[:, None], tf.range(tf.size(order, order.dtype)), tf.shape(order, order.dtype))


FORMULAS: dict[str, Callable[..., tf.Tensor]] = {
    "Bucketize": _bucketize,
    "Gather": lambda _, x, ids: tf.gather(x, ids),
    "GatherNd": _gather_nd,
    "InvertPermutation": _inverse_permutation,
    "OneHot": _one_hot,
    "ReverseSequence": _reverse_sequence,
    "Roll": _roll,
    "XlaDynamicUpdateSlice": _update_slice,
}


@rewrite(Op(FORMULAS, ...))
def lower_indexing(found: Match) -> list[Value]:
    return emit_for(found.node, lambda *inputs: FORMULAS[found.node.op](found.node, *inputs))
