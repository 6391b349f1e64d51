"""x ÷ y of integers that a float may round → q + (x - x mod y - q · y) ÷ y, where q is TF.js's own x ÷ y

WASM divides integers as floats. Its other ops on them are exact, and what q misses is a small multiple of y.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.ranges import range_of
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("FloorDiv", "x", "y", where=lambda node: range_of(node.inputs[0]).is_wide), once=True)
def correct_quotients(found: Match) -> list[Value]:
    def formula(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        rough = x // y
        return rough + (x - x % y - rough * y) // y

    return emit_for(found.node, formula)
