"""Reshape(Transpose(Reshape(x, [batch, groups, n, …]), groups ↔ n), x's shape) → Gather(x, its channels in that order)

This is ShuffleNet's channel shuffle. A layout can be carried through the Gather, and not through the reshapes.
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite

GROUPED = Op("Reshape", "x", ..., name="grouped")


@rewrite(Op("Reshape", Op("Transpose", GROUPED, Const("order")), ...))
def gather_shuffle(found: Match) -> list[Value] | None:
    shape, grouped = found["x"].type.shape or (), found["grouped"].type.shape or ()
    if len(shape) != 4 or None in shape[1:] or found["order"].array.tolist() != [0, 2, 1, 3, 4]:
        return None
    groups, width = (size or 0 for size in grouped[1:3])
    if (groups * width, *grouped[3:]) != shape[1:] or (found.node.types[0].shape or ())[1:] != shape[1:]:
        return None
    order = np.arange(groups * width, dtype=np.int32).reshape(groups, width).T.ravel()
    return emit(found.node.name, lambda x: tf.gather(x, order, axis=1), found["x"])
