"""op(x) → Cast(op(Cast(x, a wider type)), x's type), where some backend's kernel is right only for the wider type.

Integers that a float may round are moved in two halves.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, same_op
from tensorlap.converter.graph.kernels import KERNELS, browser_type, data_positions
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.ranges import range_of
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.indexing.lower_top_k import halves


def _wider_type(node: Node) -> tf.DType | None:
    positions = data_positions(node)
    found = browser_type(node.inputs[positions[0]].type.dtype) if positions else None
    if found not in ("bool", "int32") or found in KERNELS[node.op]:
        return None
    return next((tf.as_dtype(name) for name in ("int32", "float32") if name in KERNELS[node.op]), None)


@rewrite(Op(KERNELS, ..., where=lambda node: _wider_type(node) is not None))
def widen_types(found: Match) -> list[Value]:
    node, wider, positions = found.node, _wider_type(found.node), data_positions(found.node)

    def narrowed(result: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        # A GPU's float arithmetic can land just under a whole number.
        is_computed = dtype.is_integer and result.dtype.is_floating and node.op not in ("Transpose", "TopKV2")
        return tf.cast(tf.round(result) if is_computed else result, dtype)

    def formula(*inputs: tf.Tensor) -> list[tf.Tensor]:
        widened = [tf.cast(x, wider) if position in positions else x for position, x in enumerate(inputs)]
        results = tf.nest.flatten(same_op(node, *widened))
        return [narrowed(result, output.dtype) for result, output in zip(results, node.types, strict=True)]

    def in_halves(x: tf.Tensor, *rest: tf.Tensor) -> tf.Tensor:
        high, low = (tf.cast(same_op(node, half, *rest), x.dtype) for half in halves(x))
        return high + low

    is_wide_move = node.op in ("ResizeNearestNeighbor", "Transpose") and range_of(node.inputs[0]).is_wide
    return emit_for(node, in_halves if is_wide_move else formula)
