"""op(x) → Cast(op(Cast(x, a wider type)), x's type), where some backend's kernel is right only for the wider type.

Integers that a float may round are moved in two halves.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, same_op
from tensorlap.converter.graph.kernels import KERNELS
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.ranges import range_of
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_top_k import halves
from tensorlap.converter.targets.widening import widened, wider_type


@rewrite(Op(KERNELS, ..., where=lambda node: wider_type(node, KERNELS) is not None))
def widen_types(found: Match) -> list[Value]:
    node = found.node

    def in_halves(x: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
        high, low = (tf.cast(same_op(node, half, *rest), x.dtype) for half in halves(x))
        return high + low

    is_wide_move = node.op in ("ResizeNearestNeighbor", "Transpose") and range_of(node.inputs[0]).is_wide
    return emit_for(node, in_halves) if is_wide_move else widened(node, KERNELS)
