"""A split model, run as a chain."""

import json

import pytest
import tensorflow as tf
from playwright.sync_api import expect

from tests.support.browser import finished, patch_realm
from tests.support.commands import serve, tensorlap
from tests.support.graphs import floats


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    module = tf.Module()
    module.table, module.dense = tf.Variable(floats(500, 200)), tf.Variable(floats(200, 2))

    @tf.function(input_signature=[tf.TensorSpec([None, 5], tf.int32, "ids")], autograph=False)
    def score(ids):
        pooled = tf.sparse.segment_mean(module.table, tf.reshape(ids, [-1]), tf.range(tf.size(ids)) // 5)
        return {"score": tf.nn.relu(pooled) @ module.dense}

    tf.saved_model.save(module, str(folder / "recommender"), signatures=score)
    tensorlap("split", folder / "recommender", folder / "out")
    return folder / "out"


@pytest.mark.thorough
def test_bench_runs_the_chain_beside_the_whole_model(split, tmp_path):
    options = ["--backends", "wasm", "--chain", "wasm,webgl", "--trials", 1, "--json", tmp_path / "r.json"]
    done = tensorlap("bench", split, *options)
    whole, chain = json.loads((tmp_path / "r.json").read_bytes())["runs"]
    assert (whole["outcome"]["verdict"], chain["outcome"]["verdict"]) == ("ok", "ok")
    assert (chain["recipe"]["chain"], chain["summary"]["worst_check"]["against"]) == (["wasm", "webgl"], "python")
    # The table stayed off the GPU, and the dense part did not.
    assert chain["summary"]["shaders"] > 0
    assert chain["summary"]["gpu_bytes"] < 4 * 500 * 200
    assert chain["outcome"]["stages"]["handover_bytes"] == 4 * 200
    assert chain["summary"]["leaked_tensors"] == 0
    assert "handing over 800 B takes" in done.stdout
    assert "Unsplit, it takes" in done.stdout


@pytest.mark.thorough
def test_the_page_checks_the_whole_chain_and_each_part_is_an_ordinary_bundle(page, split):
    patch_realm(
        page,
        "if (tf.getKernel('Relu', 'webgl')) { tf.unregisterKernel('Relu', 'webgl'); tf.registerKernel({ ...tf.getKernel('Abs', 'webgl'), kernelName: 'Relu' }); }",
    )
    with serve(split, split / "part-1") as server:
        page.goto(f"{server.url}/?model=recommender&runtimes=tfjs&backends=wasm&trials=1")
        page.get_by_role("combobox", name="Part 2").select_option("webgl")
        page.get_by_role("button", name="Run").click()
        finished(page)
        page.goto(f"{server.url}/?model=recommender&backends=cpu&chain=webgl,wasm&trials=1&start")
        expect(page.get_by_role("heading", name="What splitting costs")).to_be_visible()
        page.goto(f"{server.url}/?model=recommender+part+1&runtimes=tfjs&backends=wasm&trials=1&start")
        finished(page)
        verdicts = [(run["recipe"]["chain"], run["outcome"]["verdict"]) for run in server.runs()]
    assert verdicts == [([], "ok"), (["wasm", "webgl"], "wrong"), ([], "ok"), (["webgl", "wasm"], "ok"), ([], "ok")]
