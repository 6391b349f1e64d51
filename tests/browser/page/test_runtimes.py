"""The page and the commands, with more than one runtime."""

import base64
import csv
import io
import json
import re

import keras
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.walk.stock import OWN_RUNTIME
from tensorlap.converter import convert
from tensorlap.server.records.recipes import read_recipe
from tests.support.browser import benchmark, finished, serious_axe_findings
from tests.support.commands import error_of, serve, tensorlap
from tests.support.graphs import model_json, reference_of, rehash

ONE_TRIAL = ["--backends", "webgpu", "--trials", 1]


def test_the_page_ticks_both_and_keeps_a_cell_for_each(page, server):
    page.goto(server.url)
    for backend in ("WebGL", "WASM", "CPU"):
        page.get_by_role("checkbox", name=backend, exact=backend == "CPU").uncheck()
    expect(page.get_by_role("group", name="Runtimes").get_by_role("checkbox", checked=True)).to_have_count(2)
    page.goto(f"{page.url}&trials=1&start")
    finished(page)

    theirs, ours = server.runs()
    assert [(run["recipe"]["runtime"], run["outcome"]["verdict"]) for run in (theirs, ours)] == [
        ("tfjs", "ok"),
        ("tensorlap", "ok"),
    ]
    assert 10_000 < ours["outcome"]["engine"]["runtime_bytes"] <= 40_000 < theirs["outcome"]["engine"]["runtime_bytes"]
    expect(page.get_by_role("heading", name=re.compile("(TF.js|tensorlap) WebGPU.* is fastest"))).to_be_visible()
    expect(page.get_by_text("In total a visitor downloads")).to_contain_text("kB on tensorlap WebGPU")
    assert serious_axe_findings(page) == []

    page.get_by_role("link", name="Results").click()
    matrix = page.get_by_role("table", name="Devices by backends")
    expect(matrix.locator("thead th")).to_have_text(["Device", "TF.js WebGPU", "tensorlap WebGPU"])
    expect(matrix.locator(".badge.ok")).to_have_count(2)
    rows = page.get_by_role("table", name="Runs").locator("tbody tr")
    expect(rows).to_contain_text(["tensorlap WebGPU", "TF.js WebGPU"])
    page.get_by_label("Runtime").select_option("tensorlap")
    expect(rows).to_contain_text(["tensorlap WebGPU"])


@pytest.mark.thorough
@pytest.mark.parametrize("backend", ["webgpu", "wasm"])
def test_our_runtime_is_profiled_by_layer_and_swept(page, server, backend):
    run = benchmark(page, server, f"runtimes=tensorlap&backends={backend}&trials=1&profile")[f"tensorlap.{backend}"]
    assert (run["outcome"]["profile"]["timer"] == "cpu") == (backend == "wasm")
    assert {layer["name"] for layer in run["breakdown"]["layers"]} == {"conv2d", "logits"}
    assert {point["matches"] for point in run["outcome"]["sweep"]["points"]} == {True}
    assert serious_axe_findings(page) == []


def test_bench_checks_and_stores_a_run_on_each(bundle, tmp_path):
    budgets = "tensorlap.steady=600s,tfjs.webgpu.first=600s"
    done = tensorlap("bench", bundle, *ONE_TRIAL, "--runtimes", "all", "--budget", budgets)
    assert "Both runs give Python's answers." in done.stdout
    rows = csv.DictReader(io.StringIO(tensorlap("export", "--format", "csv").stdout))
    assert [(row["runtime"], row["verdict"]) for row in rows] == [("tfjs", "ok"), ("tensorlap", "ok")]


@pytest.mark.thorough
def test_a_declined_model_is_unavailable_and_fails_only_a_command_that_names_the_runtime(trained_file, tmp_path):
    layers_model = convert(trained_file, tmp_path / "layers", layout="layers").path
    done = tensorlap("bench", layers_model, *ONE_TRIAL, "--runtimes", "all", "--json", tmp_path / "r.json")
    assert "does not run layers models" in done.stdout
    _, declined = json.loads((tmp_path / "r.json").read_bytes())["runs"]
    assert (declined["outcome"]["verdict"], declined["outcome"]["cause"]) == ("unavailable", "unsupported")
    tensorlap("bench", layers_model, *ONE_TRIAL, "--runtimes", "tensorlap", status=1)


