"""Recipes and the tuner, in a real browser."""

import json
import re
import shlex

import numpy as np
import pytest
from playwright.sync_api import expect

from scripts.walk.stock import Stock
from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.server.benchmarking.headless.locate import find_browser
from tensorlap.server.benchmarking.headless.playwright_browsers import COMMON_FLAGS, SWIFTSHADER
from tensorlap.server.records.recipes import recipe_text
from tensorlap.server.records.runs import Recipe, Run
from tensorlap.server.tuning.code import recipe_code
from tensorlap.server.tuning.knobs import KNOBS
from tests.support.browser import benchmark, finished, patch_workers, serious_axe_findings
from tests.support.commands import error_of, tensorlap
from tests.support.graphs import reference_of
from tests.support.runs import run

WEBGL = Recipe(
    backend="webgl",
    flags={"WEBGL_USE_SHAPES_UNIFORMS": True, "WEBGL_DELETE_TEXTURE_THRESHOLD": 0},
    precompile=True,
    readback="sync",
)
# The printed lines, then one inference. A compile-only pass must leave it little to compile.
USE = """async ([code, image]) => {
  history.replaceState(null, "", "/model/");
  const rest = `
    const shaders = () => Object.keys(tf.backend().binaryCache ?? tf.backend().pipelineCache ?? {}).length;
    const before = shaders(), output = model.predict(tf.tensor(image));
    return {before, after: shaders(), values: [...await read(output)], backend: tf.getBackend(), flags: tf.env().getFlags()};`;
  return new (async () => {}).constructor("image", code + rest)(image);
}"""


def run_as_printed(browser, folder, backend, code):
    [(inputs, outputs), *_] = reference_of(folder)
    stock = Stock(browser)
    found = stock.evaluate(folder, backend, USE, [code, inputs["image"].tolist()])
    stock.forget(backend)
    np.testing.assert_allclose(found["values"], outputs["logits"].ravel(), atol=1e-4)
    assert found["backend"] == backend
    return found


@pytest.mark.parametrize(
    ("recipe", "layout"), [(WEBGL, "graph"), (WEBGL, "layers"), (Recipe(backend="webgpu", precompile=True), "graph")]
)
def test_a_recipes_code_runs_as_printed(recipe, layout, browser, store, trained_file, tmp_path):
    model = store.add_bundle(read_bundle(convert(trained_file, tmp_path / "out", layout=layout).path))
    code = recipe_code(model, Run.model_validate(run(recipe=recipe)))
    found = run_as_printed(browser, tmp_path / "out", recipe.backend, code)
    assert found["before"] >= found["after"] - 1 > 0  # one more may be needed to read the answer back
    assert recipe.flags.items() <= found["flags"].items()


def test_the_page_takes_a_recipe_file_and_forced_half_precision(page, server, tmp_path):
    plain = benchmark(page, server, "backends=webgl&trials=1")["webgl"]
    (tmp_path / "r.json").write_text(recipe_text(WEBGL))
    (tmp_path / "other.json").write_text(recipe_text(WEBGL).replace("precompile", "precompil"))
    page.get_by_text("More options").click()
    page.get_by_label("A recipe from tuning").set_input_files(tmp_path / "other.json")
    expect(page.get_by_role("alert")).to_contain_text("other.json is not a recipe")
    page.get_by_label("A recipe from tuning").set_input_files(tmp_path / "r.json")
    expect(page.get_by_role("group", name="Recipe")).to_contain_text("precompile, sync")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("heading", name="with a recipe gives its first result")).to_be_visible()
    finished(page)
    tuned = server.runs()[-1]
    assert (tuned["outcome"]["verdict"], Recipe(**tuned["recipe"])) == ("ok", WEBGL)
    assert tuned["summary"]["gpu_bytes"] < tuned["summary"]["gpu_peak_bytes"] <= plain["summary"]["gpu_bytes"]
    assert tuned["environment_id"] != plain["environment_id"]

    page.get_by_label("Force half precision").check()
    assert "recipe=webgl,WEBGL_FORCE_F16_TEXTURES" in page.url


@pytest.mark.thorough
def test_bench_takes_half_precision_by_name(bundle, tmp_path):
    tensorlap("bench", bundle, "--recipe", "half", "--trials", 1, "--json", tmp_path / "r.json")
    [found] = json.loads((tmp_path / "r.json").read_bytes())["runs"]
    assert found["outcome"]["engine"]["precision"] == 16
    assert found["summary"]["worst_check"]["error"] > 1e-5
    assert "leaves out" in error_of("bench", bundle, "--recipe", "half", "--backends", "wasm")


