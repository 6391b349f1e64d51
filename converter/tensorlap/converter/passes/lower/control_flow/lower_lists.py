"""TensorList ops → ops on one tensor. TF.js's own lists read tensors that it has already freed.

    list[i]        → Gather(list, i)
    list[i] = item → Select(0, 1, … = i, item, list)

Select keeps the list's shape from step to step, so a GPU compiles one shader for the loop rather than one a step.
A new list has size 1 where its items' size is free, and the first write broadcasts it.
Shaders read i + 0, which leaves the counter itself on the CPU.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, emit_for, larger, product, rank, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def _zeros(node: Node, length: Size) -> tf.Tensor:
    [dense] = node.types
    item = [1 if size is None else size for size in (dense.shape or ())[1:]]
    return tf.fill([length, *item], tf.zeros([], dense.dtype))


def _get(_: Node, items: tf.Tensor, index: tf.Tensor, _shape: tf.Tensor) -> tf.Tensor:
    return tf.gather(items, index + 0)


def _set(node: Node, items: tf.Tensor, index: tf.Tensor, item: tf.Tensor) -> tf.Tensor:
    length, rest = sizes(items)[0], rank(items) - 1
    if node.attrs.get("resize_if_index_out_of_bounds"):
        items = tf.pad(items, [[0, larger(index + 1 - length, 0)], *[[0, 0]] * rest])
        length = sizes(items)[0]
    elif isinstance(length, int) and length == 1:
        return tf.expand_dims(item, 0)
    is_here = reshaped(tf.equal(tf.range(length), index + 0), [length, *[1] * rest])
    return tf.where(is_here, tf.expand_dims(item, 0), items)


def _push(_: Node, items: tf.Tensor, item: tf.Tensor) -> tf.Tensor:
    return tf.concat([tf.reshape(items, [sizes(items)[0], *sizes(item)]), tf.expand_dims(item, 0)], 0)


def _concat(_: Node, items: tf.Tensor, *_shapes: tf.Tensor) -> list[tf.Tensor]:
    length, rows, *rest = sizes(items)
    return [reshaped(items, [product([length, rows]), *rest]), tf.fill([length], tf.cast(rows, tf.int64))]


FORMULAS: dict[str, Callable[..., Any]] = {
    "EmptyTensorList": lambda node, *_: _zeros(node, 0),
    "TensorListConcatV2": _concat,
    "TensorListFromTensor": lambda _, tensor, _shape: tensor,
    "TensorListGather": lambda _, items, indices, _shape: tf.gather(items, indices),
    "TensorListGetItem": _get,
    "TensorListLength": lambda _, items: sizes(items)[0],
    "TensorListPushBack": _push,
    "TensorListReserve": lambda node, _shape, length: _zeros(node, length),
    "TensorListSetItem": _set,
    "TensorListStack": lambda _, items, _shape: items,
}


def _is_typed(node: Node) -> bool:
    return all(value.type.dtype != tf.variant for value in [*node.inputs, *node.outputs])


@rewrite(Op(FORMULAS, ..., where=_is_typed))
def lower_lists(found: Match) -> list[Value]:
    return emit_for(found.node, lambda *inputs: FORMULAS[found.node.op](found.node, *inputs))
