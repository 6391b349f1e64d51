"""Intervals, ratios, percentiles and outliers. docs/internals/method.md gives the reasons.

The samples of one trial share its luck, so the unit of evidence is the trial. Noise in timings is multiplicative,
so the sums are done on logarithms.
"""

import math
from collections.abc import Sequence
from statistics import fmean, median, quantiles

from tensorlap.common.record import Record
from tensorlap.server.analysis.student import critical_value

CONFIDENCE = 0.95
CLEAR_LEAD = 1.25  # stands in for an interval where there are too few trials
SAMPLES_NEEDED = {90: 64, 99: 662}
OUTLIER_FENCE = 3
MIN_FOR_QUARTILES = 8
MAX_LOG_MARGIN = 50  # keeps exp() finite when two trials lie absurdly far apart


class Estimate(Record):
    """A value and its 95% interval, which a single trial cannot give."""

    value: float
    low: float | None
    high: float | None


def estimate(trials: Sequence[float], family: int = 1, rounding: float = 0) -> Estimate:
    """`rounding` is from `clock_error`."""
    logs = [math.log(value) for value in trials]
    if len(logs) < 2:
        return Estimate(value=trials[0], low=None, high=None)
    return _interval(fmean(logs), math.hypot(math.sqrt(_variance(logs) / len(logs)), rounding), len(logs) - 1, family)


def ratio(base: Sequence[float], new: Sequence[float], family: int = 1, rounding: float = 0) -> Estimate:
    """new / base, by Welch's method. The intervals of `family` such ratios hold all together 95% of the time."""
    sides = [[math.log(value) for value in side] for side in (base, new)]
    difference = fmean(sides[1]) - fmean(sides[0])
    if min(map(len, sides)) < 2:
        return Estimate(value=math.exp(difference), low=None, high=None)
    shares = [_variance(side) / len(side) for side in sides]
    spread = sum(share**2 / (len(side) - 1) for share, side in zip(shares, sides, strict=True))
    freedom = sum(shares) ** 2 / spread if spread else min(map(len, sides)) - 1
    return _interval(difference, math.hypot(math.sqrt(sum(shares)), rounding), freedom, family)


def paired_ratio(base: Sequence[float], new: Sequence[float], family: int = 1, rounding: float = 0) -> Estimate:
    """The same for trials that took turns, which cancels whatever slowed both sides of a round."""
    return estimate([after / before for before, after in zip(base, new, strict=True)], family, rounding)


def clock_error(trials: Sequence[float], clock_ms: float) -> float:
    """The relative standard error of rounding to the clock's step, which can make every trial agree exactly."""
    return clock_ms / math.sqrt(12) / median(trials)


def percentile(samples: Sequence[float], rank: int) -> float | None:
    """By nearest rank; None if too few samples support it."""
    if len(samples) < SAMPLES_NEEDED[rank]:
        return None
    return sorted(samples)[math.ceil(len(samples) * rank / 100) - 1]


def outliers(samples: Sequence[float], clock_ms: float) -> list[int]:
    if len(samples) < MIN_FOR_QUARTILES:
        return []
    low, _, high = quantiles(samples, method="inclusive")
    reach = OUTLIER_FENCE * max(high - low, clock_ms)
    return [index for index, sample in enumerate(samples) if not low - reach <= sample <= high + reach]


def trend(samples: Sequence[float], clock_ms: float, parts: int = 2) -> float:
    """The median of the last of `parts` parts, over that of the first."""
    size = max(1, len(samples) // parts)
    return max(median(samples[-size:]), clock_ms) / max(median(samples[:size]), clock_ms)


def _variance(values: Sequence[float]) -> float:
    """The standard library's works in exact fractions, which took a third of a run's analysis."""
    offsets = [value - values[0] for value in values]  # so that equal values give exactly zero
    mean = fmean(offsets)
    return sum((offset - mean) ** 2 for offset in offsets) / (len(values) - 1)


def _interval(centre: float, error: float, freedom: float, family: int) -> Estimate:
    margin = min(critical_value(freedom, (1 - CONFIDENCE) / family / 2) * error, MAX_LOG_MARGIN)
    return Estimate(value=math.exp(centre), low=math.exp(centre - margin), high=math.exp(centre + margin))
