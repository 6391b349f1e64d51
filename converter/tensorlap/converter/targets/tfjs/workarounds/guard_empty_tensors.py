"""op(x) where x may have no elements → the op on x padded to one along each free axis, cut back to its true size

Given an empty tensor, many of TF.js's kernels throw, and its reductions give stray memory. The padding is a value that
changes no result. Only the tensors that can be empty though the model's inputs are not pay for this: those after a
selection, such as Where or suppression, a size that is computed from values, or a slice of a free axis.
"""

import math
from collections.abc import Callable, Sequence
from enum import Flag, auto
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, emit_for, known, known_axes, rank, same_op, sizes
from tensorlap.converter.graph.kernels import REDUCTIONS
from tensorlap.converter.graph.nodes import WHILE, Graph, Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.ranges import range_of
from tensorlap.converter.graph.rewrite import Rewrite
from tensorlap.converter.report import PassLog
from tensorlap.converter.targets.tfjs.obstacles import PARAMETERS
from tensorlap.converter.targets.tfjs.workarounds.uncross_slices import sliced_axes

SLICES = {"Slice", "Split", "SplitV", "StridedSlice", "Unpack"}
SELECTS = ("Where", "NonMaxSuppression")
ON_IMAGES = {
    "AvgPool", "Conv2D", "Conv3D", "DepthwiseConv2dNative", "LRN", "MaxPool", "ResizeBilinear", "ResizeNearestNeighbor",
}  # fmt: skip


def _filled(x: tf.Tensor, value: float = 0, axes: Sequence[int] | None = None) -> tf.Tensor:
    margins = [
        [0, tf.maximum(1 - size, 0) if axes is None or axis in axes else 0] if x.shape[axis] in (None, 0) else [0, 0]
        for axis, size in enumerate(sizes(x))
    ]
    if all(isinstance(after, int) for _, after in margins):
        return x
    return tf.pad(x, margins, constant_values=tf.cast(value, x.dtype)) if value else tf.pad(x, margins)


def _cut(x: tf.Tensor, shape: Sequence[Size]) -> tf.Tensor:
    is_whole = all(isinstance(size, int) and size for size in shape)
    return x if is_whole else tf.slice(x, [0] * len(shape), list(shape))


