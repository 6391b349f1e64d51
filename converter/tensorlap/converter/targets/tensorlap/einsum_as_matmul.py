"""Einsum(a, b) over several batch axes → a matrix product between transposes, which cost our runtime nothing

BTNH,BSNH->BNTS    is    [B, N, T, H] @ [B, N, H, S]
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.arithmetic.lower_einsum import arranged, is_batched_product


@rewrite(Op("Einsum", ..., where=is_batched_product))
def einsum_as_matmul(found: Match) -> list[Value]:
    terms, result = found.node.attrs["equation"].split("->")
    labels = terms.split(",")
    batch = "".join(label for label in result if all(label in each for each in labels))
    rows, columns = (label for label in result if label not in batch)
    [summed] = set(labels[0]) - set(result)

    def formula(*operands: tf.Tensor) -> tf.Tensor:
        left, right = sorted(zip(operands, labels, strict=True), key=lambda each: rows not in each[1])
        product = arranged(*left, batch + rows + summed) @ arranged(*right, batch + summed + columns)
        return arranged(product, batch + rows + columns, result)

    return emit_for(found.node, formula)
