"""Ensembles of trees. Each becomes the tables of graph/trees.py, and its leaves' values are gathered and joined."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph import trees
from tensorlap.converter.graph.formulas import fixed, sizes
from tensorlap.converter.graph.nodes import TensorType
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.graph.trees import Leaf, Split, at_most, below
from tensorlap.converter.sources.onnx.ops.classical.scores import DOMAIN, as_rows, label_at, transformed
from tensorlap.converter.sources.onnx.ops.operands import Ops, OwnNode

Tree = Leaf | Split
Attributes = dict[str, Any]

# By their numbers in TreeEnsemble.
MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER")
JOININGS, TRANSFORMS = ("AVERAGE", "SUM", "MIN", "MAX"), ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
TIE = 1e-6  # two classes with as many votes may differ by so much, since their sums are rounded


def _branch(mode: str, feature: int, values: Sequence[float], true: Tree, false: Tree, missing_is_true: bool) -> Tree:
    """Only a test for membership has several values."""
    if mode == "BRANCH_NEQ":  # NaN is unequal to everything
        return _branch("BRANCH_EQ", feature, values, false, true, False)
    if mode in ("BRANCH_EQ", "BRANCH_MEMBER"):
        found = false
        for value in sorted(values, reverse=True):
            found = Split(feature, below(value), false, Split(feature, at_most(value), true, found, False), False)
        return Split(feature, at_most(np.inf), found, true, False) if missing_is_true else found
    threshold = (at_most if mode in ("BRANCH_LEQ", "BRANCH_GT") else below)(values[0])
    if mode in ("BRANCH_LEQ", "BRANCH_LT"):
        return Split(feature, threshold, true, false, missing_is_true)
    return Split(feature, threshold, false, true, not missing_is_true)


def _built(tree_at: Callable[[int], Tree], roots: Sequence[int]) -> list[Tree]:
    try:
        return list(map(tree_at, roots))
    except RecursionError as error:
        raise Decline("a tree is too deep, or leads back into itself") from error


def _joined(
    x: tf.Tensor, roots: list[Tree], values: Array, targets: Array | None, joining: str, own_node: OwnNode
) -> tf.Tensor:
    """`values` has a row for each leaf. If each tree adds to one target alone, `targets` marks that in its row."""
    rows = as_rows(x)
    tables = trees.tables_of(roots, width := fixed(sizes(rows)[1]))
    if tables.features.min() < 0 or tables.features.max() >= 2 * width:
        raise Decline("a tree asks for a feature that its input lacks")
    by_node = values[tables.rows] * (tables.children == np.arange(len(tables.children)))[:, None]
    with tf.init_scope():
        constants = [tf.constant(each) for each in (tables.features, tables.thresholds, tables.children)]
        gathered = tf.constant(by_node if targets is None else by_node.sum(1), tf.float32)
    nodes = TensorType(tf.int32, (len(roots), rows.shape[0]))
    settings = {"meaning": trees.find_leaves, "trees": len(roots), "depth": tables.depth}
    found = tf.gather(gathered, own_node(trees.FIND_LEAVES, [trees.comparable(rows), *constants], nodes, **settings))
    if joining in ("MIN", "MAX"):
        if values.shape[1] > 1:
            raise Decline(f"it takes the {joining} of its trees for several targets")
        return (tf.reduce_min if joining == "MIN" else tf.reduce_max)(found, 0)
    total = tf.reduce_sum(found, 0) if targets is None else tf.matmul(found, targets, transpose_a=True)
    return total / len(roots) if joining == "AVERAGE" else total


def _floats(given: Attributes, name: str) -> list[float]:
    """Each list of numbers may also be a tensor, of doubles."""
    tensor = given.get(f"{name}_as_tensor")
    return list(given.get(name, ()) if tensor is None else tensor.numpy().ravel().tolist())


def _like(x: tf.Tensor, thresholds: list[float]) -> list[float]:
    """A browser rounds an input of doubles. A value that is at a threshold stays at it, if that is rounded too."""
    with np.errstate(over="ignore"):
        return list(np.array(thresholds, np.float32).tolist()) if x.dtype == tf.float64 else thresholds


def _scores(x: tf.Tensor, given: Attributes, side: str, count: int, own_node: OwnNode) -> tf.Tensor:
    """For the two older ops, whose leaves' attributes start with `side`."""
    tree_ids, modes, thresholds = given["nodes_treeids"], given["nodes_modes"], _like(x, _floats(given, "nodes_values"))
    places = {key: place for place, key in enumerate(zip(tree_ids, given["nodes_nodeids"], strict=True))}
    missing = given.get("nodes_missing_value_tracks_true") or [0] * len(modes)

    @cache
    def tree_at(place: int) -> Tree:
        if modes[place] == "LEAF":
            return Leaf(place)
        true = tree_at(places[tree_ids[place], given["nodes_truenodeids"][place]])
        false = tree_at(places[tree_ids[place], given["nodes_falsenodeids"][place]])
        return _branch(modes[place], given["nodes_featureids"][place], [thresholds[place]], true, false, missing[place])

    names, firsts = np.unique(tree_ids, return_index=True)
    leaves = [places[key] for key in zip(given[f"{side}_treeids"], given[f"{side}_nodeids"], strict=True)]
    values, targets = np.zeros((len(modes), count)), np.zeros((len(names), count), np.float32)
    np.add.at(values, (leaves, given[f"{side}_ids"]), _floats(given, f"{side}_weights"))
    targets[np.searchsorted(names, given[f"{side}_treeids"]), given[f"{side}_ids"]] = 1
    joining = given.get("aggregate_function", "SUM")
    is_apart = joining in ("SUM", "AVERAGE") and targets.sum(1).max() == 1
    return _joined(x, _built(tree_at, firsts.tolist()), values, targets if is_apart else None, joining, own_node)


