"""Erfc(x) → 1 - Erf(x). TF.js has no Erfc, and every exact GELU uses it."""

import tensorflow as tf

from tensorlap.converter.graph import Value
from tensorlap.converter.pattern import Match, Op
from tensorlap.converter.reader import emit
from tensorlap.converter.rewrite import rewrite


@rewrite(Op("Erfc", "x"))
def lower_erfc(found: Match) -> Value:
    return emit(found.node.name, lambda x: 1 - tf.math.erf(x), found["x"])
