"""Cases for the passes that work round TF.js."""

import numpy as np
import tensorflow as tf

from scripts.walk.arrays import booleans, floats, integers
from tensorlap.converter.targets.tfjs.workarounds.correct_quotients import correct_quotients
from tensorlap.converter.targets.tfjs.workarounds.flatten_axis_ops import flatten_axis_ops
from tensorlap.converter.targets.tfjs.workarounds.flatten_elementwise import flatten_elementwise
from tensorlap.converter.targets.tfjs.workarounds.flatten_transpose import flatten_transpose
from tensorlap.converter.targets.tfjs.workarounds.guard_edge_cases import guard_edge_cases
from tensorlap.converter.targets.tfjs.workarounds.guard_empty_tensors import guard_empty_tensors
from tensorlap.converter.targets.tfjs.workarounds.guard_functions import guard_functions
from tensorlap.converter.targets.tfjs.workarounds.lower_cast_to_bool import lower_cast_to_bool
from tensorlap.converter.targets.tfjs.workarounds.reduce_last_axes import reduce_last_axes
from tensorlap.converter.targets.tfjs.workarounds.shift_overlap_threshold import shift_overlap_threshold
from tensorlap.converter.targets.tfjs.workarounds.store_floats import store_floats
from tensorlap.converter.targets.tfjs.workarounds.uncross_slices import uncross_slices
from tensorlap.converter.targets.tfjs.workarounds.widen_types import widen_types
from tests.support.rewrites.case import BOXES, DEEP, V4, Case, N, X, Y


def deep_moves(x):
    pads = [[0, 0], [1, 0], [0, 0], [0, 1], [1, 1], [0, 0]]
    return [
        *(tf.reduce_sum(x, [1, 3, 4]), tf.reduce_max(x, [0, -1], keepdims=True), tf.argmax(x, 3), tf.cumsum(x, 1)),
        *(
            tf.nn.softmax(x[:, 0]),  # TensorFlow 2.19's own kernel stops at five dimensions
            *tf.math.top_k(x, 1),
            tf.pad(x, pads, constant_values=2),
            tf.pad(x[0], pads[1:], "SYMMETRIC"),
        ),
        *(tf.concat([x, x[:, 1:]], 1), tf.stack([x, -x], -2), *tf.unstack(x, axis=3), *tf.split(x, [1, 2], 1)),
        *(tf.reverse(x, [1, -1]), tf.tile(x, [1, 1, 2, 1, 1, 2]), tf.gather(x, [[2, 0]], axis=3)),
        *(x[:, ::-2, None, ..., 1, :1], tf.slice(x, [0, 1, 0, 1, 0, 0], [-1, 2, 2, 1, 2, 2])),
        *(tf.broadcast_to(x[:, :1], tf.shape(x)), tf.fill(tf.shape(x), x[0, 0, 0, 0, 0, 0])),
    ]


CASES = [
    Case(
        flatten_elementwise,
        (DEEP, floats(1, 3, 1, 3, 1, 1)),
        lambda x, y: [
            tf.tanh(x),
            x * y,
            tf.nn.bias_add(x, V4[:2]),
            tf.where(x[..., :1, :1] > 0, x, 1.5),
            x - x[:, :, :1],
        ],
        lambda x, _: tf.tanh(tf.reshape(x, [-1, 6, 3, 4])),
    ),
    Case(
        flatten_transpose,
        (DEEP,),
        lambda x: [tf.transpose(x), tf.transpose(x, [0, 3, 4, 1, 2, 5])],
        lambda x: tf.transpose(tf.reshape(x, [-1, 6, 3, 4])),
    ),
    Case(
        flatten_axis_ops,
        (DEEP,),
        deep_moves,
        lambda x: tf.reduce_sum(tf.reshape(x, [-1, 6, 3, 4]), 1),
        free=(0, 2),
    ),
    Case(
        reduce_last_axes,
        (integers(3, 4, 5),),
        lambda n: [tf.reduce_sum(n, [0, 2], keepdims=True), tf.reduce_any(n > 7, 1), tf.cumsum(n, 0)],
        lambda n: [tf.reduce_sum(n, [1, 2]), tf.reduce_sum(n / 2, 0)],
    ),
    Case(
        widen_types,
        (N, booleans(4, 6)),
        lambda n, b: [tf.transpose(n), tf.where(n > 0, b, ~b), n**3, *tf.math.top_k(n, 3), tf.reverse(b, [1])],
        lambda n, b: [n + n, tf.tile(b, [2, 1])],
    ),
    Case(
        lower_cast_to_bool,
        (np.float32([[0, 0.5, 256, -1] * 3]),),
        lambda x: [tf.cast(x, tf.bool), tf.where(x)],
        lambda x: tf.cast(x, tf.int32),
    ),
    Case(
        guard_edge_cases,
        (X.round(), Y),
        lambda y, x: [tf.atan2(tf.abs(y), x), *tf.math.top_k(tf.reshape(x, [-1, 1]), 1)],
        lambda _, x: tf.math.top_k(x, 2).values,
    ),
    Case(store_floats, (N,), lambda n: tf.cast(n, tf.float32) @ Y.T, lambda n: tf.cast(n, tf.float32) * 0.5),
    Case(correct_quotients, (N * 200_000_001,), lambda n: [n // 3600, n // -7], lambda n: n % 100 // 3),
    Case(
        guard_functions,
        (X * 10.0 ** (N / 2).astype("float32"),),
        lambda x: [op(x) / op(x * 1.5) for op in (tf.sign, tf.asinh, lambda x: tf.math.log1p(abs(x)))],
        lambda x: [x**3, 2.0 ** tf.tanh(x)],
    ),
    Case(
        shift_overlap_threshold,
        (BOXES, V4[:3]),
        lambda boxes, scores: [tf.image.non_max_suppression(boxes, scores, 3, overlap) for overlap in (0.0, 0.2, 1.0)],
        lambda boxes, _: tf.math.top_k(boxes).values,
    ),
    Case(
        uncross_slices,
        (X,),
        lambda x: [x[3:-3], x[None, ..., 4:2], x[-1:3, None], x[tf.argmax(x[:, 0]) : 2]],
        lambda x: [x[1:], x[:-1], x[1:3], x[:, 1:-1], x[3:1:-1]],
    ),
    Case(
        guard_empty_tensors,
        (X,),
        lambda x: [tf.reduce_prod(x[x > 9]), tf.transpose(x[1:]), tf.nn.softmax(x[4:] @ Y.T)],
        lambda x: [tf.reduce_prod(x), tf.transpose(x[:, 1:]), tf.nn.softmax(x[:2])],
    ),
]
