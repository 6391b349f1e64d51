"""For each pass for speed: a formula on which it must fire, and a near miss that it must leave alone."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from scripts.walk.arrays import floats

IMAGE, ROWS, SERIES = floats(2, 8, 6, 4), floats(3, 4), floats(2, 5, 4)
WIDE, POINT, DEPTH, MATRIX = (
    floats(3, 3, 4, 4) / 4,
    floats(1, 1, 4, 4) / 2,
    floats(3, 3, 4, 2),
    floats(4, 4, seed=2) / 2,
)
SCALE, SHIFT = floats(4, seed=3), floats(4, seed=4)


@dataclass
class Speedup:
    name: str
    x: np.ndarray
    fires: object
    near_miss: object


def conv(x, kernel=WIDE, stride=1, padding="SAME"):
    return tf.nn.conv2d(x, kernel, stride, padding)


def depthwise(x, padding="SAME", stride=1):
    return tf.nn.depthwise_conv2d(x, DEPTH, (1, stride, stride, 1), padding)


def padded(x, rows, columns=(1, 1), value=0):
    return tf.pad(x, [(0, 0), rows, columns, (0, 0)], constant_values=value)


def block(x, widen=None):
    """A residual block; with `widen`, one that has a projection for its shortcut."""
    inner = tf.nn.relu(conv(tf.nn.relu(conv(x, POINT) + SHIFT), WIDE * 0.9))
    if widen:
        return tf.nn.relu(conv(inner, floats(1, 1, 4, widen)) + (conv(x, floats(1, 1, 4, widen, seed=5)) + 0.3))
    return tf.nn.relu(conv(inner, POINT * 0.7) + x)


def recurrent(x, project, keeps_step=True):
    steps = tf.transpose(x, (1, 0, 2))

    def body(i, state):
        return i + (1 if keeps_step else 2), tf.tanh(project(tf.gather(steps, i), state))

    return tf.while_loop(lambda i, _: i < 5, body, (0, x[:, 0]), maximum_iterations=4)[1]


def collected(x, steps):
    def body(i, state, rows):
        state = tf.tanh(cell(x[:, i], state))
        return i + 1, state, rows.write(4 - i, state)

    rows = tf.TensorArray(tf.float32, 5, element_shape=(None, 4))
    return tf.while_loop(lambda i, *_: i < steps, body, (0, x[:, 0], rows.unstack(tf.transpose(x, (1, 0, 2)))))[
        2
    ].stack()


def cell(item, state):
    return tf.nn.bias_add(item @ MATRIX + state @ (MATRIX * 0.9), SHIFT)


def normalised(x, form, axis=-1):
    mean = tf.reduce_mean(x, -1, keepdims=True)
    centred = x - mean
    variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
    if form == "corrected":
        variance = tf.maximum(variance - tf.square(tf.reduce_mean(centred, axis, keepdims=True)), 0.0)
    factor = tf.math.rsqrt(variance + 1e-3) * SCALE
    if form == "expanded":
        return x * factor + (SHIFT - (mean if axis == -1 else variance) * factor)
    return (centred if axis == -1 else x) * factor + SHIFT


def hard_swish(x, knee=3.0):
    return x * (tf.nn.relu6(x + knee) / 6.0)


def prelu(x, slope):
    return tf.nn.relu(x) + -slope * tf.nn.relu(-x)


def scores(x):
    queries = tf.transpose(tf.reshape(tf.reshape(x, (-1, 4)) @ MATRIX, (-1, 5, 4)), (0, 2, 1))
    return queries @ x


def twice(y):
    return [y * SCALE, y]


SPEEDUPS = [
    Speedup("drop_idle_scale", ROWS, lambda x: tf.tanh(x * 1.0), lambda x: x * np.ones((2, 1, 1), "float32")),
    Speedup(
        "flatten_matmul",
        SERIES,
        lambda x: [x @ MATRIX, tf.matmul(x[:, 0], MATRIX * 2, transpose_b=True)],
        lambda x: x @ floats(2, 4, 3),
    ),
    Speedup(
        "product_for_mean",
        floats(2, 35, 30, 3),
        lambda x: [tf.reduce_mean(x, (1, 2)), *(tf.reduce_mean(x[:, :3, :n], (-2, 1), keepdims=True) for n in (4, 5))],
        lambda x: [tf.reduce_mean(x, (2, 3)), tf.reduce_mean(tf.gather(x, tf.where(x[:, 0, 0, 0] > 9)[:, 0]), (1, 2))],
    ),
    Speedup(
        "resolve_reshape",
        SERIES,
        lambda x: tf.reshape(x, (tf.shape(x)[0], 20)),
        lambda x: tf.reshape(x, (tf.shape(x)[0], -1, tf.shape(x)[0])),
    ),
    Speedup(
        "cancel_transposes",
        IMAGE,
        lambda x: [tf.transpose(tf.transpose(x, (0, 3, 1, 2)), (0, 3, 2, 1)), tf.transpose(x[:, :1], (0, 2, 1, 3))],
        lambda x: tf.transpose(x, (0, 2, 1, 3)),
    ),
    Speedup(
        "fold_padding",
        IMAGE,
        lambda x: [
            conv(padded(x, (0, 1), (0, 1)), stride=2, padding="VALID"),
            conv(padded(x, (2, 0), (1, 2)), WIDE * 2, stride=2, padding="VALID"),
            depthwise(padded(x, (1, 1)), "VALID", 2),
        ],
        lambda x: [conv(padded(x, (1, 1), value=1), padding="VALID"), conv(padded(x, (3, 0)), padding="VALID")],
    ),
    Speedup("shorten_variance", ROWS, lambda x: normalised(x, "corrected"), lambda x: normalised(x, "corrected", 0)),
    Speedup("scale_last", ROWS, lambda x: normalised(x, "plain") @ MATRIX, lambda x: normalised(x, "plain", 0)),
    Speedup("centre_first", ROWS, lambda x: normalised(x, "expanded"), lambda x: normalised(x, "expanded", 0)),
    Speedup(
        "shorten_gelu",
        ROWS,
        lambda x: [tf.nn.gelu(x @ MATRIX + SHIFT) @ (MATRIX * 2), 0.5 * x * (1 + tf.math.erf(x / 2**0.5))],
        lambda x: 0.5 * x * (1 + tf.math.erf(x / 2)),
    ),
    Speedup("shorten_hard_swish", IMAGE, lambda x: hard_swish(conv(x) + SHIFT), lambda x: hard_swish(conv(x), 2.0)),
    Speedup(
        "sink_moves",
        IMAGE,
        lambda x: [
            tf.nn.relu(tf.reshape(conv(x), (-1, 48, 2, 2)) + floats(2, 2)),
            tf.transpose(conv(x, POINT), (0, 3, 1, 2)) * SCALE[:, None, None],
            tf.nn.conv1d(x[:, 0], WIDE[0] * 2, 1, "SAME") + SHIFT,
        ],
        lambda x: [tf.reshape(conv(x), (-1, 96, 2)) + floats(2), tf.transpose(conv(x, POINT), (0, 3, 1, 2)) * floats(6)],
    ),
    Speedup("lift_scale", SERIES, lambda x: scores(x) / 2.5, lambda x: scores(x) * SCALE),
    Speedup(
        "move_bias",
        ROWS,
        lambda x: tf.nn.bias_add(x @ MATRIX + x, SHIFT),
        lambda x: tf.nn.bias_add(x @ MATRIX[:, :1] + x, SHIFT),
    ),
    Speedup(
        "fold_scale_after",
        IMAGE,
        lambda x: [(conv(x) - SHIFT) / SCALE + 1, 2 - depthwise(x) * floats(1, 1, 8), -(x[:, 0, 0] @ MATRIX)],
        lambda x: [
            *twice(conv(x, POINT)),
            conv(x) * SCALE,
            conv(x * x) * SHIFT,
            depthwise(x) * floats(6, 1),
            tf.floor(tf.round(x[:, 0, 0]) @ np.ones((4, 2), "float32") / 3),
            1 / (x[:, 0, 0] @ MATRIX),
        ],
    ),
    Speedup(
        "fold_scale_before",
        IMAGE,
        lambda x: [
            conv(x * SCALE + SHIFT, padding="VALID"),
            conv(x / 2 - 1, WIDE * 2),
            depthwise(SHIFT - x * SCALE * 2, "VALID"),
            tf.reshape(x * 3, (-1, 4)) @ MATRIX,
            conv(x * (tf.sigmoid(x) / 6), POINT),
        ],
        lambda x: [conv(x + SHIFT), tf.reshape(x * SCALE, (-1, 8)) @ floats(8, 2), (x[:, 0, 0] + 2000) @ MATRIX],
    ),
    Speedup(
        "lift_strides",
        floats(2, 8, 7, 4),
        lambda x: [conv(y := block(x), POINT * 2, 2), conv(y, POINT * 3, 2, "VALID")],
        lambda x: [conv(y := block(x), POINT * 2, 2), conv(y, POINT * 3)],
    ),
    Speedup("merge_branches", IMAGE, lambda x: block(x, 8), lambda x: block(x, 6)),
    Speedup("merge_counters", SERIES, lambda x: recurrent(x, cell), lambda x: recurrent(x, cell, keeps_step=False)),
    Speedup(
        "hoist_projection",
        SERIES,
        lambda x: recurrent(x, cell),
        lambda x: recurrent(x, lambda item, state: (item + state) @ MATRIX),
    ),
    Speedup(
        "unroll_loop",
        SERIES,
        lambda x: recurrent(x, cell),
        lambda x: [
            tf.while_loop(lambda y: tf.reduce_sum(y * y) < 999, lambda y: [y * 2], [x]),
            tf.while_loop(lambda i, _: i < 3000, lambda i, y: (i + 1, -y), (0, x))[1],
        ],
    ),
    Speedup("join_steps", SERIES, lambda x: collected(x, 5), lambda x: collected(x, 4)),
    Speedup("fuse_bias", ROWS, lambda x: x @ MATRIX + SHIFT, lambda x: tf.matmul(x, x, transpose_a=True) + SHIFT),
    Speedup(
        "fuse_prelu",
        IMAGE,
        lambda x: [prelu(conv(x) + SHIFT, SCALE), prelu(depthwise(x), floats(8)), prelu(x[:, 0, 0] @ MATRIX, SCALE)],
        lambda x: prelu(conv(x), floats(8, 6, 4)),
    ),
    Speedup(
        "fuse_activation",
        IMAGE,
        lambda x: [
            activation(layer)
            for n, activation in enumerate([tf.nn.elu, tf.nn.relu, tf.nn.relu6, tf.sigmoid, tf.nn.leaky_relu], 1)
            for layer in (conv(x * n) + SHIFT, conv(x, POINT * n), depthwise(x + n), x[:, n, 0] @ MATRIX + SHIFT)
        ],
        lambda x: [tf.tanh(conv(x)), tf.nn.leaky_relu(depthwise(x), 0.1), y := conv(x, POINT), tf.nn.relu(y)],
    ),
    Speedup("fuse_scale", IMAGE, lambda x: tf.nn.relu(x * SCALE + SHIFT), lambda x: [tf.nn.relu(x * floats(6, 1) + SHIFT), tf.nn.relu((x - 1e6) / 3)]),
]  # fmt: skip
