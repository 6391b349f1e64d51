"""x[a:b] where a may lie past b → x[a:a] when it does. TensorFlow gives nothing then, and TF.js throws."""

from collections.abc import Iterator

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, elements, emit_for, same_op, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def sliced_axes(node: Node) -> Iterator[tuple[int, int]]:
    """For each a:b of a StridedSlice, its position among the bounds, and its axis."""
    count, depth = (node.inputs[1].type.shape or [0])[0] or 0, node.inputs[0].type.rank or 0
    axis = 0
    for position in range(count):
        if _has(node, "ellipsis", position):
            axis = depth - sum(not _has(node, "new_axis", later) for later in range(position + 1, count))
        elif not _has(node, "new_axis", position):
            if not _has(node, "shrink_axis", position):
                yield position, axis
            axis += 1


def _has(node: Node, mask: str, position: int) -> bool:
    return bool(node.attrs[f"{mask}_mask"] >> position & 1)


def _may_cross(node: Node) -> list[tuple[int, int]]:
    x, begin, end, steps = node.inputs
    if x.type.shape is None or not steps.is_constant:
        return []

    def may_cross(position: int, size: int | None) -> bool:
        if _has(node, "begin", position) or _has(node, "end", position) or steps.array[position] != 1:
            return False
        if not (begin.is_constant and end.is_constant):
            return not (begin.is_constant and begin.array[position] == 0)
        a, b = int(begin.array[position]), int(end.array[position])
        if size is None:
            return a != 0 and (a > b or (a < 0) != (b < 0))
        start, stop, _ = slice(a, b).indices(size)
        return start > stop

    return [(position, axis) for position, axis in sliced_axes(node) if may_cross(position, x.type.shape[axis])]


def _from_front(bound: Size, size: Size) -> Size:
    """With no Select, since TF.js does these ops on the CPU."""
    return bound + size * (int(bound < 0) if isinstance(bound, int) else tf.cast(bound < 0, tf.int32))


@rewrite(Op("StridedSlice", ..., where=lambda node: bool(_may_cross(node))), once=True)
def uncross_slices(found: Match) -> list[Value]:
    def formula(x: tf.Tensor, begin: tf.Tensor, end: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
        starts, stops = elements(begin), elements(end)
        for position, axis in _may_cross(found.node):
            start, stop, size = starts[position], stops[position], sizes(x)[axis]
            is_crossed = tf.cast(tf.less(_from_front(stop, size), _from_front(start, size)), tf.int32)
            stops[position] = stop * (1 - is_crossed) + start * is_crossed
        return same_op(found.node, x, begin, tf.cast(tf.stack(stops), end.dtype), steps)

    return emit_for(found.node, formula)