def _regress(x: tf.Tensor, *, n_targets: int, post_transform: str, own_node: OwnNode, **given: Any) -> tf.Tensor:
    base = np.array(_floats(given, "base_values") or 0, np.float32)
    return transformed(_scores(x, given, "target", n_targets, own_node) + base, post_transform)


def _classify(x: tf.Tensor, *, post_transform: str, own_node: OwnNode, **given: Any) -> list[tf.Tensor]:
    labels = given.get("classlabels_strings") or given["classlabels_int64s"]
    base = _floats(given, "base_values") or [0.0]
    if len(labels) == 2 and len(set(given["class_ids"])) == 1:
        # One score stands for two classes. It is the second's share if it cannot be negative, and otherwise its logit.
        second = _scores(x, given | {"class_ids": [0] * len(given["class_ids"])}, "class", 1, own_node) + base[-1]
        is_share = post_transform == "NONE" and min(_floats(given, "class_weights")) >= 0
        scores = tf.concat([1 - second if is_share else -second, second], 1)
    else:
        scores = _scores(x, given, "class", len(labels), own_node) + np.array(base, np.float32)
    is_best = scores >= tf.reduce_max(scores, 1, keepdims=True) - TIE
    label = label_at(tf.argmax(tf.cast(is_best, tf.float32), 1), labels, own_node)
    return [label, transformed(scores, post_transform)]


def _ensemble(
    x: tf.Tensor, *, aggregate_function: int, post_transform: int, n_targets: int, own_node: OwnNode, **given: Any
) -> tf.Tensor:
    modes = [MODES[number] for number in given["nodes_modes"].numpy()]
    values = [[each] for each in _like(x, given["nodes_splits"].numpy().tolist())]
    members = iter(_like(x, given["membership_values"].numpy().tolist()) if "membership_values" in given else ())
    for place in (place for place, mode in enumerate(modes) if mode == "BRANCH_MEMBER"):
        values[place] = []
        while not np.isnan(member := next(members, np.nan)):  # NaN ends each set
            values[place].append(member)
    missing = given.get("nodes_missing_value_tracks_true") or [0] * len(modes)

    def child(place: int, side: str) -> Tree:
        return (Leaf if given[f"nodes_{side}leafs"][place] else tree_at)(given[f"nodes_{side}nodeids"][place])

    @cache
    def tree_at(place: int) -> Tree:
        true, false = child(place, "true"), child(place, "false")
        return _branch(modes[place], given["nodes_featureids"][place], values[place], true, false, missing[place])

    leaves = np.eye(n_targets)[given["leaf_targetids"]] * given["leaf_weights"].numpy()[:, None]
    scores = _joined(x, _built(tree_at, given["tree_roots"]), leaves, None, JOININGS[aggregate_function], own_node)
    return tf.cast(transformed(scores, TRANSFORMS[post_transform]), x.dtype)


OPS: Ops = {
    f"{DOMAIN}TreeEnsemble": _ensemble,
    f"{DOMAIN}TreeEnsembleClassifier": _classify,
    f"{DOMAIN}TreeEnsembleRegressor": _regress,
}
