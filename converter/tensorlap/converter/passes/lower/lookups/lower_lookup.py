"""Lookup(x) with small integer keys → Gather([default, the value of each integer in their range…, default], clip(x))
Any other Lookup(x)               → Reshape(Lookup(x flattened)), since TF.js's tables flatten their answer

A Gather stays on the GPU, and needs no executeAsync.
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.kernels import LARGEST_GPU_INTEGER
from tensorlap.converter.graph.nodes import LOOKUP, Value, constant
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.freeze.freeze_tables import lookup

ALWAYS_SMALL_RANGE, MAX_RANGE_PER_KEY = 16_384, 4


@rewrite(Op(LOOKUP, "x", "default", Const("keys"), Const("values")))
def lower_lookup(found: Match) -> list[Value] | None:
    name, x, default, keys, values = found.node.name, *found.node.inputs
    if default.is_constant and values.type.dtype != tf.string and keys.type.dtype.is_integer:
        low, high = (int(keys.array.min()) - 1, int(keys.array.max()) + 1) if keys.array.size else (0, 0)
        is_dense = high - low <= max(ALWAYS_SMALL_RANGE, MAX_RANGE_PER_KEY * keys.array.size)
        if is_dense and max(-low, high) <= LARGEST_GPU_INTEGER:
            table = np.full(high - low + 1, default.array.item(), values.array.dtype)
            table[keys.array - low] = values.array
            dense = constant(table, f"{name}/table", values.type.dtype)
            return emit(name, lambda x, dense: tf.gather(dense, tf.clip_by_value(x, low, high) - low), x, dense)
    if x.type.rank == 1:
        return None
    [flat] = emit(name, lambda x: tf.reshape(x, [-1]), x)
    return emit(name, lambda y, x: tf.reshape(y, tf.shape(x)), lookup(name, flat, default, keys, values), x)
