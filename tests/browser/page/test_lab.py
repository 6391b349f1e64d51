"""The lab, the Device view, and what the first view must not load."""

import gzip
import re
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from tests.support.browser import finished, patch_realm, patch_workers, serious_axe_findings
from tests.support.commands import ROOT, serve, tensorlap

EXPERIMENTS = sorted({path.stem for path in (ROOT / "web/src/lab/experiments").iterdir()} - {"index"})


@pytest.fixture(scope="module")
def shared_server(bundle, tmp_path_factory):
    with serve(bundle, "--data", tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.mark.thorough
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_experiment_gives_the_independent_answer_on_every_backend(page, shared_server, name):
    page.goto(f"{shared_server.url}/lab/{name}?small&start")
    finished(page)
    runs = shared_server.get(f"/api/runs?model=lab/{name}")["runs"]
    assert [(run["backend_name"], run["problem"]) for run in runs if run["outcome"]["verdict"] != "ok"] == []
    assert {run["recipe"]["backend"] for run in runs} >= {"webgpu", "webgl", "wasm"}
    assert all(run["summary"]["shaders"] for run in runs if run["recipe"]["backend"].startswith("web"))
    showed = page.get_by_role("list", name="What this device showed")
    for backend in ("WebGPU", "WebGL", "WASM"):
        expect(showed).to_contain_text(backend)
    expect(page.locator(".chart svg")).to_have_count(1)
    expect(page.locator(".pictures canvas")).to_have_count(6 if name == "kernel" else 0)
    assert serious_axe_findings(page) == []


def test_a_wrong_variant_is_stored_named_and_never_ranked(page, server, tmp_path):
    patch_realm(
        page,
        "tf.unregisterKernel('Relu', 'wasm'); tf.registerKernel({ ...tf.getKernel('Abs', 'wasm'), kernelName: 'Relu' });",
        "tf-layers",
    )
    page.goto(f"{server.url}/lab/fusion?small&start&backends=wasm")
    finished(page)
    verdicts = {run["lab"]["variant"]: run["outcome"]["verdict"] for run in server.runs()}
    assert verdicts == {"three kernels": "wrong", "one fused kernel": "ok"}
    expect(page.get_by_text("1 of 2 runs gave the answers")).to_be_visible()
    expect(page.get_by_text("Too little ran to compare")).to_be_visible()

    assert [model["name"] for model in server.get("/api/models")["models"]] == ["halves"]
    page.goto(f"{server.url}/runs/{server.runs()[0]['id']}")
    expect(page.get_by_role("heading", name="lab/fusion on")).to_be_visible()

    tensorlap("export", "--model", "lab/fusion", "--out", tmp_path / "lab.json")
    assert "Imported 2 runs" in tensorlap("import", tmp_path / "lab.json", "--data", tmp_path / "other").stdout


@pytest.mark.thorough
def test_one_trial_names_no_winner_and_a_missing_backend_is_not_wrong(page, server):
    patch_workers(page, "navigator.gpu.requestAdapter = async () => null")
    page.goto(f"{server.url}/lab/fusion?small&start&backends=webgpu,wasm")
    finished(page)
    expect(page.get_by_text("2 of 2 runs gave the answers of plain JavaScript. 2 more could not run.")).to_be_visible()
    expect(page.get_by_text("One trial cannot tell which is faster")).to_be_visible()
    expect(page.get_by_role("list", name="What this device showed")).not_to_contain_text("as fast as")


@pytest.mark.thorough
def test_an_experiment_shows_only_its_own_status(page, shared_server):
    page.goto(f"{shared_server.url}/lab/matmul?start")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("Stopped")).to_be_visible()
    page.get_by_role("link", name="Lab").first.click()
    page.get_by_role("link", name="Does fusion matter").click()
    expect(page.get_by_role("button", name="Run")).to_be_enabled()
    expect(page.get_by_text("Stopped")).to_be_hidden()


def test_a_variant_that_no_chosen_backend_runs_is_named(page, shared_server):
    page.goto(f"{shared_server.url}/lab/fusion?backends=cpu")
    expect(page.get_by_text("“three kernels” is left out. It runs on WebGPU, WebGL, WASM.")).to_be_visible()


def test_the_device_view_says_how_to_turn_on_what_is_missing(page, shared_server):
    page.add_init_script("Object.defineProperty(navigator, 'gpu', { value: undefined })")
    page.goto(f"{shared_server.url}/device")
    expect(page.locator(".card", has_text="WebGPU missing")).to_contain_text("chrome://flags/#enable-unsafe-webgpu")
    side = page.evaluate("(gl => gl.getParameter(gl.MAX_TEXTURE_SIZE))(new OffscreenCanvas(1, 1).getContext('webgl2'))")
    expect(page.get_by_text(f"{side:,} pixels a side")).to_be_visible()
    expect(page.locator(".card", has_text="SIMD")).to_contain_text(re.compile("SIMDyes.*Threadsup to"))


def test_the_first_view_loads_little_script(page, shared_server):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(shared_server.url)
    expect(page.get_by_role("button", name="Run")).to_be_enabled()
    scripts = b"".join(urlopen(url).read() for url in fetched if url.endswith((".js", ".wasm")))
    assert 0 < len(gzip.compress(scripts)) < 150_000
    for absent in (b"Does fusion matter", b"symlog", b"registerKernel"):  # the lab, the charts, TF.js
        assert absent not in scripts
