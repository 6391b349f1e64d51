"""Decision trees as tables, in which every node asks one kind of question:

    next = children[node] + (0 if x[features[node]] <= thresholds[node] else 1)

A leaf is its own child, and its threshold is one that no value passes. The first nodes are the roots. The kernels never
meet NaN: `comparable` makes it the largest value, so it takes the second child. A node that sends it the other way asks
about the negated feature instead, with its children swapped.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.rewrite import Decline

FIND_LEAVES = "FindLeaves"
LARGEST, LEAST_NORMAL = np.finfo(np.float32).max, np.finfo(np.float32).tiny
LARGEST_NUMBER = np.nextafter(LARGEST, 0, dtype=np.float32)
MOST_NODES = 2**23  # TF.js's shaders count no further


@dataclass(frozen=True)
class Leaf:
    row: int  # of the values


@dataclass(frozen=True)
class Split:
    feature: int
    threshold: float  # a float32, which the values of `low` do not pass
    low: "Leaf | Split"
    high: "Leaf | Split"
    missing_is_low: bool


@dataclass(frozen=True)
class Tables:
    features: Array
    thresholds: Array
    children: Array
    rows: Array  # of each leaf's values
    depth: int


def at_most(number: float) -> float:
    """The largest float32 that is not above it. GPUs take those near zero for zero, so it is none of them."""
    bounded = min(max(number, -float(LARGEST_NUMBER)), float(LARGEST_NUMBER))
    nearest = np.float32(bounded)
    found = float(nearest if float(nearest) <= bounded else np.nextafter(nearest, np.float32(-np.inf)))
    return found if abs(found) >= LEAST_NORMAL else 0.0 if found >= 0 else -float(LEAST_NORMAL)


def below(number: float) -> float:
    return at_most(float(np.nextafter(number, -np.inf)))


def tables_of(roots: list[Leaf | Split], feature_count: int) -> Tables:
    """Each tree's nodes lie together, so that it stays in a cache while all the rows pass through it."""
    records = [(0, 0.0, 0, 0)] * len(roots)
    depth, waiting = 0, [(place, root, 0) for place, root in reversed(list(enumerate(roots)))]
    while waiting:
        place, node, level = waiting.pop()
        depth = max(depth, level)
        if isinstance(node, Leaf):
            records[place] = 0, float(LARGEST), place, node.row
            continue
        if (child := len(records)) > MOST_NODES:
            raise Decline(f"its trees have over {MOST_NODES:,} nodes")
        if node.missing_is_low:
            records[place] = feature_count + node.feature, below(-node.threshold), child, 0
            first, second = node.high, node.low
        else:
            records[place] = node.feature, node.threshold, child, 0
            first, second = node.low, node.high
        records += [(0, 0.0, 0, 0)] * 2
        waiting += [(child + 1, second, level + 1), (child, first, level + 1)]
    features, thresholds, children, rows = zip(*records, strict=True)
    return Tables(
        np.array(features, np.int32),
        np.array(thresholds, np.float32),
        np.array(children, np.int32),
        np.array(rows),
        depth,
    )


def comparable(x: tf.Tensor) -> tf.Tensor:
    """The features, and then their negations."""
    both = tf.concat([x, -x], 1)
    return tf.where(tf.math.is_nan(both), LARGEST, tf.clip_by_value(both, -LARGEST_NUMBER, LARGEST_NUMBER))


def find_leaves(
    x: tf.Tensor, features: tf.Tensor, thresholds: tf.Tensor, children: tf.Tensor, *, trees: int, depth: int
) -> tf.Tensor:
    """The node at which each tree ends for each row, as [trees, rows]."""
    starts, flat = tf.range(tf.shape(x)[0]) * x.shape[1], tf.reshape(x, [-1])
    nodes = tf.range(trees)[:, None] + tf.zeros_like(starts)
    for _ in range(depth):
        values = tf.gather(flat, starts + tf.gather(features, nodes))
        nodes = tf.gather(children, nodes) + tf.cast(tf.gather(thresholds, nodes) < values, tf.int32)
    return nodes
