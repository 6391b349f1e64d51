"""Student's t. SciPy has it too, but would add a quarter to an idle server's memory. A test holds the two together."""

import math
from functools import lru_cache
from statistics import NormalDist

PRECISION = 1e-12


@lru_cache(maxsize=256)
def critical_value(freedom: float, tail: float) -> float:
    """The t that is exceeded with the small probability `tail`."""
    # The normal's value is too low and the tail is convex, so Newton's steps only ever climb to the answer.
    t, step = -NormalDist().inv_cdf(tail), math.inf
    while step > PRECISION * t:
        step = _tail_over_density(t, freedom) - tail / _density(t, freedom)
        t += step
    return t


def _density(t: float, freedom: float) -> float:
    peak = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.log(freedom * math.pi) / 2
    return math.exp(peak - (freedom + 1) / 2 * math.log1p(t * t / freedom))


def _tail_over_density(t: float, freedom: float) -> float:
    """By the hypergeometric series of the incomplete beta function."""
    x, total, term, at = freedom / (freedom + t * t), 0.0, 1.0, freedom
    while term > PRECISION * total * (1 - x):
        total += term
        term *= x * (at + 1) / (at + 2)
        at += 2
    return total * t / freedom
