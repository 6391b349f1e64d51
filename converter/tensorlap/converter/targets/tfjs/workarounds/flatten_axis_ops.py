"""op(x, axis) of rank over 4 → Reshape(op(x as [before, axis, after], 1)), one axis or run of axes at a time."""

import itertools
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.formulas import (
    along,
    elements,
    emit_for,
    known,
    known_axes,
    product,
    rank,
    reshaped,
    same_op,
    sizes,
)
from tensorlap.converter.graph.kernels import REDUCTIONS, is_too_deep
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def _reduce(node: Node, x: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
    axes, shape = known_axes(x, given), sizes(x)
    runs = [list(run) for reduced, run in itertools.groupby(range(len(shape)), axes.__contains__) if reduced]
    for run in reversed(runs):
        x = along(x, run[0], lambda x: same_op(node, x, 1, keep_dims=False), span=len(run))
    return (
        reshaped(x, [1 if axis in axes else size for axis, size in enumerate(shape)]) if node.attrs["keep_dims"] else x
    )


def _on_one_axis(node: Node, x: tf.Tensor, axis: tf.Tensor) -> tf.Tensor:
    return along(x, known(axis, "axis"), lambda x: same_op(node, x, 1))


def _on_last_axis(node: Node, x: tf.Tensor, *rest: tf.Tensor) -> list[tf.Tensor]:
    *batch, length = sizes(x)
    results = tf.nest.flatten(same_op(node, reshaped(x, [product(batch), length]), *rest))
    return [reshaped(result, [*batch, sizes(result)[1]]) for result in results]


def _reverse(_: Node, x: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
    for axis in known_axes(x, given):
        x = along(x, axis, lambda x: tf.reverse(x, [1]))
    return x


def _joined(parts: list[tf.Tensor], axis: int) -> tf.Tensor:
    def joined(first: tf.Tensor) -> tf.Tensor:
        before, _, after = sizes(first)
        return tf.concat([first, *(reshaped(part, [before, sizes(part)[axis], after]) for part in parts[1:])], 1)

    return along(parts[0], axis, joined)


def _split(x: tf.Tensor, axis: int, cuts: Any) -> list[tf.Tensor]:
    shape = sizes(x)
    before, after = shape[: axis % len(shape)], shape[axis % len(shape) + 1 :]
    parts = tf.split(reshaped(x, [product(before), shape[axis], product(after)]), cuts, 1)
    return [reshaped(part, [*before, sizes(part)[1], *after]) for part in parts]


def _unpack(node: Node, x: tf.Tensor) -> list[tf.Tensor]:
    return [tf.squeeze(part, node.attrs["axis"]) for part in _split(x, node.attrs["axis"], node.attrs["num"])]


def _gather(_: Node, x: tf.Tensor, ids: tf.Tensor, given: tf.Tensor) -> tf.Tensor:
    [axis], shape = known_axes(x, given), sizes(x)
    result = along(x, axis, lambda x: tf.gather(x, reshaped(ids, [product(sizes(ids))]), axis=1))
    return reshaped(result, [*shape[:axis], *sizes(ids), *shape[axis + 1 :]])


def _each_axis(x: tf.Tensor, settings: list[list[Any]], idle: list[int], operation: Callable[..., Any]) -> tf.Tensor:
    """Applies `operation(*setting, x of rank 3)` on each axis whose setting is not the idle one."""
    for axis, setting in enumerate(settings):
        if not all(isinstance(value, int) for value in setting) or setting != idle:
            x = along(x, axis, partial(operation, *setting))
    return x


def _pad(node: Node, x: tf.Tensor, paddings: tf.Tensor, *filler: tf.Tensor) -> tf.Tensor:
    pads = elements(paddings)
    pairs = [pads[2 * axis : 2 * axis + 2] for axis in range(rank(x))]
    return _each_axis(x, pairs, [0, 0], lambda a, b, x: same_op(node, x, [[0, 0], [a, b], [0, 0]], *filler))


def _slice(_: Node, x: tf.Tensor, starts: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    spans = [
        [start, -1 if isinstance(length, int) and length == size else length]
        for start, length, size in zip(elements(starts), elements(lengths), x.shape, strict=True)
    ]
    return _each_axis(x, spans, [0, -1], lambda start, length, x: tf.slice(x, [0, start, 0], [-1, length, -1]))


def _tile(_: Node, x: tf.Tensor, repeats: tf.Tensor) -> tf.Tensor:
    return _each_axis(x, [[count] for count in elements(repeats)], [1], lambda count, x: tf.tile(x, [1, count, 1]))


def _broadcast(_: Node, x: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    def stretched(size: Any, x: tf.Tensor) -> tf.Tensor:
        before, _, after = sizes(x)
        return tf.broadcast_to(x, [before, size, after])

    wanted = elements(shape)
    x = reshaped(x, [1] * (len(wanted) - rank(x)) + sizes(x))
    # A fixed size other than 1 must be the wanted one already.
    settings = [[size if own in (None, 1) else 1] for size, own in zip(wanted, x.shape, strict=True)]
    return _each_axis(x, settings, [1], stretched)


def _fill(_: Node, shape: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
    return reshaped(tf.fill([product(elements(shape))], value), elements(shape))


def _strided_slice(node: Node, x: tf.Tensor, *bounds: tf.Tensor) -> tf.Tensor:
    starts, stops, steps = map(elements, bounds)

    def has(mask: str, position: int) -> bool:
        return bool(node.attrs[f"{mask}_mask"] >> position & 1)

    named = sum(not (has("ellipsis", position) or has("new_axis", position)) for position in range(len(starts)))
    axis, skipped = 0, rank(x) - named
    for position, (start, stop, step) in enumerate(zip(starts, stops, steps, strict=True)):
        if has("ellipsis", position):
            axis += skipped
        elif has("new_axis", position):
            x, axis = tf.expand_dims(x, axis), axis + 1
        elif has("shrink_axis", position):
            x = along(x, axis, itemgetter((slice(None), start)))
        else:
            span = slice(None if has("begin", position) else start, None if has("end", position) else stop, step)
            if not (span.start is None and span.stop is None and isinstance(step, int) and step == 1):
                x = along(x, axis, itemgetter((slice(None), span)))
            axis += 1
    return x


FORMULAS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(REDUCTIONS, _reduce),
    **dict.fromkeys(("ArgMax", "ArgMin", "Cumprod", "Cumsum"), _on_one_axis),
    **dict.fromkeys(("LogSoftmax", "Softmax", "TopKV2"), _on_last_axis),
    **dict.fromkeys(("MirrorPad", "Pad", "PadV2"), _pad),
    "BroadcastTo": _broadcast,
    "ConcatV2": lambda _, *inputs: _joined(list(inputs[:-1]), known(inputs[-1], "axis")),
    "Fill": _fill,
    "GatherV2": _gather,
    "Pack": lambda node, *parts: _joined([tf.expand_dims(x, node.attrs["axis"]) for x in parts], node.attrs["axis"]),
    "ReverseV2": _reverse,
    "Slice": _slice,
    "Split": lambda node, *inputs: _split(inputs[1], known(inputs[0], "axis"), node.attrs["num_split"]),
    "SplitV": lambda _, *inputs: _split(inputs[0], known(inputs[2], "axis"), inputs[1]),
    "StridedSlice": _strided_slice,
    "Tile": _tile,
    "Unpack": _unpack,
}


@rewrite(Op(FORMULAS, ..., where=is_too_deep))
def flatten_axis_ops(found: Match) -> list[Value]:
    return emit_for(found.node, lambda *inputs: FORMULAS[found.node.op](found.node, *inputs))
