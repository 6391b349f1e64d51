"""For each layer that our runtime's graph keeps whole: ways to write it in pieces, and near misses."""

import math
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from scripts.walk.arrays import floats

ROWS = floats(2, 5, 6) * 2
HEADS = floats(2, 4, 5, 6)  # batch, heads, positions, width
ANGLES, BIAS, CAUSAL = floats(5, 6, seed=1), floats(4, 5, 5, seed=2), np.tri(5, dtype=bool)
ALL_BUT_A_ROW = CAUSAL & (np.arange(5) != 2)[:, None]
CELL = floats(6, 6, seed=3) / 3


@dataclass
class Form:
    """`op` is None for a near miss."""

    name: str
    x: np.ndarray
    formula: object
    op: str | None
    attrs: dict = field(default_factory=dict)


def mean(x, axes=-1):
    return tf.reduce_mean(x, axes, keepdims=True)


def by_moments(x, axes):
    centre, variance = tf.nn.moments(x, axes, keepdims=True)
    return (x - centre) * tf.math.rsqrt(variance + 1e-3)


def centred_norm(x, axes=-1):
    centred = x - mean(x, axes)
    return centred / tf.sqrt(mean(centred**2) + 1e-5)


def tanh_gelu(x, cubic=0.044715):
    return 0.5 * x * (1 + tf.tanh(math.sqrt(2 / math.pi) * (x + cubic * x**3)))


def rotated(x, first, second):
    return x * tf.cos(ANGLES) + tf.concat([-second, first], -1) * tf.sin(ANGLES)


def scores_of(x):
    return tf.matmul(x, tf.sin(x), transpose_b=True)


def attend(adjust, weigh=lambda weights: weights):
    return lambda x: weigh(tf.nn.softmax(adjust(scores_of(x)))) @ tf.cos(x)


def in_groups(repeat):
    def formula(x):
        keys, values = repeat(tf.sin(x[:, :2])), repeat(tf.cos(x[:, 2:]))
        return tf.nn.softmax(tf.matmul(x, keys, transpose_b=True) + BIAS) @ values

    return formula


def each_twice(x):
    return tf.reshape(tf.tile(x[:, :, None], [1, 1, 2, 1, 1]), [-1, 4, 5, 6])


def by_sizes_of(x, order):
    """As PyTorch repeats, with sizes that it read from the model's input."""
    sizes = tf.shape(x)[0], tf.shape(x)[2]

    def repeat(few):
        spread = tf.broadcast_to(few[:, :, None], [sizes[0], 2, 2, sizes[1], 6])
        return tf.reshape(spread, [sizes[order[0]], 4, sizes[order[1]], 6])

    return tf.nn.softmax(tf.matmul(x, repeat(tf.sin(x[:, :2])), transpose_b=True)) @ repeat(tf.cos(x[:, 2:]))


def by_einsum(x):
    scores = tf.einsum("btnh,bsnh->bnts", x * 0.4, tf.sin(x))
    return tf.einsum("bnts,bsnh->btnh", tf.nn.softmax(scores), tf.cos(x))


def with_its_weights(x):
    weights = tf.nn.softmax(scores_of(x))
    return [weights @ tf.cos(x), weights]


def scanned(step, **options):
    return lambda x: tf.scan(step, tf.transpose(x, [1, 0, 2]), **{"initializer": x[:, 0]} | options)


def cell(state, row):
    return tf.tanh(state @ CELL + row)


def until_large(x):
    return tf.while_loop(lambda y: tf.reduce_sum(y) < 500, lambda y: [y * 2 + 1], [tf.abs(x)])[0]


def by_twos(x):
    steps = tf.shape(x)[0] * 2
    return tf.while_loop(lambda i, _: i < steps, lambda i, y: (i + 2, tf.tanh(y @ CELL)), (0, x))[1]


def zeroes_nan(weights):
    return tf.where(tf.math.is_nan(weights), 0.0, weights)


