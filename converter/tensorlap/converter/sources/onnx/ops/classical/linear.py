"""Linear models, and support vector machines."""

import itertools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import fixed, sizes
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.sources.onnx.ops.classical.scores import DOMAIN, as_rows, label_at, transformed
from tensorlap.converter.sources.onnx.ops.operands import Ops, OwnNode

Floats = Sequence[float]

# As in libsvm, whose answers depend on where it stops.
LEAST_SHARE, COUPLING_ERROR, MOST_COUPLING_STEPS = 1e-7, 0.005, 100


def _linear(x: tf.Tensor, coefficients: Floats, intercepts: Floats) -> tf.Tensor:
    rows = as_rows(x)
    weights = np.array(coefficients, np.float32).reshape(-1, fixed(sizes(rows)[1]))
    return tf.add(rows @ weights.T, np.array(intercepts or 0, np.float32))


def _regress(
    x: tf.Tensor, *, coefficients: Floats, post_transform: str, targets: int, intercepts: Floats = ()
) -> tf.Tensor:
    return transformed(_linear(x, coefficients, intercepts), post_transform)


def _classify(
    x: tf.Tensor,
    *,
    coefficients: Floats,
    multi_class: int,
    post_transform: str,
    own_node: OwnNode,
    intercepts: Floats = (),
    classlabels_ints: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
) -> list[tf.Tensor]:
    scores = _linear(x, coefficients, intercepts)
    scores = tf.concat([-scores, scores], 1) if scores.shape[1] == 1 else scores
    label = label_at(tf.argmax(scores, 1), classlabels_strings or classlabels_ints, own_node)
    return [label, transformed(scores, post_transform)]


def _likeness(x: tf.Tensor, support_vectors: Floats, kind: str, settings: Floats) -> tf.Tensor:
    """Of each row to each support vector."""
    rows = as_rows(x)
    vectors = np.array(support_vectors, np.float32).reshape(-1, fixed(sizes(rows)[1]))
    gamma, offset, degree = settings or (0, 0, 0)
    if kind == "RBF":  # by differences, since a product would lose the digits of features that are far from zero
        return tf.exp(-gamma * tf.reduce_sum(tf.square(rows[:, None] - vectors), 2))
    products = rows @ vectors.T
    if kind == "POLY":
        return tf.pow(gamma * products + offset, degree)
    return tf.tanh(gamma * products + offset) if kind == "SIGMOID" else products


def _regress_by_vectors(
    x: tf.Tensor,
    *,
    coefficients: Floats,
    rho: Floats,
    kernel_type: str,
    n_supports: int,
    one_class: int,
    post_transform: str,
    kernel_params: Floats = (),
    support_vectors: Floats = (),
) -> tf.Tensor:
    scores = _linear(_likeness(x, support_vectors, kernel_type, kernel_params) if n_supports else x, coefficients, rho)
    return tf.where(scores > 0, 1.0, -1.0) if one_class else transformed(scores, post_transform)


def _classify_by_vectors(
    x: tf.Tensor,
    *,
    coefficients: Floats,
    rho: Floats,
    kernel_type: str,
    post_transform: str,
    own_node: OwnNode,
    kernel_params: Floats = (),
    support_vectors: Floats = (),
    vectors_per_class: Sequence[int] = (),
    prob_a: Floats = (),
    prob_b: Floats = (),
    classlabels_ints: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
) -> list[tf.Tensor]:
    """Each pair of classes has a duel, which the first wins with a score above zero."""
    if not vectors_per_class:
        raise Decline("it has no support vectors")
    count = len(vectors_per_class)
    firsts, seconds = np.array(list(itertools.combinations(range(count), 2))).T
    owners, own = np.repeat(np.arange(count), vectors_per_class), np.reshape(coefficients, (count - 1, -1))
    weights = own[seconds - 1] * (owners == firsts[:, None]) + own[firsts] * (owners == seconds[:, None])
    duels = _linear(_likeness(x, support_vectors, kernel_type, kernel_params), weights.ravel().tolist(), rho)

    wins, classes = tf.cast(duels > 0, tf.float32), np.eye(count, dtype=np.float32)
    votes = wins @ classes[firsts] + (1 - wins) @ classes[seconds]
    label = label_at(tf.argmax(votes, 1), classlabels_strings or classlabels_ints, own_node)
    if not prob_a:
        return [label, transformed(duels if count > 2 else tf.concat([-duels, duels], 1), post_transform)]
    shares = tf.sigmoid(-(duels * np.array(prob_a, np.float32) + np.array(prob_b, np.float32)))
    shares = tf.clip_by_value(shares, LEAST_SHARE, 1 - LEAST_SHARE)
    places = np.zeros((count, count), np.int32)
    places[firsts, seconds], places[seconds, firsts] = np.arange(2 * len(firsts)).reshape(2, -1)
    beats = tf.gather(tf.concat([shares, 1 - shares], 1), places, axis=1) * (1 - classes)
    return [label, transformed(_coupled(beats), post_transform)]


def _coupled(beats: tf.Tensor) -> tf.Tensor:
    """Each class's probability, from how likely it is to beat each other. It follows Wu et al. (2004)."""
    count = beats.shape[1]
    classes, own = np.eye(count, dtype=np.float32), tf.reduce_sum(tf.square(beats), 1)
    costs = own[:, None] * classes - beats * tf.transpose(beats, [0, 2, 1])

    def misses(shares: tf.Tensor) -> tf.Tensor:
        each = tf.reduce_sum(costs * shares[:, None], 2)
        return tf.reduce_sum(shares * each, 1, keepdims=True) - each

    def is_off(shares: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.abs(misses(shares)), 1, keepdims=True) >= COUPLING_ERROR / count

    def step(done: tf.Tensor, shares: tf.Tensor) -> list[tf.Tensor]:
        better = shares
        for one in classes:
            better += misses(better) / own * one
            better /= tf.reduce_sum(better, 1, keepdims=True)
        return [done + 1, tf.where(is_off(shares), better, shares)]

    def goes_on(done: tf.Tensor, shares: tf.Tensor) -> tf.Tensor:
        return (done < MOST_COUPLING_STEPS) & tf.reduce_any(is_off(shares))

    return tf.while_loop(goes_on, step, [0, tf.ones_like(own) / count])[1]


OPS: Ops = {
    f"{DOMAIN}LinearClassifier": _classify,
    f"{DOMAIN}LinearRegressor": _regress,
    f"{DOMAIN}SVMClassifier": _classify_by_vectors,
    f"{DOMAIN}SVMRegressor": _regress_by_vectors,
}
