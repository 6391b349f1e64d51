"""Whether two answers are the same. web/src/measure/realm/answers.ts mirrors it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

GRID = 8  # a map is kept as the means of so many cells each way
SMALLEST_MASK = 0.01  # of the picture; rounding decides whether a smaller one is there at all
WHOLE_NUMBERS = {"start", "end", "token", "width", "height"}
COORDINATES = {"xmin", "ymin", "xmax", "ymax"}


def summarised(answer: Any) -> Any:
    """As plain JSON, which is small enough to keep."""
    if isinstance(answer, np.ndarray):
        height, width = answer.shape
        rows, columns = (np.arange(side) * GRID // side for side in answer.shape)
        cells = (rows[:, None] * GRID + columns).ravel()
        means = np.bincount(cells, answer.ravel()) / np.bincount(cells).clip(1)
        return {"width": width, "height": height, "means": means.tolist()}
    if isinstance(answer, Mapping):
        return {key: summarised(value) for key, value in answer.items()}
    if isinstance(answer, list):
        return [summarised(each) for each in answer if not _is_a_speck(each)]
    return answer


def distance(found: Any, expected: Any, key: str = "") -> float:
    """Of two summarised answers: how far scores are apart, or values as a share of the largest. Infinite if anything
    else differs."""
    if isinstance(expected, Mapping):
        if not isinstance(found, Mapping):
            return math.inf
        return max(distance(found.get(name), value, name) for name, value in expected.items())
    if isinstance(expected, list):
        if not isinstance(found, list) or len(found) != len(expected):
            return math.inf
        return _between_lists(found, expected) if expected else 0.0
    if not isinstance(expected, int | float) or not isinstance(found, int | float) or key in WHOLE_NUMBERS:
        return 0.0 if found == expected else math.inf
    if key in COORDINATES:  # they are cut to whole pixels
        return 0.0 if abs(found - expected) <= 1 else math.inf
    return _finite(abs(found - expected) / max(abs(expected), 1))


def _between_lists(found: list[Any], expected: list[Any]) -> float:
    if isinstance(expected[0], int | float):
        return _finite(float(np.abs(np.subtract(found, expected)).max() / (np.abs(expected).max() or 1)))
    if isinstance(expected[0], Mapping):  # in any order, since two scores may nearly tie
        return max(min(distance(ours, theirs) for ours in found) for theirs in expected)
    return max(distance(ours, theirs) for ours, theirs in zip(found, expected, strict=True))


def _finite(error: float) -> float:
    return math.inf if math.isnan(error) else error


def _is_a_speck(entry: Any) -> bool:
    return isinstance(entry, Mapping) and "mask" in entry and np.mean(entry["mask"] > 0) < SMALLEST_MASK
