"""op(x, y) of rank over 4 → Reshape(op(x, y with neighbouring axes merged))

Two axes merge if every operand either spans both or is broadcast along both. Where that leaves too many, or a free
size might turn out to be 1, the operands are broadcast in full first.
"""

import itertools

import tensorflow as tf

from tensorlap.converter.graph.formulas import broadcast_sizes, emit_for, is_one, product, reshaped, same_op, sizes
from tensorlap.converter.graph.kernels import ELEMENTWISE, MAX_RANK, is_too_deep
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op(ELEMENTWISE, ..., where=is_too_deep))
def flatten_elementwise(found: Match) -> list[Value]:
    def formula(*operands: tf.Tensor) -> tf.Tensor:
        result, shapes = broadcast_sizes([sizes(x) for x in operands])

        def behaviour(axis: int) -> object:
            is_sure = all(is_one(shape[axis]) or shape[axis] is result[axis] for shape in shapes)
            return [is_one(shape[axis]) for shape in shapes] if is_sure else axis

        axes = [axis for axis, size in enumerate(result) if not is_one(size)]
        groups = [list(group) for _, group in itertools.groupby(axes, behaviour)]
        if len(groups) == 1 and len(axes) > 1:  # a GPU packs a long vector badly
            groups = [axes[:-1], axes[-1:]]
        if len(groups) > MAX_RANK:
            operands = tuple(x if x.shape.rank == 0 else tf.broadcast_to(x, result) for x in operands)
            shapes, groups = [result] * len(operands), [axes[:-1], axes[-1:]]
        merged = [
            x if x.shape.rank == 0 else reshaped(x, [product([shape[axis] for axis in group]) for group in groups])
            for x, shape in zip(operands, shapes, strict=True)
        ]
        return reshaped(tf.add(*merged) if found.node.op == "BiasAdd" else same_op(found.node, *merged), result)

    return emit_for(found.node, formula)