def _reduction(node: Node, x: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
    axes, keeps = known_axes(x, given), node.attrs.get("keep_dims")
    low, high = (-(2**31), 2**31 - 1) if x.dtype.is_integer else (-math.inf, math.inf)
    neutral = {"All": 1, "Max": low, "Mean": math.nan, "Min": high, "Prod": 1}.get(node.op, 0)
    shape = [1 if axis in axes else size for axis, size in enumerate(sizes(x)) if keeps or axis not in axes]
    return _cut(same_op(node, _filled(x, neutral), given), shape)


def _same_shape(node: Node, x: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
    return _cut(same_op(node, _filled(x), *rest), sizes(x))


def _transpose(node: Node, x: tf.Tensor, order: tf.Tensor) -> tf.Tensor:
    return _cut(same_op(node, _filled(x), order), [sizes(x)[axis] for axis in known(order, "order")])


def _top_k(node: Node, x: tf.Tensor, k: tf.Tensor) -> list[tf.Tensor]:
    return [_cut(each, [*sizes(x)[:-1], k]) for each in same_op(node, _filled(x), tf.maximum(k, 1))]


def _product(node: Node, a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    is_turned = [
        node.attrs.get(key) or node.attrs.get(other)
        for key, other in (("transpose_a", "adj_x"), ("transpose_b", "adj_y"))
    ]
    batch = [tf.broadcast_dynamic_shape(tf.shape(a)[:-2], tf.shape(b)[:-2])[0]] if max(rank(a), rank(b)) > 2 else []
    shape = [*batch, sizes(a)[-1 if is_turned[0] else -2], sizes(b)[-2 if is_turned[1] else -1]]
    return _cut(same_op(node, _filled(a), _filled(b)), shape)


def _gather(node: Node, x: tf.Tensor, indices: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
    [axis], shape = known_axes(x, given), sizes(x)
    return _cut(
        same_op(node, _filled(x), _filled(indices), given), [*shape[:axis], *sizes(indices), *shape[axis + 1 :]]
    )


def _scatter(node: Node, indices: tf.Tensor, updates: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    return tf.slice(
        same_op(node, _filled(indices), _filled(updates), tf.maximum(shape, 1)), tf.zeros_like(shape), shape
    )


def _search(node: Node, bounds: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    found = same_op(node, _filled(bounds), _filled(values))
    return _cut(tf.minimum(found, tf.cast(sizes(bounds)[1], found.dtype)), sizes(values))


def _on_images(node: Node, x: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
    result = same_op(node, _filled(x, axes=[0]), *rest)
    return _cut(result, [sizes(x)[0], *sizes(result)[1:]])


def _mirror(node: Node, x: tf.Tensor, margins: tf.Tensor) -> tf.Tensor:
    shape = [size + sum(own) for size, own in zip(sizes(x), known(margins, "padding"), strict=True)]
    return _cut(same_op(node, _filled(x), margins), shape)


def _broadcast(node: Node, x: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    return tf.slice(same_op(node, _filled(x), tf.maximum(shape, 1)), tf.zeros_like(shape), shape)


def _reshape(_: Node, x: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
    """TF.js cannot work out a -1 beside a 0. TensorFlow leaves the zeros of both shapes out of the sum."""
    target = tf.cast(given, tf.int32)
    has_zero = 1 - tf.reduce_prod(tf.cast(tf.not_equal(target, 0), tf.int32))
    missing = tf.reduce_prod(tf.maximum(tf.shape(x), has_zero)) // tf.reduce_prod(tf.maximum(target, 1))
    return tf.reshape(x, target + tf.cast(target < 0, tf.int32) * (missing + 1))


def _slice(node: Node, *inputs: tf.Tensor) -> Any:
    """WebGPU leaves an empty slice in a plain list, and cannot slice that again. Arithmetic gives it a typed array."""
    at = int(node.op == "Split")
    x = inputs[at]
    return same_op(node, *inputs[:at], x | x if x.dtype == tf.bool else x + 0, *inputs[at + 1 :])


FORMULAS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys((*REDUCTIONS, "ArgMax", "ArgMin"), _reduction),
    **dict.fromkeys(("Cumprod", "Cumsum", "LogSoftmax", "Softmax"), _same_shape),
    **dict.fromkeys(("BatchMatMulV2", "MatMul"), _product),
    **dict.fromkeys(("LowerBound", "UpperBound"), _search),
    **dict.fromkeys(ON_IMAGES, _on_images),
    **dict.fromkeys(SLICES, _slice),
    "BroadcastTo": _broadcast,
    "GatherV2": _gather,
    "MirrorPad": _mirror,
    "Reshape": _reshape,
    "ScatterNd": _scatter,
    "TopKV2": _top_k,
    "Transpose": _transpose,
}


def guard_empty_tensors(graph: Graph) -> PassLog:
    exposed: set[Node] = set()
    _trace(graph, [_Trait.FROM_VALUES] * len(graph.inputs), exposed)

    def guard_empty_tensors(found: Match) -> list[Value]:
        return emit_for(found.node, lambda *inputs: FORMULAS[found.node.op](found.node, *inputs))

    def needs_it(node: Node) -> bool:
        if node not in exposed:
            return False
        if node.op == "Reshape":
            target = node.inputs[1]
            return range_of(target).low < 0 and not (target.is_constant and target.array.all())
        return all(value.type.dtype != tf.string for value in node.inputs)

    return Rewrite(Op(FORMULAS, ..., where=needs_it), guard_empty_tensors, once=True)(graph)


class _Trait(Flag):
    MAY_BE_EMPTY = auto()
    FROM_VALUES = auto()  # as opposed to constants and the sizes of inputs


def _trace(graph: Graph, arguments: Sequence[_Trait], exposed: set[Node]) -> list[_Trait]:
    """The traits of its results. Adds the nodes that may read or give an empty tensor to `exposed`."""
    traits = dict(zip(graph.parameters, arguments, strict=True))
    for node in graph.nodes():
        if node.outputs[0] in traits:
            continue
        inputs = [traits[value] for value in node.inputs]
        found = _through_bodies(node, inputs, exposed) if node.bodies else [_trait(node, inputs)] * len(node.types)
        for value, trait in zip(node.outputs, found, strict=True):
            own = value.type
            traits[value] = trait & ~_Trait.MAY_BE_EMPTY if own.is_static else trait
            traits[value] |= _Trait.MAY_BE_EMPTY if 0 in (own.shape or ()) else _Trait(0)
        at_risk = node.inputs if node.op in SLICES else [*node.inputs, *node.outputs]
        if any(_Trait.MAY_BE_EMPTY in traits[value] for value in at_risk):
            exposed.add(node)
    return [traits[value] for value in graph.results]


def _through_bodies(node: Node, inputs: list[_Trait], exposed: set[Node]) -> list[_Trait]:
    if node.op != WHILE:
        first, second = (_trace(body, inputs[1:], exposed) for body in node.bodies.values())
        return [a | b | _Trait.FROM_VALUES for a, b in zip(first, second, strict=True)]
    while inputs != (
        after := [a | b for a, b in zip(inputs, _trace(node.bodies["body"], inputs, exposed), strict=True)]
    ):
        inputs = after
    _trace(node.bodies["cond"], inputs, exposed)
    return inputs


def _trait(node: Node, inputs: list[_Trait]) -> _Trait:
    trait = _Trait(0)
    for each in inputs:
        trait |= each
    if node.op in ("Rank", "Shape", "Size"):
        return _Trait.FROM_VALUES if _Trait.MAY_BE_EMPTY in trait else _Trait(0)
    is_sized_by_values = any(_Trait.FROM_VALUES in inputs[position] for position in PARAMETERS.get(node.op, ()))
    return trait | _Trait.MAY_BE_EMPTY if node.op.startswith(SELECTS) or is_sized_by_values or _shrinks(node) else trait


def _shrinks(node: Node) -> bool:
    """Whether it slices a free axis from past its start, or to short of its end."""
    if node.op not in ("Slice", "StridedSlice") or (shape := node.inputs[0].type.shape) is None:
        return False
    begin, end = node.inputs[1:3]
    if node.op == "Slice":
        return any(size is None and (not begin.is_constant or begin.array[axis]) for axis, size in enumerate(shape))
    return any(
        shape[axis] is None
        and (
            (not node.attrs["begin_mask"] >> position & 1 and (not begin.is_constant or begin.array[position] > 0))
            or (not node.attrs["end_mask"] >> position & 1 and end.is_constant and end.array[position] <= 0)
        )
        for position, axis in sliced_axes(node)
    )
