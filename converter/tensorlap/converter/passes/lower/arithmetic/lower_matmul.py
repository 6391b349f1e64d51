"""The other versions of BatchMatMul → BatchMatMulV2, on operands of the result's type"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op({"BatchMatMul", "BatchMatMulV3"}, "a", "b"))
def lower_matmul(found: Match) -> list[Value]:
    node = found.node

    def formula(*operands: tf.Tensor) -> tf.Tensor:
        a, b = (tf.cast(x, node.types[0].dtype) for x in operands)
        return tf.raw_ops.BatchMatMulV2(x=a, y=b, adj_x=node.attrs["adj_x"], adj_y=node.attrs["adj_y"])

    return emit_for(node, formula)
