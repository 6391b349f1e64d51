"""Find the integers and scales that a quantised file's weights were made from.

An importer gives those weights as floats, and passes may since have turned them or scaled their columns. But each group
of weights that shared a scale still lies on a grid, whose step is its largest magnitude over a small whole number.
"""

import numpy as np

from tensorlap.converter.arrays import Array
from tensorlap.converter.quantise.matrices import CODES, PANEL, IntegerKind, IntegerMatrix, padded

INT4_BLOCKS = (256, 128, 64, 32, 16)
OFF_THE_GRID = 2e-4  # of a step; float32 explains that much
PROBED = 8  # so few columns, or weights of a group, rule out most grids


def on_a_grid(matrix: Array) -> IntegerMatrix | None:
    """The smallest encoding that holds it exactly, if there is one."""
    channels = matrix.shape[1]
    tries: list[tuple[IntegerKind, int]] = [("int4", block) for block in INT4_BLOCKS if block < 2 * channels]
    for kind, block in [*tries, ("int8", padded(channels, PANEL))]:
        if _recovered(matrix[..., :PROBED], kind, block) and (found := _recovered(matrix, kind, block)):
            return found
    return None


def _recovered(matrix: Array, kind: IntegerKind, block: int) -> IntegerMatrix | None:
    taps, channels, columns = matrix.shape
    if kind == "int8":
        groups = matrix.reshape(1, -1, columns)
    else:
        groups = np.pad(matrix, [(0, 0), (0, -channels % block), (0, 0)]).reshape(-1, block, columns)
    lowest, highest = CODES[kind]
    steps = _steps(groups.swapaxes(1, 2).reshape(-1, groups.shape[1]), highest - lowest)
    if steps is None:
        return None
    scales = steps.reshape(-1, 1, columns)
    levels = np.rint(groups / scales)
    least, most = np.minimum(levels.min(1, keepdims=True), 0), np.maximum(levels.max(1, keepdims=True), 0)
    if (most - least > highest - lowest).any():
        return None
    zeros = np.clip(0, lowest - least, highest - most)
    codes = (levels + zeros).astype(np.int8).reshape(taps, -1, columns)[:, :channels]
    shape = (1, 1, columns) if kind == "int8" else (taps, -1, columns)
    return IntegerMatrix(kind, codes, scales.reshape(shape), zeros.reshape(shape), block)


def _steps(groups: Array, most_steps: int) -> Array | None:
    """For each row, the longest step that all its values are multiples of."""
    peaks = np.abs(groups).max(1)
    shares = groups / np.where(peaks, peaks, 1)[:, None]
    counts, unsolved = np.zeros(len(groups), np.float32), np.arange(len(groups))

    def fit(values: Array, count: int) -> Array:
        return np.asarray(np.abs(values * count - np.rint(values * count)).max(1) <= OFF_THE_GRID)

    for count in range(1, most_steps + 1):
        likely = unsolved[fit(shares[unsolved, :PROBED], count)]
        counts[likely[fit(shares[likely], count)]] = count
        if not len(unsolved := unsolved[counts[unsolved] == 0]):
            return np.asarray(np.where(peaks, peaks, 1) / counts, np.float32)
    return None
