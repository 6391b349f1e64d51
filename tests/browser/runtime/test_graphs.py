"""Random graphs on our runtime. They branch and join, which is where views, fusion and shared buffers go wrong."""

import numpy as np
import pytest
import tensorflow as tf

from scripts.walk.arrays import floats
from scripts.walk.comparison import Example, Outcome, compare, of_function
from scripts.walk.stock import OWN_RUNTIME

NODES = 14


def random_graph(seed):
    """Every tensor is [batch, length, channels]. The first two sizes are free."""

    def formula(x):
        rng = np.random.default_rng(seed)

        def pick(choices):
            return choices[rng.integers(len(choices))]

        def weight(*shape):
            return rng.normal(0, shape[-2] ** -0.5 if len(shape) > 1 else 1, shape).astype("float32")

        def like(y, a):
            return y if y.shape[-1] == a.shape[-1] else y @ weight(y.shape[-1], a.shape[-1])

        def normalised(a, _):
            mean, variance = tf.nn.moments(a, pick([1, -1]), keepdims=True)
            return (a - mean) * tf.math.rsqrt(variance + 0.1)

        def recurrent(a, _):
            kernel = weight(a.shape[-1], a.shape[-1])
            states = tf.scan(lambda state, step: tf.tanh(state @ kernel + step), tf.transpose(a, [1, 0, 2]))
            return tf.transpose(states, [1, 0, 2])

        steps = [
            lambda a, _: pick([tf.tanh, tf.nn.relu, tf.sigmoid, tf.abs, tf.nn.silu, tf.nn.gelu, tf.negative])(a),
            lambda a, b: pick([tf.add, tf.subtract, tf.multiply, tf.maximum])(a, like(b, a)),
            lambda a, b: a * tf.sigmoid(b[..., :1]) + weight(a.shape[-1]),
            lambda a, _: a @ weight(a.shape[-1], pick([1, 3, 4, 8, 13])) + 0.5,
            lambda a, _: tf.nn.conv1d(a, weight(3, a.shape[-1], pick([4, 5])), 1, "SAME"),
            lambda a, _: tf.nn.depthwise_conv2d(a[:, None], weight(1, 3, a.shape[-1], 1), [1] * 4, "SAME")[:, 0],
            lambda a, _: tf.nn.max_pool1d(a, 2, 1, "SAME"),
            lambda a, b: tf.concat([a, b], -1),
            lambda a, b: tf.concat([a[:, 1:], like(b, a)[:, :1]], 1),
            lambda a, _: pick([a[..., ::2], a[..., -1:], a[:, ::-1], a[..., a.shape[-1] // 2 :]]),
            lambda a, _: tf.reshape(tf.transpose(a, [0, 2, 1]), [tf.shape(a)[0], -1, a.shape[-1]]),
            lambda a, _: tf.pad(a, [[0, 0], [1, 0], [0, pick([0, 1])]])[:, :-1],
            lambda a, b: a - pick([tf.reduce_mean, tf.reduce_max])(like(b, a), pick([0, 1, 2, [1, 2]]), keepdims=True),
            lambda a, _: tf.nn.softmax(a, pick([1, -1])),
            lambda a, b: tf.nn.softmax(tf.matmul(a, like(b, a), transpose_b=True) / 4) @ b,
            lambda a, _: tf.gather(a, rng.integers(a.shape[-1], size=4), axis=-1),
            lambda a, _: tf.cumsum(a, 1, reverse=pick([False, True])) / 4,
            normalised,
            recurrent,
        ]
        tensors = [x]
        for _ in range(NODES):
            tensors.append(pick(steps)(pick(tensors[-3:]), pick(tensors)))
        return [tensors[-1], *(pick(tensors[1:-1]) * 2 for _ in range(2)), pick(tensors[1:-1])]

    return formula


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(3, 200))])
def test_a_random_graph_agrees_with_tensorflow_at_two_sizes_and_again(stock, seed):
    formula, channels = random_graph(seed), (3, 4, 8)[seed % 3]
    feeds = [[floats(*sizes, channels, seed=at)] for at, sizes in enumerate([(2, 5), (3, 12), (2, 5)])]
    source = of_function(formula, *feeds[0], free=[0, 1]).source
    assert compare(stock, Example(source, source, feeds), OWN_RUNTIME, samples=feeds[1][0]) == Outcome("matches")
