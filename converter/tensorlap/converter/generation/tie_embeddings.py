"""MatMul(x, Wᵀ) → MatMul(x, W, transposed), where W is a table of embeddings, so that it is stored once"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Graph, Node, Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import Rewrite
from tensorlap.converter.quantise.weights import PRODUCTS
from tensorlap.converter.report import PassLog


def _is_plain(product: Node) -> bool:
    return not any(product.attrs.get(flag) for flag in PRODUCTS[product.op])


def tie_embeddings(graph: Graph) -> PassLog:
    tables = [node.inputs[0] for node in graph.nodes() if node.op == "GatherV2" and node.inputs[0].is_constant]

    def tie_embeddings(found: Match) -> list[Value] | None:
        turned = found["weights"].array.T
        if (table := next((each for each in tables if np.array_equal(each.array, turned)), None)) is None:
            return None
        return emit(found.node.name, lambda x, rows: tf.matmul(x, rows, transpose_b=True), found["x"], table)

    return Rewrite(Op(PRODUCTS, "x", Const("weights"), where=_is_plain), tie_embeddings, once=True)(graph)
