"""op(ChannelsFirst(x), …) → ChannelsFirst(op(x, … with its channels last))

A channels-first model arrives with a transpose before and after each convolution. The one after moves down through
the ops that follow, until it meets the next convolution's and the two cancel.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit, known, known_axes, rank, reshaped, same_op, sizes
from tensorlap.converter.graph.kernels import ELEMENTWISE, REDUCTIONS
from tensorlap.converter.graph.nodes import INPUT, Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

# BiasAdd names an axis of its own.
POINTWISE = {*ELEMENTWISE, "AddN", "ClipByValue", "DivNoNan", "Softsign"} - {"BiasAdd"}
# By op: the positions of its operands, where the other inputs are constant settings.
OPERANDS = {
    **dict.fromkeys(POINTWISE, slice(None)),
    **dict.fromkeys([*REDUCTIONS, "ArgMax", "ArgMin", "MirrorPad", "Pad", "PadV2", "SplitV"], slice(1)),
    **dict.fromkeys(["GatherV2", "Reshape", "StridedSlice", "Transpose"], slice(1)),
    "ConcatV2": slice(-1),
    "Split": slice(1, 2),
}
SLIDES = ("Conv", "Depthwise", "AvgPool", "MaxPool", "Resize")
MASKS = ("begin_mask", "end_mask")


def _first(depth: int) -> list[int]:
    """The order that brings the channels from the end to the front."""
    return [0, depth - 1, *range(1, depth - 1)]


def _channels_last(value: Value) -> Value | None:
    node, depth = value.node, value.type.rank or 0
    if node.op != "Transpose" or depth < 3 or not node.inputs[1].is_constant:
        return None
    return node.inputs[0] if node.inputs[1].array.tolist() == _first(depth) else None


def _follows_a_window(x: Value) -> bool:
    """With three axes, the same transpose turns any matrix."""
    while not x.node.op.startswith(SLIDES):
        is_passed = x.node.op in {*OPERANDS, "Squeeze"} - {"Transpose"}
        if not is_passed or not (varying := [each for each in x.node.inputs if not each.is_constant]):
            return False
        x = varying[0]
    return True


def _turns_freely(x: Value, depth: int) -> bool:
    shape = x.type.shape
    if shape is None or len(shape) > depth:
        return False
    return depth > 3 or x.is_constant or x.node.op == INPUT or 1 in (1, 1, 1, *shape)[-2:]


@rewrite(Op(OPERANDS, ...), once=True)
def sink_transposes(found: Match) -> list[Value] | None:
    node = found.node
    positions = range(len(node.inputs))[OPERANDS[node.op]]
    turned = {at: x for at in positions if (x := _channels_last(node.inputs[at]))}
    depths = {x.type.rank or 0 for x in turned.values()}
    if len(depths) != 1 or ((depth := depths.pop()) == 3 and not any(map(_follows_a_window, turned.values()))):
        return None
    if not all(at in turned or _turns_freely(node.inputs[at], depth) for at in positions):
        return None
    settings = [x for at, x in enumerate(node.inputs) if at not in positions]
    if (formula := _formula(node, settings, depth)) is None:
        return None

    def on_channels_last(*inputs: tf.Tensor) -> Any:
        operands = [inputs[at] if at in turned else _turned(inputs[at], depth) for at in positions]
        return formula(operands, [x for at, x in enumerate(inputs) if at not in positions])

    scope = node.name.rpartition("/")[0] or node.name
    return emit(scope, on_channels_last, *(turned.get(at, x) for at, x in enumerate(node.inputs)))


def _turned(x: tf.Tensor, depth: int) -> tf.Tensor:
    if rank(x) == 0:
        return x
    x = tf.transpose(reshaped(x, [*[1] * (depth - rank(x)), *sizes(x)]), np.argsort(_first(depth)))
    return tf.reshape(x, [-1]) if x.shape[:-1].num_elements() == 1 else x


def _ordered(x: tf.Tensor, order: list[int]) -> tf.Tensor:
    return x if order == sorted(order) else tf.transpose(x, np.argsort(np.argsort(order)))


def _formula(node: Node, settings: list[Value], depth: int) -> Callable[[list[tf.Tensor], list[tf.Tensor]], Any] | None:
    """From the operands with their channels last, and the settings as they were."""
    op, first = node.op, _first(depth)
    last = np.argsort(first).tolist()

    def back(results: Any) -> list[tf.Tensor]:
        return [tf.transpose(each, first) for each in tf.nest.flatten(results)]

    def axis(given: tf.Tensor) -> int:
        return first[int(np.ravel(known(given, "axis")).item())]

    def reduced(xs: list[tf.Tensor], given: list[tf.Tensor]) -> tf.Tensor:
        axes = sorted(first[each] for each in known_axes(xs[0], given[0]))
        kept = [each for each in first if node.attrs.get("keep_dims") or each not in axes]
        return _ordered(same_op(node, xs[0], axes[0] if op.startswith("Arg") else np.array(axes, np.int32)), kept)

    def sliced(xs: list[tf.Tensor], given: list[tf.Tensor]) -> Any:
        masks = {key: sum((node.attrs[key] >> old & 1) << new for new, old in enumerate(last)) for key in MASKS}
        return back(same_op(node, xs[0], *(tf.gather(each, last) for each in given), **masks))

    def regrouped(xs: list[tf.Tensor], _: list[tf.Tensor]) -> tf.Tensor:
        channels, *lengths = (node.types[0].shape or ())[1:]
        return tf.transpose(reshaped(xs[0], [sizes(xs[0])[0], *lengths, channels]), _first(len(lengths) + 2))

    if op in POINTWISE:
        return lambda xs, _: back(same_op(node, *xs))
    if op == "Reshape":  # of the spatial axes alone
        old, new = node.inputs[0].type.shape or (), node.types[0].shape or ()
        is_fixed = len(new) > 2 and None not in (*old[1:], *new[1:])
        return regrouped if is_fixed and old[1] == new[1] and np.prod(old[2:]) == np.prod(new[2:]) else None  # type: ignore[arg-type]
    if op == "StridedSlice":
        is_plain = not any(node.attrs[key] for key in ("ellipsis_mask", "new_axis_mask", "shrink_axis_mask"))
        return sliced if is_plain and settings[0].type.shape == (depth,) else None
    if op in ("MirrorPad", "Pad", "PadV2"):
        return lambda xs, given: back(same_op(node, xs[0], tf.gather(given[0], last), *given[1:]))
    if not settings[-1].is_constant:
        return None
    match op:
        case "Transpose":
            return lambda xs, given: _ordered(xs[0], [first[each] for each in known(given[0], "order")])
        case "ConcatV2":
            return lambda xs, given: back(
                tf.concat([x if rank(x) > 1 else x[(None,) * (depth - 1)] for x in xs], axis(given[0]))
            )
        case "Split":
            return lambda xs, given: back(same_op(node, axis(given[0]), xs[0]))
        case "SplitV":
            return lambda xs, given: back(same_op(node, xs[0], given[0], axis(given[1])))
        case "GatherV2" if settings[0].type.rank == 1 and not node.attrs["batch_dims"]:
            return lambda xs, given: back(tf.gather(xs[0], given[0], axis=axis(given[1])))
    return None if op == "GatherV2" else reduced
