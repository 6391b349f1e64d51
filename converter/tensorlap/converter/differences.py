"""How far one answer is from another."""

import numpy as np

from tensorlap.converter.arrays import Array

TOLERANCE = 1e-3


def largest(array: Array) -> float:
    values = np.zeros(0) if array.dtype.hasobject else array.astype(np.float64)
    return float(np.max(np.abs(values[np.isfinite(values)]), initial=0))


def relative_error(found: Array, expected: Array, scale: float) -> float:
    """The largest difference as a share of `scale`. Integers must be equal. The page's compare.ts mirrors it."""
    if np.shape(found) != expected.shape:
        return np.inf
    if expected.dtype.kind in "biuO":
        return 0.0 if np.array_equal(found, expected) else np.inf
    finite = np.isfinite(expected)
    difference = np.abs(np.asarray(found, np.float64)[finite] - expected.astype(np.float64)[finite])
    return float(np.max(np.nan_to_num(difference, nan=np.inf, posinf=np.inf), initial=0)) / scale
