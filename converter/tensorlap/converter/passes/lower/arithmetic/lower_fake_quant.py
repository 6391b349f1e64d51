"""FakeQuant(x, min, max) → ⌊(clip(x) - low) / step + ½⌋ · step + low. TF.js accepts the op, and skips it.

The range is first shifted so that zero is one of its levels.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op({"FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"}, ...))
def lower_fake_quant(found: Match) -> list[Value]:
    attrs = found.node.attrs
    first, last = float(attrs["narrow_range"]), float(2 ** attrs["num_bits"] - 1)

    def formula(x: tf.Tensor, *limits: tf.Tensor) -> tf.Tensor:
        least, most = limits or (tf.constant(attrs["min"]), tf.constant(attrs["max"]))
        step, per_unit = (most - least) / (last - first), (last - first) / (most - least)
        zero = tf.floor(tf.clip_by_value(first - least / step, first, last) + 0.5)
        low, high = (first - zero) * step, (last - zero) * step
        return tf.floor((tf.maximum(tf.minimum(x, high), low) - low) * per_unit + 0.5) * step + low

    return emit_for(found.node, formula)
