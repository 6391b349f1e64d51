"""Select(row n, item n, … Select(row 0, item 0, list)) → Concat(item 0 … item n), once every row has been written

That is what an unrolled loop leaves of a sequence that it collects, and each Select would copy all of it.
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("SelectV2", Const(), Op("ExpandDims", ...), "rest"))
def join_steps(found: Match) -> list[Value] | None:
    value, shape = Value(found.node), found.node.types[0].shape
    if not shape or not shape[0]:
        return None
    items: dict[int, Value] = {}
    while len(items) < shape[0] and value.node.op == "SelectV2":
        where, item, value = value.node.inputs
        is_one_row = where.is_constant and where.array.shape == (shape[0], *[1] * (len(shape) - 1))
        if not is_one_row or where.array.sum() != 1 or item.type.shape != (1, *shape[1:]):
            return None
        items.setdefault(int(np.argmax(where.array)), item)
    if len(items) < shape[0]:
        return None
    return emit(found.node.name, lambda *rows: tf.concat(rows, 0), *(items[row] for row in sorted(items)))
