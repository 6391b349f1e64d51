"""Transpose of rank over 4 → Transposes of rank 4 at most

Axes of size 1 drop out, and axes that stay neighbours merge. If too many are left, each step brings one to its place:
[placed, between, it, after] → [placed, it, between, after].
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, is_one, known, product, reshaped, sizes
from tensorlap.converter.graph.kernels import MAX_RANK, is_too_deep
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("Transpose", "x", "order", where=is_too_deep))
def flatten_transpose(found: Match) -> list[Value]:
    return emit_for(found.node, _transposed)


def _transposed(x: tf.Tensor, permutation: tf.Tensor) -> tf.Tensor:
    shape = sizes(x)
    order = [axis % len(shape) for axis in known(permutation, "order")]
    current = [axis for axis, size in enumerate(shape) if not is_one(size)]
    wanted: list[list[int]] = []
    for axis in (axis for axis in order if axis in current):
        if wanted and current.index(axis) == current.index(wanted[-1][-1]) + 1:
            wanted[-1].append(axis)
        else:
            wanted.append([axis])

    def merged(*runs: list[list[int]]) -> tf.Tensor:
        return reshaped(x, [product([shape[axis] for group in run for axis in group]) for run in runs])

    groups = sorted(wanted)
    if 1 < len(groups) <= MAX_RANK:
        x = tf.transpose(merged(*([group] for group in groups)), [groups.index(group) for group in wanted])
    else:
        for place, group in enumerate(wanted):
            if (at := groups.index(group)) != place:
                x = tf.transpose(merged(groups[:place], groups[place:at], [group], groups[at + 1 :]), [0, 2, 1, 3])
                groups.insert(place, groups.pop(at))
    return reshaped(x, [shape[axis] for axis in order])
