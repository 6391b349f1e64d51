"""From logits to the next token, in the graph, so that a GPU need give back nothing else.

The loader marks each token: web/loader/writing/marks.ts.
"""

import math

import tensorflow as tf

PENALISED, BANNED = 1, 2
NO_TOKEN = -1


def marked(logits: tf.Tensor, marks: tf.Tensor, penalty: tf.Tensor) -> tf.Tensor:
    penalised = tf.where(logits < 0, logits * penalty, logits / penalty)
    return tf.where(tf.equal(marks, BANNED), -math.inf, tf.where(tf.equal(marks, PENALISED), penalised, logits))


def with_timestamps_first(scores: tf.Tensor, first_timestamp: tf.Tensor) -> tf.Tensor:
    """Whisper writes a timestamp if those together are likelier than any one word."""
    is_timestamp = tf.range(scores.shape[0]) >= first_timestamp
    best_word = tf.reduce_max(tf.where(is_timestamp, -math.inf, scores))
    odds = tf.reduce_sum(tf.where(is_timestamp, tf.exp(scores - best_word), 0.0))
    return tf.where(is_timestamp | ~(odds > 1), scores, -math.inf)


def best_token(scores: tf.Tensor) -> tf.Tensor:
    best = tf.argmax(scores, 0, tf.int32)
    return tf.where(tf.math.is_finite(tf.gather(scores, best)), best, NO_TOKEN)
