"""BatchMatMul(a, b) → the same on operands of rank 3 whose batches are equal, or on one that is a single matrix

TF.js multiplies batch sizes together rather than broadcast them axis by axis, which is silently wrong for [2, 1] by
[1, 2].
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import broadcast_sizes, emit_for, is_one, product, reshaped, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("BatchMatMulV2", "a", "b", where=lambda node: any((x.type.rank or 0) > 3 for x in node.inputs)))
def flatten_batches(found: Match) -> list[Value]:
    node = found.node

    def formula(*operands: tf.Tensor) -> tf.Tensor:
        shapes = [sizes(x) for x in operands]
        batch, own = broadcast_sizes([shape[:-2] for shape in shapes])
        flat = []
        for x, shape, mine in zip(operands, shapes, own, strict=True):
            if all(map(is_one, mine)):
                flat.append(reshaped(x, [1, *shape[-2:]]))
                continue
            if any(a is not b for a, b in zip(mine, batch, strict=True)):
                x = tf.broadcast_to(x, [*batch, *shape[-2:]])
            flat.append(reshaped(x, [product(batch), *shape[-2:]]))
        result = tf.raw_ops.BatchMatMulV2(x=flat[0], y=flat[1], adj_x=node.attrs["adj_x"], adj_y=node.attrs["adj_y"])
        return reshaped(result, [*batch, *sizes(result)[1:]])

    return emit_for(node, formula)
