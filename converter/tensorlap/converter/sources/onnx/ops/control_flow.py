"""Branches and loops, and sequences of a fixed length, which never become tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, rank, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.operands import (
    Ops,
    Setting,
    from_sizes,
    is_constant,
    is_from_sizes,
    is_measured,
    made_by,
    moved,
    number,
    scalar,
    sizes_in,
)

Body = Callable[..., list[tf.Tensor]]


def _if(condition: tf.Tensor, *, then_branch: Body, else_branch: Body) -> list[tf.Tensor]:
    if is_constant(condition):
        return then_branch() if number(condition, "condition") else else_branch()
    results = list(tf.nest.flatten(tf.cond(scalar(condition), then_branch, else_branch)))
    if any(x.shape.rank is None for x in results) and _is_one(condition):
        return _squeezed(scalar(condition), then_branch())
    return results


def _is_one(condition: tf.Tensor) -> bool:
    """Whether it says that some tensor's size is 1."""
    while made_by(condition, "Reshape") or made_by(condition, "Identity"):
        condition = condition.op.inputs[0]
    if not made_by(condition, "Equal") or not is_from_sizes(size := condition.op.inputs[0]):
        return False
    return is_measured(sizes_in(size)[0]) and np.array_equal(np.ravel(tf.get_static_value(condition.op.inputs[1])), [1])


def _squeezed(holds: tf.Tensor, results: list[tf.Tensor]) -> list[tf.Tensor]:
    """PyTorch's `squeeze` of a free size keeps the axis unless that is 1, and no graph can have both ranks.

    It is taken to be 1, as its author meant. Any other size fails here, as an index that is out of range.
    """
    return [x * tf.gather(tf.ones(1, x.dtype), tf.cast(~holds, tf.int32)) for x in results]


def _repeat(goes_on: Callable[..., tf.Tensor], step: Body, start: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Both take the count of steps done, and the state. What `step` gives beyond the next state is stacked."""
    if not all(map(tf.is_tensor, start)):
        raise Decline("it carries a sequence")
    count = len(start)
    # Steps that are never run tell which sizes stay fixed.
    shapes, before = [x.shape for x in start], None
    while before != (before := list(map(str, shapes))):
        stand_ins = map(tf.compat.v1.placeholder, [x.dtype for x in start], shapes)
        probe = step(tf.compat.v1.placeholder(tf.int32, []), *stand_ins)
        shapes = [shape.most_specific_compatible_shape(x.shape) for shape, x in zip(shapes, probe, strict=False)]
    # Each stack starts with a spare row, since browsers dislike empty ones. The first step tells its free sizes.
    is_fixed = all(item.shape.is_fully_defined() for item in probe[count:])
    items = (probe if is_fixed else step(tf.identity(0), *start))[count:]
    stacks = [tf.zeros([1, *sizes(item)], item.dtype) for item in items]

    def body(done: tf.Tensor, *values: tf.Tensor) -> list[tf.Tensor]:
        results = step(done, *values[:count])
        grown = [tf.concat([stack, item[None]], 0) for stack, item in zip(values[count:], results[count:], strict=True)]
        return [done + 1, *results[:count], *grown]

    shapes = [tf.TensorShape([]), *shapes, *(tf.TensorShape([None, *item.shape]) for item in probe[count:])]
    _, *ends = tf.while_loop(lambda *values: goes_on(*values[: count + 1]), body, [0, *start, *stacks], shapes)
    return [*ends[:count], *(stack[1:] for stack in ends[count:])]


def _loop(most: Setting = None, condition: Setting = None, *start: tf.Tensor, body: Body) -> list[tf.Tensor]:
    [limit] = [tf.int32.max] if most is None else sizes_in(most)
    limit = min(limit, tf.int32.max) if isinstance(limit, int) else limit

    def step(done: tf.Tensor, is_wanted: tf.Tensor, *state: tf.Tensor) -> list[tf.Tensor]:
        still, *results = body(from_sizes(done), is_wanted, *state)
        return [is_wanted if condition is None else scalar(still), *results]

    first = tf.constant(True) if condition is None else scalar(condition)
    return _repeat(lambda done, is_wanted, *_: (done < limit) & is_wanted, step, [first, *start])[1:]


def _scan(
    *inputs: tf.Tensor,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> list[tf.Tensor]:
    def turned(x: tf.Tensor, directions: Sequence[int], at: int) -> tf.Tensor:
        return tf.reverse(x, [0]) if directions and directions[at] else x

    start, scanned = inputs[:-num_scan_inputs], inputs[-num_scan_inputs:]
    rows = [
        turned(moved(x, scan_input_axes[at] if scan_input_axes else 0, 0), scan_input_directions, at)
        for at, x in enumerate(scanned)
    ]
    count = sizes(rows[0])[0]
    ends = _repeat(
        lambda done, *_: done < count, lambda done, *state: body(*state, *(tf.gather(x, done) for x in rows)), start
    )
    for at, stack in enumerate(ends[len(start) :]):
        stack.set_shape([rows[0].shape[0], *[None] * (rank(stack) - 1)])
        ends[len(start) + at] = moved(
            turned(stack, scan_output_directions, at), 0, scan_output_axes[at] if scan_output_axes else 0
        )
    return ends


class Items(tuple[tf.Tensor, ...]):
    """A sequence, as opposed to a list of an op's outputs."""


def _split_to_sequence(x: tf.Tensor, split: Setting = None, *, axis: int, keepdims: int) -> Items:
    if split is None and not keepdims:
        return Items(tf.unstack(x, fixed(sizes(x)[axis]), axis))
    if split is not None and rank(split):
        return Items(tf.split(x, sizes_in(split), axis))
    length, each = fixed(sizes(x)[axis]), 1 if split is None else number(split, "split")
    return Items(tf.split(x, [min(each, length - start) for start in range(0, length, each)], axis))


def _insert(items: Items, x: tf.Tensor, position: Setting = None) -> Items:
    at = len(items) if position is None else number(position, "position")
    return Items([*items[:at], x, *items[at:]])


def _has_element(x: Any = None) -> tf.Tensor:
    return tf.constant(x is not None)


OPS: Ops = {
    "ConcatFromSequence": lambda items, *, axis, new_axis: (tf.stack if new_axis else tf.concat)(list(items), axis),
    "If": _if,
    "Loop": _loop,
    "Optional": lambda x=None, *, type=None: [x],
    "OptionalGetElement": lambda x: x,
    "OptionalHasElement": _has_element,
    "Scan": _scan,
    "SequenceAt": lambda items, position: items[number(position, "position")],
    "SequenceConstruct": lambda *items: Items(items),
    "SequenceEmpty": lambda *, dtype=None: Items(),
    "SequenceInsert": _insert,
    "SequenceLength": lambda items: from_sizes(len(items)),
    "SplitToSequence": _split_to_sequence,
}
