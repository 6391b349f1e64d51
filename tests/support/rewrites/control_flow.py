"""Cases for branches and lists."""

import tensorflow as tf

from tensorlap.converter.passes.lower.control_flow.lower_case import lower_case
from tensorlap.converter.passes.lower.control_flow.lower_lists import lower_lists
from tensorlap.converter.passes.lower.control_flow.type_lists import type_lists
from tests.support.rewrites.case import IDS, Case, X


def growing_list(x):
    def step(i, rows):
        return i + 1, rows.write(i, x[i] * 2)

    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], step, (0, tf.TensorArray(tf.float32, 0, dynamic_size=True)))[
        1
    ].stack()


def lists(x):
    nested = tf.map_fn(
        lambda row: tf.map_fn(lambda value: tf.cond(value > 0, lambda: value * 2, lambda: row[0]), row), x
    )
    return [nested, tf.scan(lambda total, column: total + column, tf.transpose(x)), growing_list(x)]


def ragged_list(x):
    return tf.TensorArray(tf.float32, 2, infer_shape=False).write(0, x[:1]).write(1, x).concat()


CASES = [
    Case(
        lower_case,
        (IDS, X),
        lambda i, x: [
            tf.switch_case(tf.reduce_max(i) - k, [lambda: x + 1, lambda: -x, lambda: x * x]) for k in (1, 2, 3, 4)
        ],
        lambda i, x: tf.cond(i[0] > 0, lambda: x, lambda: -x),
        first=None,
    ),
    Case(lower_lists, (X,), lists, ragged_list, first=(type_lists,)),
]