FORMS = [
    Form("a norm by moments", ROWS, lambda x: by_moments(x, [-1]), "LayerNorm", {"axes": [2]}),
    Form("a norm over two axes", ROWS, lambda x: by_moments(x, [2, 1]), "LayerNorm", {"axes": [1, 2]}),
    Form("a norm by a root", ROWS, centred_norm, "LayerNorm"),
    Form("a norm centred on another axis", ROWS, lambda x: centred_norm(x, 1), "RmsNorm"),
    Form("an RMS norm", ROWS, lambda x: x * tf.math.rsqrt(mean(x * x) + 1e-6), "RmsNorm"),
    Form("a norm by another's size", ROWS, lambda x: x * tf.math.rsqrt(mean(tf.sin(x) ** 2) + 1e-6), None),
    Form("a norm with many epsilons", ROWS, lambda x: x * tf.math.rsqrt(mean(x * x) + np.abs(ANGLES)), None),
    Form("GELU", ROWS, tf.nn.gelu, "Gelu", {"approximate": False}),
    Form("GELU, halved last", ROWS, lambda x: x * (tf.math.erf(x / math.sqrt(2)) + 1) * 0.5, "Gelu"),
    Form("GELU of a multiple", ROWS, lambda x: 3 * x * (1 - tf.math.erf(x * -2)), "Gelu"),
    Form("GELU by tanh", ROWS, tanh_gelu, "Gelu", {"approximate": True}),
    Form("GELU with another cubic", ROWS, lambda x: tanh_gelu(x, 0.045), None),
    Form("GELU with another offset", ROWS, lambda x: x * (1.01 + tf.math.erf(x)), None),
    Form("a rotation by slices", HEADS, lambda x: rotated(x, x[..., :3], x[..., 3:]), "Rotary"),
    Form("a rotation by a split", HEADS, lambda x: rotated(x, *tf.split(x, 2, -1)), "Rotary"),
    Form("a rotation of uneven parts", HEADS, lambda x: rotated(x, x[..., :2], x[..., 2:]), None),
    Form("a rotation of pairs", HEADS, lambda x: rotated(x, x[..., ::2], x[..., 1::2]), None),
    Form("plain attention", HEADS, attend(lambda x: x), "Attention", {"adjustments": []}),
    Form("attention by einsum", HEADS, by_einsum, "Attention"),
    Form("attention with a bias", HEADS, attend(lambda x: BIAS + x * 0.3), "Attention", {"adjustments": ["multiply", "add"]}),
    Form("causal attention", HEADS, attend(lambda x: tf.where(CAUSAL, x, -np.inf)), "Attention", {"adjustments": ["keep_where"]}),
    Form("attention with capped scores", HEADS, attend(lambda x: tf.where(~CAUSAL, -1e9, tf.tanh(x))), "Attention"),
    Form("a row that sees nothing", HEADS, attend(lambda x: tf.where(ALL_BUT_A_ROW, x, -3e38)), "Attention"),
    Form("gated attention", HEADS, attend(lambda x: x, lambda x: x * np.float32(CAUSAL)), "Attention", {"gated": True}),
    Form("attention that zeroes NaN", HEADS, attend(lambda x: tf.where(ALL_BUT_A_ROW, x, -np.inf), zeroes_nan), "Attention", {"zeroes_nan": True}),
    Form("grouped heads", HEADS, in_groups(each_twice), "Attention", {"group": 2}),
    Form("heads that are tiled, not grouped", HEADS, in_groups(lambda x: tf.tile(x, [1, 2, 1, 1])), "Attention", {"group": 1}),
    Form("attention whose weights are given out", HEADS, with_its_weights, None),
    Form("attention with a step of another kind", HEADS, attend(tf.abs), None),
    Form("a scan", ROWS, scanned(cell), "Repeat"),
    Form("a loop that ends by its values", ROWS, until_large, None),
    Form("a loop that counts in twos", ROWS, by_twos, None),
]  # fmt: skip
WHOLE_OPS = {form.op for form in FORMS} - {None}
