"""The sums, on known numbers and in a seeded simulation."""

import math
import uuid

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tensorlap.server.analysis.comparison import compare
from tensorlap.server.analysis.statistics import estimate, outliers, paired_ratio, percentile, ratio
from tensorlap.server.analysis.student import critical_value
from tensorlap.server.records.backends import BACKENDS
from tests.support.runs import result, trial

# Between trials: a heavy-tailed spread of 5%. Within one: a long right tail, and a pause in one sample of fifty.
TRIAL_NOISE, TAIL_FREEDOM, SAMPLE_NOISE, PAUSES = 0.05, 6, 0.10, 0.02
# What slows both sides of a round of `bench --baseline` alike.
ROUND_NOISE = 0.10

times = st.lists(st.floats(0.01, 1e4), min_size=2, max_size=10)


def simulated(rng, backend="wasm", slowdown=1.0, load=(1.0,) * 5, **options):
    def luck():
        return math.exp(TRIAL_NOISE * rng.standard_t(TAIL_FREEDOM) * math.sqrt(1 - 2 / TAIL_FREEDOM))

    def samples(centre):
        return (centre * rng.lognormal(0, SAMPLE_NOISE, 15) * np.where(rng.random(15) < PAUSES, 4, 1)).tolist()

    return result(
        backend=backend,
        taken=[trial(samples(10 * slowdown * busy * luck()), 500 * busy * luck()) for busy in load],
        **options,
    )


def alarm_rate(slowdown, in_turns, threshold, repeats):
    """How often a comparison on all four backends fails, when WASM's steady time alone has changed."""
    rng = np.random.default_rng(7)
    alarms = 0
    for _ in range(repeats):
        pairs = []
        for backend in BACKENDS:
            shared = {"benchmark": str(uuid.uuid4()), "load": rng.lognormal(0, ROUND_NOISE, 10)} if in_turns else {}
            factor = slowdown if backend == "wasm" else 1
            pairs.append((simulated(rng, backend, **shared), simulated(rng, backend, factor, **shared)))
        alarms += compare(pairs, threshold).fails
    return alarms / repeats


def test_intervals_cover_the_truth():
    rng = np.random.default_rng(1)
    summaries = [simulated(rng).summary for _ in range(2000)]
    assert 0.93 <= np.mean([s.steady.low <= 10 <= s.steady.high for s in summaries]) <= 0.97
    assert 0.93 <= np.mean([s.first.low <= 500 <= s.first.high for s in summaries]) <= 0.97


@pytest.mark.parametrize("in_turns", [False, True], ids=["two saved files", "a baseline in turns"])
def test_false_alarms_are_rare_even_with_no_threshold(in_turns):
    assert alarm_rate(1.0, in_turns, threshold=0, repeats=400) <= 0.05


@pytest.mark.parametrize("in_turns", [False, True], ids=["two saved files", "a baseline in turns"])
def test_a_slowdown_of_a_quarter_is_found(in_turns):
    assert alarm_rate(1.25, in_turns, threshold=0.1, repeats=400) >= 0.9


def test_intervals_agree_with_scipys_tests():
    base, new = [10.0, 11.0, 10.4, 9.7], [12.0, 14.5, 11.8, 13.1]
    for ours, theirs in [
        (estimate(base), stats.ttest_1samp(np.log(base), 0)),
        (ratio(base, new), stats.ttest_ind(np.log(new), np.log(base), equal_var=False)),
        (paired_ratio(base, new), stats.ttest_rel(np.log(new), np.log(base))),
    ]:
        assert [ours.low, ours.high] == pytest.approx(np.exp(theirs.confidence_interval()))


@given(st.floats(1, 200), st.floats(1e-6, 0.025))
def test_critical_values_agree_with_scipys(freedom, tail):
    assert critical_value(freedom, tail) == pytest.approx(stats.t.isf(tail, freedom), rel=1e-8)


@given(times, times)
def test_swapping_the_sides_inverts_the_ratio(base, new):
    there, back = ratio(base, new), ratio(new, base)
    assert there.low <= there.value <= there.high
    assert [there.value * back.value, there.low * back.high] == pytest.approx([1, 1])


def test_trials_that_agree_only_because_the_clock_is_coarse_prove_no_slowdown():
    base, new = (result(taken=[trial(ms)] * 5, engine={"clock_ms": 0.1}) for ms in (0.3, 0.4))
    assert base.summary.steady.low < 0.25 < 0.35 < base.summary.steady.high
    assert [change.finding for change in compare([(base, new)]).changes] == ["same", "unclear"]


def test_one_trial_has_no_interval():
    assert (estimate([3.0]).low, ratio([3.0], [6.0, 6.1]).low) == (None, None)


@pytest.mark.parametrize(("rank", "needed", "value"), [(90, 64, 58), (99, 662, 656)])
def test_a_percentile_is_withheld_below_its_count(rank, needed, value):
    assert percentile(range(1, needed), rank) is None
    assert percentile(range(1, needed + 1), rank) == value


def test_outliers_are_marked_and_kept():
    samples = [10.0, 10.2, 9.9, 10.1, 80.0, 10.0, 9.8, 10.3, 10.1]
    summary = result(taken=[trial(samples)]).summary
    assert (summary.outliers, summary.samples) == ([[4]], 9)
    assert outliers([1.0] * 20 + [1.1], clock_ms=0.1) == []