@pytest.mark.thorough
def test_a_choice_that_leaves_a_runtime_nothing_to_run_is_refused(bundle):
    assert "runs on webgpu" in error_of("bench", bundle, "--runtimes", "tensorlap", "--backends", "cpu")
    assert "Choose from tfjs,tensorlap, or give all" in error_of("tune", bundle, "--runtimes", "onnx")


def test_a_changed_weight_is_wrong_and_traced_to_its_layer(page, trained_file, tmp_path):
    folder = convert(trained_file, tmp_path / "out", intermediates=True).path
    [group] = model_json(folder)["weightsManifest"]
    sizes = [int(np.prod(weight["shape"])) for weight in group["weights"]]
    weights = np.fromfile(folder / group["paths"][0], "<f4")
    weights[sum(sizes[: sizes.index(200)]) + 7] += 5
    weights.tofile(folder / group["paths"][0])
    rehash(folder)
    with serve(folder) as server:
        runs = benchmark(page, server, "runtimes=tensorlap&trials=1&profile")
    for outcome in (runs[pair]["outcome"] for pair in ("tensorlap.webgpu", "tensorlap.wasm")):
        found = outcome["divergence"]
        assert (outcome["verdict"], found["against"], found["first"]["layer"]) == ("wrong", "python", "logits")


@pytest.mark.thorough
def test_the_main_thread_and_a_model_with_no_reference(page, trained_file, tmp_path):
    with serve(convert(trained_file, tmp_path / "out", model_only=True).path) as server:
        run = benchmark(page, server, "runtimes=tensorlap&trials=1&main-thread")["tensorlap.webgpu"]
    assert (run["outcome"]["verdict"], run["summary"]["worst_check"]["against"]) == ("ok", "cpu")
    assert run["outcome"]["blocking"]["steady_ms"]


@pytest.mark.thorough
def test_tune_tries_the_other_tiling_and_its_recipe_runs(bundle, stock, tmp_path):
    done = tensorlap("tune", bundle, "--runtimes", "tensorlap", "--backends", "webgpu", "--out", tmp_path / "r.json")
    assert re.search("(small|large) tiles", done.stdout)
    assert read_recipe(tmp_path / "r.json").runtime == "tensorlap"
    assert "tensorlap WebGPU" in tensorlap("bench", bundle, "--recipe", tmp_path / "r.json", "--trials", 1).stdout


@pytest.mark.thorough
def test_tune_tries_wasm_without_threads_on_a_model_that_uses_them(tmp_path):
    keras.utils.set_random_seed(0)
    convert(keras.Sequential([keras.Input((64, 64, 32)), keras.layers.Conv2D(32, 3)]), tmp_path / "model")
    done = tensorlap("tune", tmp_path / "model", "--backends", "wasm", cwd=tmp_path)
    assert ("no threads" in done.stdout, "tensorlap WASM" in done.stdout, "TF.js WASM" in done.stdout) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((16, 16, 3), {"image_range": "caffe"}),
        pytest.param((3, 16, 16), {"image_range": "0,1"}, marks=pytest.mark.thorough),
    ],
)
def test_the_snippet_takes_a_photo_to_pythons_answer(stock, shape, options, tmp_path):
    keras.utils.set_random_seed(0)
    photo = tmp_path / "photo.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 16, 3), "uint8")).save(photo)
    image = keras.Input(shape, name='the "photo"')
    model = keras.Model(image, keras.layers.Dense(2, name="scores")(keras.layers.Flatten()(image)))
    report = convert(model, tmp_path / "out", samples=photo, labels=["cat", "dog"], **options)
    code = tensorlap("inspect", report.path, "--snippet", "--runtime", "tensorlap").stdout
    use = """async ([code, name, photo]) => {
      const module = new Blob([code.replace(/"tensorlap(\\/pictures)?";/g, (_, part) => `"${location.origin}/runtime${part ?? ""}/index.js";`)], {type: "text/javascript"});
      const model = await (await import(URL.createObjectURL(module))).loadModel("/model/model.json");
      const bytes = Uint8Array.from(atob(photo), (c) => c.charCodeAt(0));
      const {scores} = await model.predict({[name]: await createImageBitmap(new Blob([bytes]))});
      return [[...scores.data], model.labels];
    }"""
    given = [code, report.inputs[0].name, base64.b64encode(photo.read_bytes()).decode()]
    scores, labels = stock.evaluate(report.path, OWN_RUNTIME[0], use, given)
    [(_, expected)] = reference_of(report.path)
    assert (scores, labels) == (pytest.approx(expected["scores"][0].tolist(), rel=1e-3), ["cat", "dog"])
