"""What is said about runs: headlines, warnings, comparisons and budgets."""

import pytest

from tensorlap.common.errors import UserError
from tensorlap.server.analysis.budget import check_budgets, parse_budgets
from tensorlap.server.analysis.comparison import compare, pair_up
from tensorlap.server.analysis.headline import headline
from tensorlap.server.benchmarking.choices import parse_threshold
from tensorlap.server.benchmarking.gate import Demands, assess
from tensorlap.server.records.backends import BACKENDS
from tensorlap.server.records.runtimes import pairs_of
from tests.support.runs import DEVICE, result, trial, trials


def test_the_headline_ranks_only_runs_that_are_ok(model):
    runs = [
        result(backend="webgpu", verdict="wrong"),
        result(backend="webgl", taken=trials(2, 900), engine={"software": True}),
        result(backend="wasm", taken=trials(8, 100)),
        result(backend="cpu", taken=trials(1, 1), verdict="disturbed"),
    ]
    assert headline(model, runs) == (
        "WASM is fastest to start (100 ms); WebGL (software) is fastest to run (2 ms, 4.0 times as fast as WASM). "
        "WebGL (software) and WASM give Python's answers. WebGPU gives wrong answers. CPU was disturbed."
    )


def test_the_headline_claims_no_lead_within_the_noise(model):
    runs = [result(backend="wasm", taken=trials(10, 50)), result(backend="cpu", taken=trials(10.02, 100))]
    assert "WASM is fastest to start (50 ms) and to run (10 ms, not clearly ahead of CPU)." in headline(model, runs)


def test_the_headline_does_not_vouch_for_a_reference_that_proves_nothing(model):
    reference = model.manifest.reference.model_copy(update={"proves_nothing": True})
    hollow = model.model_copy(update={"manifest": model.manifest.model_copy(update={"reference": reference})})
    assert "unproven" in headline(hollow, [result()])
    assert "Python's answers" not in headline(hollow, [result()])


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({}, []),
        ({"taken": [trial(5.0), trial(10.0), trial(20.0)]}, ["spread"]),
        ({"taken": [trial([10.0] * 10 + [13.0] * 10)]}, ["drift"]),
        ({"taken": [trial([13.0] * 10 + [10.0] * 10)]}, ["drift"]),
        ({"taken": [trial(0.0)]}, ["clock"]),
        ({"taken": [trial(settled=False)]}, ["unsettled"]),
        ({"taken": [trial(leaked_tensors=3)]}, ["leak"]),
        ({"taken": [trial(shaders=0)]}, ["no_shaders"]),
        ({"engine": {"precision": 16}}, ["precision"]),
        ({"extras": {"sustained": [{"at_ms": at, "median_ms": 10 + at} for at in range(10)]}}, ["throttling"]),
    ],
)
def test_doubtful_figures_get_a_warning(options, codes):
    assert [caution.code for caution in result(**options).cautions] == codes


def test_first_and_repeat_visits_are_not_pooled():
    summary = result(taken=[trial(first=900.0), trial(first=100.0, visit="repeat", http_cache="warm")]).summary
    assert (summary.first.value, summary.repeat.value, summary.http_cache) == (900, 100, "cold")


@pytest.mark.parametrize(
    ("new", "finding", "fails", "said"),
    [
        (trials(13), "slower", True, "WASM, steady inference: 30% slower"),
        (trials(10.5), "slightly_slower", False, "No slowdown over 10%"),
        (trials(10), "same", False, "No slowdown over 10%"),
        (trials(5), "faster", False, "2.00 times as fast"),
        ([trial(9.0), trial(30.0), trial(14.0)], "unclear", False, "seems 56% slower (too few trials to be sure)"),
        ([trial(11.0)], "unclear", False, "the data cannot tell"),
    ],
)
def test_only_a_significant_and_large_slowdown_fails(new, finding, fails, said):
    comparison = compare([(result(taken=trials(10)), result(taken=new))])
    assert (comparison.changes[1].finding, comparison.fails) == (finding, fails)
    assert said in comparison.verdict


