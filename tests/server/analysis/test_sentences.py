"""Every sentence fits its runs, and its advice can be followed."""

import pytest

from tensorlap.server.analysis.comparison import compare
from tests.support.runs import result, trial, trials


def test_a_thorough_run_is_not_told_to_use_the_thorough_preset():
    unsettled = [trial(steady, settled=False) for steady in (5.0, 10.0, 20.0)]
    for preset in ("quick", "thorough"):
        cautions = result(taken=unsettled, preset=preset).cautions
        assert ["thorough" in each.message for each in cautions] == [preset == "quick"] * 2


def test_a_large_slowdown_is_told_in_times():
    assert "steady inference: 99.1 times as slow" in compare([(result(), result(taken=trials(991)))]).verdict


@pytest.mark.parametrize(
    ("bundle", "words"), [("0" * 20, "The new run is wrong"), ("1" * 20, "The new version is wrong")]
)
def test_two_runs_of_one_version_have_no_new_version(bundle, words):
    assert compare([(result(), result(bundle=bundle, verdict="wrong"))]).verdict.startswith(words)


def test_a_wide_gap_is_told_even_from_one_trial_but_fails_nothing():
    comparison = compare([(result(taken=[trial(10.0)]), result(taken=[trial(40.0)]))])
    assert comparison.verdict.startswith("WASM, steady inference: seems 4.0 times as slow (by one trial). Run both")
    assert not comparison.fails


@pytest.mark.parametrize("cache", ["unknown", "warm"])
def test_the_pages_repeat_visits_give_a_verdict_on_the_start(cache):
    def visits(first, repeat, cache):
        repeats = [trial(first=repeat * luck, visit="repeat") for luck in (0.99, 1, 1.01, 1)]
        return result(taken=[trial(first=first, shader_cache=cache), *repeats])

    comparison = compare([(visits(500, 100, "unknown"), visits(300, 300, cache))])
    assert [(each.metric, each.finding) for each in comparison.changes] == [("repeat", "slower"), ("steady", "same")]
