"""The floats at which a formula's domain ends, or its digits run out, and a comparison that lets none of them hide."""

import numpy as np

SIZES = [
    0.0,
    1e-30,
    1e-8,
    0.003,
    0.1,
    0.5,
    0.9999999,
    1,
    1.0000001,
    np.pi / 2,
    2,
    2.5,
    3,
    10,
    20,
    41,
    86,
    88.5,
    89.2,
    200,
]
LARGE = [1e4, 1e6, 2**24, 1e10, 1e20, 3e38, np.inf]
RANDOM = 10 ** np.random.default_rng(0).uniform(-6, 12, 6)
EDGES = np.float32([np.nan, *(sign * size for size in [*SIZES, *LARGE, *RANDOM] for sign in (1, -1))])
# One as a column and one as a row, so that a function of two gets every pair.
COLUMN, ROW = EDGES[:, None], EDGES[None, :]
HARMLESS = np.float32([[0.3]]), np.float32([[0.7, 0.2, 0.4]])


def differences(found, expected, allowed):
    """By name, the first few with their operands. A value is held to a thousandth of itself, or else to `allowed`."""
    faults = {}
    for name, answer in expected.items():
        ours, theirs = np.float64(found[name]), np.float64(answer)
        assert ours.shape == theirs.shape, name
        slack = allowed.get(name, 1e-36)  # a GPU takes a subnormal number for zero
        places = np.argwhere(~(np.isinf(slack) | np.isclose(ours, theirs, 1e-3, np.nan_to_num(slack), equal_nan=True)))
        if len(places):
            faults[name] = [f"{EDGES[at]}: {ours[tuple(at)]:.7g}, not {theirs[tuple(at)]:.7g}" for at in places[:3]]
    return faults


def but_for(is_left_out):
    """For `allowed`, where the framework's own answer is not the formula's."""
    return np.where(is_left_out, np.inf, 1e-36)
