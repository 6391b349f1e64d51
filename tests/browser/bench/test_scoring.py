"""Accuracy and agreement in the browser, from the command and from Python."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from playwright.sync_api import expect

from tensorlap.converter import convert
from tensorlap.server import UserError, bench
from tests.support.browser import serious_axe_findings
from tests.support.classifiers import REVIEWS, colour_classifier, review_classifier
from tests.support.commands import error_of, tensorlap
from tests.support.graphs import floats, function_of

QUICK = {"backends": "wasm", "runtimes": "tensorlap", "trials": 1}
FLAGS = [text for name, value in QUICK.items() for text in (f"--{name}", value)]


def test_a_model_that_is_mostly_wrong_fails_the_gate_and_its_report_says_why(colours, page, tmp_path):
    convert(colours / "colours.keras", tmp_path / "old")
    convert(colour_classifier(order=(0, 2, 1)), tmp_path / "new")
    options = ["--baseline", tmp_path / "old", "--sample", colours / "photos", "--html", tmp_path / "report.html"]
    budget = "accuracy=0.98,agreement=95%,total=1MB"
    lines = tensorlap("bench", tmp_path / "new", *FLAGS, *options, "--budget", budget, status=1).stdout.splitlines()
    assert "- Old and new give the same top class on 33.33% of 120 samples (tensorlap WASM)." in lines
    spent = [line.split()[2:] for line in lines if line.rstrip().endswith((" met", " missed"))]
    assert spent[:2] == [["accuracy", "98%", "33.33%", "missed"], ["agreement", "95%", "33.33%", "missed"]]
    assert (spent[2][0], spent[2][-1]) == ("total", "met")

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_text("which misses its budget of 98%")).to_be_visible()
    expect(page.get_by_role("table", name="Runs of colours")).to_contain_text(["100%", "33.33%"])
    assert (len(requests), page.locator("a").count(), serious_axe_findings(page)) == (1, 0, [])
    tensorlap("export", "--model", "colours", "--out", tmp_path / "model.html")
    page.goto((tmp_path / "model.html").as_uri())
    expect(page.get_by_role("table", name="Runs of colours")).to_have_count(2)


def test_python_benches_a_model_in_memory_inside_a_running_event_loop(tmp_path):
    for name, texts in REVIEWS.items():
        (tmp_path / "texts" / name).mkdir(parents=True)
        for number, text in enumerate(texts):
            (tmp_path / "texts" / name / f"{number}.txt").write_text(text, encoding="utf-8")
    (tmp_path / "texts" / "bad" / "misfiled.txt").write_text("great fun")
    model = review_classifier()

    async def in_a_notebook():
        return bench(model, samples=tmp_path / "texts", quantize="float16", budget=["accuracy=0.95"], **QUICK)

    # On a thread of its own, as Playwright's loop has this one.
    with ThreadPoolExecutor() as pool:
        results = pool.submit(asyncio.run, in_a_notebook()).result()
    [run] = results.runs
    assert (run.verdict, run.accuracy, run.steady_ms > 0, run.total_bytes > 30_000) == ("ok", 10 / 11, True, True)
    assert (bool(results), results.missed) == (False, ["tensorlap WASM accuracy: 90.9%, against 95%"])
    assert "Verdict" in repr(results)
    assert "Accuracy in Python, on 11 samples: 90.9% for the original" in str(results)


def test_a_table_is_scored_by_its_titles_and_a_score_that_guessing_beats_is_doubted(tmp_path):
    def table(name, header, *columns):
        np.savetxt(tmp_path / name, np.c_[columns], delimiter=",", header=header, comments="")
        return tmp_path / name

    a, b = floats(2, 20)
    model = function_of(lambda x: x[:, :1] - x[:, 1:], floats(1, 2))
    old = convert(model, tmp_path / "old", samples=table("own.csv", "gross,tare", a, b)).path
    results = bench(old, samples=table("turned.csv", "net,Tare,gross", a - b, b, a), truth="net", **QUICK)
    assert (results.runs[0].mean_error, "answering the mean" in str(results)) == (pytest.approx(0, abs=1e-6), False)
    results = bench(old, samples=table("other.csv", "net,box,full", a - b, b, a), truth="net", **QUICK)
    said = " ".join(str(results).split())
    assert ("has no column gross, tare" in said, "always answering the mean" in said) == (True, True)


@pytest.mark.thorough
def test_a_stream_is_scored_with_its_state_and_a_baseline_on_the_new_versions_own_samples():
    total = tf.Variable([[0.0]])

    def running_total(step):
        return function_of(lambda x: total.assign_add(x) + step, x[:1], free=())

    x = floats(6, 1)
    results = bench(running_total(0.5), samples=x, truth=x.cumsum(0), budget="error=0.6", **QUICK)
    assert (results.passed, results.runs[0].mean_error) == (True, pytest.approx(0.5))
    results = bench(running_total(100), baseline=running_total(0), **QUICK)
    assert [(run.is_baseline, run.agreement) for run in results.runs] == [(True, None), (False, 0)]
    assert "compared on generated inputs" in str(results)


@pytest.mark.thorough
def test_the_command_converts_with_the_samples_and_keeps_the_score(colours, tmp_path):
    options = ["--sample", colours / "photos", "--backends", "wasm,webgl", "--trials", 1, "--json", tmp_path / "r.json"]
    tensorlap("bench", colours / "colours.keras", *options, "--budget", "accuracy=1")
    found = json.loads((tmp_path / "r.json").read_bytes())
    assert [run["outcome"]["score"]["value"] for run in found["runs"]] == [1, 1]
    assert found["models"][0]["manifest"]["score"]["original"] == 1


@pytest.mark.thorough
def test_a_budget_for_accuracy_takes_the_conversions_score_and_is_missed_with_none(bundle, colours, tmp_path):
    scored = convert(colours / "colours.keras", tmp_path, samples=colours / "photos").path
    assert bench(scored, budget="accuracy=0.99", **QUICK)
    assert "not measured: give --sample with its truth" in bench(bundle, budget="accuracy=0.5", **QUICK).missed[0]


@pytest.mark.thorough
def test_a_sample_that_cannot_be_read_is_named(colours, tmp_path):
    bundle = convert(colours / "colours.keras", tmp_path / "bundle").path
    photos = shutil.copytree(colours / "photos", tmp_path / "photos")
    (photos / "red" / "zz.png").write_bytes(b"broken")
    assert "zz.png cannot be read as an image" in error_of("bench", bundle, *FLAGS, "--sample", photos)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": "accuracy=98"}, "needs a share, as in accuracy=0.98 or accuracy=98%"),
        ({"budget": "agreement=0.9"}, "Give that with --baseline"),
        ({"trials": 0}, "trials is 0. Give a whole number from 1 to 50."),
        ({"quantize": "uint8"}, "quantize is for a model that is yet to be converted"),
        ({"samples": np.zeros((2, 5))}, "The sample has the shape"),
    ],
)
def test_python_refuses_what_the_command_would(bundle, options, cause):
    with pytest.raises(UserError, match=cause):
        bench(bundle, **options)


@pytest.mark.thorough
def test_an_option_cannot_score_a_bundle_better_than_it_would_ship(colours, tmp_path):
    photos = colours / "photos"
    swapped = convert(colours / "colours.keras", tmp_path, samples=photos, image_channels="bgr")
    results = bench(swapped.path, samples=photos, image_channels="rgb", budget="accuracy=0.95", **QUICK)
    assert (results.passed, results.runs[0].accuracy) == (False, pytest.approx(swapped.score.converted))
    assert "--image-channels was not used" in str(results)


@pytest.mark.thorough
@pytest.mark.parametrize(("head", "agreement"), [(tf.identity, 0), (tf.nn.softmax, 1)])
def test_with_no_truth_only_probabilities_are_compared_by_their_top_class(head, agreement):
    x = 1 + np.abs(floats(8, 2))
    old, new = (function_of(lambda x, by=by: head(x * by), x[:1]) for by in (1.0, 100.0))
    assert bench(new, baseline=old, samples=x, **QUICK).runs[1].agreement == agreement
