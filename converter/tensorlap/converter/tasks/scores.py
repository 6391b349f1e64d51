"""From a model's outputs to named scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from tensorlap.bundle.names import Activation
from tensorlap.converter.arrays import Array


def activated(values: Array, activation: Activation) -> Array:
    """Along the last axis."""
    wide = np.asarray(values, np.float64)
    scores = {"softmax": lambda x: special.softmax(x, -1), "sigmoid": special.expit, "none": np.asarray}[activation](
        wide
    )
    return np.asarray(scores, np.float32)


def label_of(number: int, labels: Sequence[str] | None) -> str:
    """A class with no name is called as transformers calls it."""
    return labels[number] if labels and number < len(labels) else f"LABEL_{number}"


def best_first(scores: Array) -> list[int]:
    return list(map(int, np.argsort(-scores, kind="stable")))


def classes_of(row: Array, activation: Activation, labels: Sequence[str] | None) -> list[dict[str, Any]]:
    scores = activated(row.ravel(), activation)
    if len(scores) == 1 and len(labels or ()) == 2:  # a lone score is the second class's
        scores = np.array([1 - scores[0], scores[0]])
    return [{"label": label_of(number, labels), "score": float(scores[number])} for number in best_first(scores)]
