"""Trees behind a scaler → trees on the unscaled values, with their thresholds moved to match.

Python scales in float64, and some trees compare in that too. A threshold is often a value of the data, or halfway
between two, so float32's last digit would send real rows down the wrong branch. Here each threshold becomes the last
float32 that Python sends the same way.
"""

import copy
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
import pandas as pd
from scipy import sparse
from sklearn import ensemble, preprocessing, tree
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.trees import LARGEST
from tensorlap.converter.sources.classical.estimator import last_step, library_of
from tensorlap.converter.sources.shared.data_frames import as_typed

Scale = Callable[[Array], Array]  # of one column

AT_MOST, BELOW = b"BRANCH_LEQ", b"BRANCH_LT"
TYPED_DIGITS = 6  # which float32 always keeps

SCALERS = (
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)
# These round their input to float32, and their thresholds lie between the values of the data.
BETWEEN_VALUES = (
    tree.BaseDecisionTree,
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
    *(ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor),
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
)
BY_BINS = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)


def without_scalers(model: Any, rows: pd.DataFrame | Array) -> tuple[Any, dict[int, Scale]]:
    """A copy, and what scaled each of the trees' features. If other steps mix those, the scalers stay."""
    last = last_step(model)
    has_trees = isinstance(last, BETWEEN_VALUES + BY_BINS) or library_of(last) in ("xgboost", "lightgbm")
    unscaled = copy.deepcopy(model)
    swapped = list(_swap_scalers(unscaled)) if has_trees else []
    if not swapped:
        return unscaled, {}
    # Each column is stretched by a number of its own, which then shows in the feature that it becomes.
    plain, scales = (
        _features(unscaled, rows),
        [_one_column(own, at) for own, _ in swapped for at in range(own.n_features_in_)],
    )
    marks = iter(range(2, 2 + len(scales)))
    for _, stand_in in swapped:
        stand_in.scale_ = 1 / np.array([next(marks) for _ in stand_in.scale_])
    ratios = np.ma.masked_invalid(np.ma.divide(_features(unscaled, rows), plain))
    found = np.rint(ratios.mean(0).filled(1)).astype(int)
    for _, stand_in in swapped:
        stand_in.scale_ = np.ones_like(stand_in.scale_)
    if not np.ma.allclose(ratios, found) or found.min() < 1 or found.max() > 1 + len(scales):
        return copy.deepcopy(model), {}
    return unscaled, {feature: scales[mark - 2] for feature, mark in enumerate(found) if mark > 1}


def move_thresholds(graph: onnx.GraphProto, last: Any, scales: dict[int, Scale]) -> None:
    doubles = {(number, feature, np.float32(x).item()): x for number, feature, x in _double_thresholds(last)}
    for node in (node for node in graph.node if (scales or doubles) and node.op_type.startswith("TreeEnsemble")):
        own = {each.name: each for each in node.attribute}
        features, modes = np.array(own["nodes_featureids"].ints), np.array(own["nodes_modes"].strings)
        keys = zip(own["nodes_treeids"].ints, features.tolist(), own["nodes_values"].floats, strict=True)
        thresholds = np.array([doubles.get(key, key[2]) for key in keys])
        for feature, mode in itertools.product(set(features.tolist()) if doubles else scales, (AT_MOST, BELOW)):
            chosen = (features == feature) & (modes == mode)
            values, places = np.unique(thresholds[chosen], return_inverse=True)
            if values.size:
                scale = scales.get(feature, lambda x: x)
                thresholds[chosen] = _unscaled(values, scale, mode == BELOW, last, bool(doubles))[places]
        own["nodes_values"].floats[:] = thresholds.tolist()


def _double_thresholds(last: Any) -> Iterator[tuple[int, int, float]]:
    """With their trees and features. The exporters round them, and only these two kinds compare in float64."""
    if isinstance(last, BY_BINS):
        for number, each in enumerate(itertools.chain(*last._predictors)):
            yield from ((number, at, x) for at, x in each.nodes[["feature_idx", "num_threshold"]].tolist())
    elif library_of(last) == "lightgbm":
        for number, each in enumerate(getattr(last, "booster_", last).dump_model()["tree_info"]):
            nodes = [each["tree_structure"]]
            for node in nodes:
                nodes += [node[side] for side in ("left_child", "right_child") if side in node]
            yield from ((number, x["split_feature"], x["threshold"]) for x in nodes if x.get("decision_type") == "<=")


def _unscaled(thresholds: Array, scale: Scale, is_strict: bool, last: Any, compares_doubles: bool) -> Array:
    def meant_by(x: Array) -> Array:
        """A float32 stands for many of Python's numbers: for a short decimal if it is one, else for the threshold."""
        typed = as_typed(x)
        furthest = (x.astype(float) + np.nextafter(x, np.float32(LARGEST if is_strict else -LARGEST))) / 2
        is_short = np.char.mod(f"%.{TYPED_DIGITS}g", typed).astype(float) == typed
        return np.where(is_short | isinstance(last, BETWEEN_VALUES), typed, furthest)

    def goes_low(ranks: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = scale(meant_by(_float_of(ranks))).astype(float if compares_doubles else np.float32)
        return np.asarray(scaled < thresholds if is_strict else scaled <= thresholds)

    high = np.full(len(thresholds), LARGEST.view(np.int32), np.int64)
    low = -high
    while (high - low > 1).any():
        middle = (low + high) // 2
        low, high = np.where(is_low := goes_low(middle), middle, low), np.where(is_low, high, middle)
    return _float_of(high if is_strict else low)


def _float_of(ranks: Array) -> Array:
    """A float's bits count up with its size."""
    return np.asarray(np.copysign(np.abs(ranks).astype(np.int32).view(np.float32), ranks), np.float32)


def _swap_scalers(model: Any) -> Iterator[tuple[Any, Any]]:
    """Gives each scaler, with the idle one that has taken its place."""
    listed = (
        model.steps
        if isinstance(model, Pipeline)
        else model.transformers_
        if isinstance(model, ColumnTransformer)
        else []
    )
    for place, (name, step, *columns) in enumerate(listed):
        if isinstance(step, SCALERS):
            idle = preprocessing.StandardScaler(with_mean=False).fit(np.outer([-1, 1], np.ones(step.n_features_in_)))
            vars(idle).update({key: value for key, value in vars(step).items() if key == "feature_names_in_"})
            listed[place] = (name, idle, *columns)
            yield step, idle
        yield from _swap_scalers(step)


def _one_column(scaler: Any, place: int) -> Scale:
    narrow = copy.copy(scaler)
    vars(narrow).update({key: x[place : place + 1] for key, x in vars(scaler).items() if isinstance(x, np.ndarray)})
    vars(narrow).pop("feature_names_in_", None)
    narrow.n_features_in_ = 1
    return lambda values: np.asarray(narrow.transform(values[:, None]))[:, 0]


def _features(model: Any, rows: pd.DataFrame | Array) -> Array:
    while isinstance(model, Pipeline):
        rows, model = model[:-1].transform(rows) if len(model) > 1 else rows, model[-1]
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, float)  # type: ignore[union-attr]
