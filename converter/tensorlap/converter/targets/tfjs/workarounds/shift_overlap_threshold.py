"""Suppression at an overlap of t → at the next float above t

TensorFlow drops a box whose overlap is above the threshold, and TF.js one whose overlap is at it too. TF.js allows no
threshold above 1, so where nothing is to be dropped the boxes shrink to points. Soft suppression ignores the threshold.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, same_op
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

ABOVE_ONE, ABOVE_ZERO = 1 + 2.0**-23, 1e-30


@rewrite(Op({"NonMaxSuppressionV3", "NonMaxSuppressionV5"}, ...), once=True)
def shift_overlap_threshold(found: Match) -> list[Value]:
    def formula(boxes: tf.Tensor, scores: tf.Tensor, most: tf.Tensor, overlap: tf.Tensor, *rest: tf.Tensor) -> object:
        is_soft = rest[1] > 0 if rest[1:] else tf.constant(False)
        shifted = tf.where(is_soft, tf.ones_like(overlap), tf.minimum(overlap * ABOVE_ONE + ABOVE_ZERO, 1))
        if (given := tf.get_static_value(overlap)) is None or given >= 1:
            boxes *= tf.cast(is_soft | (overlap < 1), boxes.dtype)
        return same_op(found.node, boxes, scores, most, shifted, *rest)

    return emit_for(found.node, formula)