def test_a_new_run_that_is_wrong_fails_however_fast_and_a_wrong_base_does_not():
    assert compare([(result(), result(verdict="wrong"))]).fails
    assert not compare([(result(verdict="wrong"), result())]).fails


def test_a_comparison_warns_of_different_devices():
    assert "The devices differ" in compare([(result(), result(device=DEVICE | {"cores": 2}))]).warnings[0]
    assert "Base: a. New: b." in compare([(result("a"), result("b"))]).warnings[0]
    assert "Base: mine. New: yours." in compare([(result(label="mine"), result(label="yours"))]).warnings[0]
    tuned = result(recipe={"backend": "wasm", "threads": 1})
    assert "Base: the defaults. New: threads:1." in compare([(result(), tuned)]).warnings[-1]


def test_pairing_names_what_is_ambiguous_or_alone():
    wasm, cpu = result(), result(backend="cpu")
    assert pair_up([wasm, cpu], [wasm]) == ([(wasm, wasm)], [cpu])
    with pytest.raises(UserError, match="2 runs of wasm"):
        pair_up([wasm, result()], [wasm])
    with pytest.raises(UserError, match="nothing in common"):
        pair_up([wasm], [cpu])


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        ("first=2s,steady=30ms,wasm.p90=40ms,size=5MB", [True, True, True, False, True, True]),
        (" Steady = 9000us ; ", [False, False]),
        ("steady=15ms,cpu.steady=0.1s", [True, True]),
        ("size=1kB,gzip=1 MiB", [False, True]),
        ("wasm.p99=1s", [False]),
        ("webgpu.first=1s", [False]),
        ("memory=1GB", [False]),
    ],
)
def test_budgets(model, text, verdicts):
    runs = [result(backend="webgpu", verdict="unavailable"), result(), result(backend="cpu", taken=trials(50))]
    assert [
        spending.met for spending in check_budgets(parse_budgets(text, pairs_of(["tfjs"], BACKENDS)), model, runs)
    ] == verdicts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steady=30", "needs a unit"),
        ("steady=5MB", "needs a unit"),
        ("steady=1,5s", "decimals with a point"),
        ("fast=1s", "names no figure"),
        ("webgl.steady=1s", "backends to run are wasm"),
        ("wasm.size=1MB", "same on all"),
        ("steady=1s,steady=2s", "twice"),
        ("steady<1s", "is not FIGURE=LIMIT"),
        ("", "empty"),
    ],
)
def test_a_budget_that_cannot_be_read(text, message):
    with pytest.raises(UserError, match=message):
        parse_budgets(text, pairs_of(["tfjs"], ["wasm"]))


def test_thresholds():
    assert [parse_threshold(text) for text in ("10%", "10", "0.5%", "0")] == [0.1, 0.1, 0.005, 0]
    for text, message in [("0.1", "could mean 0.1% or 10%"), ("-5", "not a percentage"), ("nan", "not a percentage")]:
        with pytest.raises(UserError, match=message):
            parse_threshold(text)


@pytest.mark.parametrize(
    ("webgl", "demands", "passes"),
    [
        ({"verdict": "unavailable"}, {}, True),
        ({"verdict": "unavailable"}, {"every_backend": True}, False),
        ({"verdict": "failed"}, {}, False),
        ({"engine": {"software": True}}, {}, True),
        ({"engine": {"software": True}}, {"gpu": True}, False),
        ({}, {"gpu": True}, True),
    ],
)
def test_what_fails_a_headless_benchmark(model, webgl, demands, passes):
    demanded = Demands(**{"every_backend": False, "gpu": False, "budgets": [], "threshold": None, **demands})
    assert assess([model], [result(backend="webgl", **webgl), result()], demanded).passed == passes
