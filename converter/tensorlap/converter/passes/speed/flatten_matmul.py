"""BatchMatMul(x, W), or a MatMul that transposes W → a plain MatMul of all x's rows, if W is one constant matrix

WASM hands only that form to XNNPACK, and multiplies any other in a plain loop. Only that form is fused, too.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit, reshaped, sizes
from tensorlap.converter.graph.nodes import Value, constant
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite
from tensorlap.converter.passes.speed.linear import is_float


@rewrite(Op({"BatchMatMulV2", "MatMul"}, "x", Const("weights"), where=is_float))
def flatten_matmul(found: Match) -> list[Value] | None:
    node, x, weights = found.node, found["x"], found["weights"]
    turns_x, turns_weights = (node.attrs.get(f"transpose_{a}", node.attrs.get(f"adj_{b}")) for a, b in ("ax", "by"))
    *batch, rows, columns = weights.array.shape
    if turns_x or (x.type.rank or 0) < weights.array.ndim or set(batch) - {1} or not rows * columns:
        return None
    if node.op == "MatMul" and not turns_weights:
        return None
    if turns_weights or batch:
        if found.readers[weights] > 1:
            raise Decline("its weights are shared, and would be downloaded twice")
        matrix = weights.array.reshape(rows, columns)
        weights = constant(matrix.T.copy() if turns_weights else matrix, weights.node.name)

    def formula(x: tf.Tensor, matrix: tf.Tensor) -> tf.Tensor:
        return reshaped(tf.matmul(tf.reshape(x, [-1, matrix.shape[0]]), matrix), [*sizes(x)[:-1], matrix.shape[1]])

    return emit(node.name, formula, x, weights)