@pytest.mark.thorough
def test_every_knob_is_one_that_its_runtime_has(page, server):
    recipes = [
        knob.turned(Recipe(runtime=pair.runtime, backend=pair.backend))
        for pair, knobs in KNOBS.items()
        for knob in knobs
    ]
    recipes.append(Recipe(backend="wasm", threads=1))
    benchmark(page, server, "trials=1&" + "&".join(f"recipe={recipe}" for recipe in recipes))
    assert [(Recipe(**each["recipe"]), each["outcome"]["verdict"]) for each in server.runs()] == [
        (r, "ok") for r in recipes
    ]


@pytest.mark.thorough
@pytest.mark.alone
def test_tune_ends_with_code_and_a_file_that_both_run(browser, bundle, tmp_path):
    done = tensorlap(
        "tune", bundle, "--goal", "memory", "--runtimes", "tfjs", "--backends", "webgl", "--budget", 60, cwd=tmp_path
    )
    assert "+ no texture pool" in done.stdout
    assert "between inferences (peak: " in done.stdout
    code, _, command = done.stdout[done.stdout.index("// Before") :].partition("To run it again: tensorlap")
    assert run_as_printed(browser, bundle, "webgl", code)["flags"]["WEBGL_DELETE_TEXTURE_THRESHOLD"] == 0
    assert len(json.loads(tensorlap("export").stdout)["runs"]) == 2
    assert "WebGL (software) with a recipe  ok" in tensorlap(*shlex.split(command), "--trials", 1, cwd=tmp_path).stdout


@pytest.mark.thorough
def test_the_button_on_the_page(page, server):
    page.goto(server.url)
    page.get_by_role("link", name="Tune it").click()
    for name in ("WebGPU", "WebGL"):
        page.get_by_role("checkbox", name=name).uncheck()
    # Beside ours, TF.js may start so much later that its flags are skipped.
    page.get_by_role("group", name="Runtimes").get_by_role("checkbox", name="tensorlap").uncheck()
    page.get_by_role("radio", name="First result").check()
    page.get_by_role("button", name="Tune").click()
    expect(page.get_by_role("timer")).to_have_text(re.compile("^[12] of 180 s"))
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    expect(page.get_by_role("img", name="WASM, the defaults")).to_be_visible()
    page.get_by_role("link", name="Tune it again").click()
    page.reload()
    expect(page.get_by_role("radio", name="First result")).to_be_checked()
    expect(page.get_by_role("checkbox", name="WebGL")).not_to_be_checked()
    page.get_by_role("link", name="First result").click()
    expect(page.get_by_role("table", name="Recipes tried")).to_contain_text("+ no threads")
    assert serious_axe_findings(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the recipe").click()
    assert json.loads(download.value.path().read_bytes())["backend"] == "wasm"
    page.get_by_role("link", name="Benchmark with it").click()
    expect(page.get_by_role("group", name="Recipe")).to_contain_text("WASM")


# A worker's compiler logs do not reach the test, so the page compiles each of its shaders again.
# Chromium holds back a pipeline that is made synchronously, until something is submitted.
SEND_SHADERS = """{
  Math.random = () => 0.123456789;
  const { createShaderModule } = GPUDevice.prototype, channel = new BroadcastChannel("shaders");
  GPUDevice.prototype.createShaderModule = function (descriptor) {
    channel.postMessage(descriptor.code);
    return createShaderModule.call(this, descriptor);
  };
}"""
COMPILE_SHADERS = """async () => {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  window.shaders = new BroadcastChannel("shaders");
  shaders.onmessage = ({ data: code }) =>
    device.createComputePipelineAsync({ layout: "auto", compute: { module: device.createShaderModule({ code }) } });
}"""


@pytest.mark.thorough
@pytest.mark.parametrize("runtime", ["TF.js", "tensorlap"])
def test_the_salt_survives_the_browsers_shader_compiler(playwright, server, runtime):
    flags = [*COMMON_FLAGS, *SWIFTSHADER, "--enable-dawn-features=dump_shaders"]
    with playwright.chromium.launch(executable_path=find_browser("chromium"), args=flags) as browser:
        page = browser.new_page()
        patch_workers(page, SEND_SHADERS)
        page.goto(f"{server.url}/tune")
        page.evaluate(COMPILE_SHADERS)
        for name in {"TF.js", "tensorlap", "WebGL", "WASM"} - {runtime}:
            page.get_by_role("checkbox", name=name).uncheck()
        with page.expect_console_message(lambda line: "OpCapability" in line.text) as compiled:
            page.get_by_role("button", name="Tune").click()
        assert "123456789" in compiled.value.text
