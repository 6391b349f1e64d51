"""Greedy CTC decoding → each step's best class, where it is no blank and no repeat, as a sparse tensor"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, sizes
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("CTCGreedyDecoder", "logits", "lengths"))
def lower_ctc(found: Match) -> list[Value]:
    attrs = found.node.attrs

    def formula(by_step: tf.Tensor, lengths: tf.Tensor) -> list[tf.Tensor]:
        logits = tf.transpose(by_step, [1, 0, 2])
        rows, steps, classes = sizes(logits)
        best = tf.argmax(logits, 2, tf.int32)
        is_inside = tf.range(steps) < lengths[:, None]
        is_kept = is_inside & tf.not_equal(best, attrs["blank_index"] % classes)
        if attrs["merge_repeated"]:
            is_kept &= tf.not_equal(
                best, tf.slice(tf.pad(best, [[0, 0], [1, 0]], constant_values=-1), [0, 0], [-1, steps])
            )
        counts = tf.cast(is_kept, tf.int32)
        kept = tf.cast(tf.reshape(tf.where(tf.reshape(is_kept, [-1])), [-1]), tf.int32)
        places = tf.gather(tf.reshape(tf.cumsum(counts, 1, exclusive=True), [-1]), kept)
        sparse = [
            tf.stack([kept // steps, places], 1),
            tf.gather(tf.reshape(best, [-1]), kept),
            [rows, tf.reduce_max(tf.reduce_sum(counts, 1))],
        ]
        loss = -tf.reduce_sum(tf.where(is_inside, tf.reduce_max(logits, 2), 0), 1, keepdims=True)
        return [*(tf.cast(part, tf.int64) for part in sparse), loss]

    return emit_for(found.node, formula)
