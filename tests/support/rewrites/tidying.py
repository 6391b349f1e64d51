"""Cases for freezing and tidying."""

import tensorflow as tf
from tensorflow import raw_ops as raw

from tensorlap.converter.passes.freeze.freeze_tables import freeze_tables
from tensorlap.converter.passes.tidy.cast_table import cast_table
from tensorlap.converter.passes.tidy.drop_idle_dropout import drop_idle_dropout
from tensorlap.converter.passes.tidy.fold_static_shape import fold_static_sizes
from tensorlap.converter.passes.tidy.gather_shuffle import gather_shuffle
from tensorlap.converter.passes.tidy.merge_reshapes import merge_reshapes
from tensorlap.converter.passes.tidy.prune_branches import prune_branches
from tensorlap.converter.passes.tidy.prune_loop import prune_loop
from tensorlap.converter.passes.tidy.sink_transposes import sink_transposes
from tensorlap.converter.passes.tidy.trace_sizes import trace_sizes
from tests.support.graphs import floats
from tests.support.rewrites.case import IDS, SMALL_KEYS, V4, Case, N, X, Y


def loop(x):
    def step(i, total, scale, unread):
        return i + 1, total * scale + tf.cast(i, tf.float32), scale, unread + 1

    return tf.while_loop(lambda i, *_: i < tf.shape(x)[0], step, (0, x, tf.constant(0.5), x))[1]


def bare_loop(x):
    [result] = raw.StatelessWhile(
        input=[x],
        cond=tf.function(lambda x: tf.reduce_sum(x * x) < 999).get_concrete_function(x),
        body=tf.function(lambda x: x * 2).get_concrete_function(x),
        output_shapes=[x.shape],
    )
    return result


def first(x):
    return tf.transpose(x, [0, 3, 1, 2])


def on_channels_first(x):
    y = tf.tanh(first(x) * floats(4, 1, 1)) + tf.reduce_mean(first(x), [2, 3], keepdims=True)
    left, right = tf.split(tf.pad(y, [[0, 0], [0, 0], [1, 0], [0, 2]]), [1, 3], 1)
    joined = tf.gather(tf.concat([right, left], 1), [3, 0, 1], axis=1)[:, :, 1:, ::2]
    return [
        joined,
        tf.reduce_max(joined, 2),
        tf.argmax(joined, 1),
        tf.reshape(y, [-1, 4, 6]),
        tf.transpose(y, [0, 2, 3, 1]),
    ]


def shuffled(x, order):
    return tf.reshape(tf.transpose(tf.reshape(x, [-1, 2, 3, 2, 2]), order), [-1, 6, 2, 2])


def regrouped(x):
    y = tf.tanh(tf.transpose(x, [1, 0, 2]) @ floats(4, 6))
    return tf.reshape(y, [tf.shape(y)[0], tf.shape(y)[1], -1, 2])


CASES = [
    Case(
        cast_table,
        (IDS,),
        lambda ids: tf.cast(tf.gather(tf.constant(N, tf.int8), ids), tf.float32),
        lambda ids: tf.cast(tf.gather(tf.constant(N), ids), tf.float32),
    ),
    Case(sink_transposes, (floats(2, 2, 3, 4),), on_channels_first, lambda x: tf.tanh(tf.transpose(x[0], [0, 2, 1]))),
    Case(
        gather_shuffle,
        (floats(2, 6, 2, 2),),
        lambda x: shuffled(x, [0, 2, 1, 3, 4]),
        lambda x: shuffled(x, [0, 1, 3, 2, 4]),
    ),
    Case(
        trace_sizes,
        (floats(2, 3, 4),),
        regrouped,
        lambda x: tf.shape(x + tf.transpose(x, [1, 0, 2])[:1, :1])[0],
        free=(0, 1),
    ),
    Case(freeze_tables, (N,), SMALL_KEYS.lookup, lambda x: tf.gather(V4, x % 4), first=None),
    Case(prune_loop, (X,), loop, bare_loop, first=None),
    Case(
        prune_branches,
        (X, Y),
        lambda x, y: [
            tf.cond(x[0, 0] > 0, lambda: (x, y), lambda: (-x, -y))[0],
            tf.cond(tf.constant(False), lambda: x, lambda: y),
        ],
        lambda x, y: tf.cond(x[0, 0] > 0, lambda: x, lambda: y),
        first=None,
    ),
    Case(
        fold_static_sizes,
        (X,),
        lambda x: x * tf.cast(tf.shape(x)[1], tf.float32),
        lambda x: x * tf.cast(tf.shape(x)[0], tf.float32),
        first=None,
    ),
    Case(
        merge_reshapes,
        (X,),
        lambda x: [tf.reshape(tf.expand_dims(x, 1), [-1, 3]), tf.reshape(-x, [-1, 6])],
        lambda x: tf.reshape(-tf.reshape(x, [-1]), [-1, 3]),
        first=None,
    ),
    Case(
        drop_idle_dropout,
        (X,),
        lambda x: x * tf.floor(1 + tf.random.uniform(tf.shape(x))),
        lambda x: x * tf.floor(0.9 + tf.random.uniform(tf.shape(x))),
        first=None,
    ),
]
