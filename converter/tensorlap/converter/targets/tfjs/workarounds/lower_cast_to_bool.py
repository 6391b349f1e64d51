"""Cast(x, bool) → x ≠ 0. WASM's cast keeps the low byte, so 0.5 and 256 would be false.

Where(x) casts in the same way, so it gets x ≠ 0 too.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op({"Cast", "Where"}, "x"))
def lower_cast_to_bool(found: Match) -> list[Value] | None:
    if found.node.op == "Where":
        return (
            None if found["x"].type.dtype == tf.bool else emit_for(found.node, lambda x: tf.where(tf.cast(x, tf.bool)))
        )
    if found.node.types[0].dtype != tf.bool:
        return None
    return emit_for(found.node, lambda x: x if x.dtype == tf.bool else tf.not_equal(x, tf.zeros([], x.dtype)))
