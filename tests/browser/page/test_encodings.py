"""Models in int8 and int4 on the page, in a package and under `tune`."""

import shlex

import numpy as np
import pytest
from playwright.sync_api import expect

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tests.support.browser import benchmark, finished, serious_axe_findings
from tests.support.commands import error_of, serve, tensorlap
from tests.support.graphs import floats
from tests.support.packages import evaluate
from tests.support.quantised import cases_of, layered
from tests.support.sites import static_site

DEEP = (256, 256, 256, 256, 256, 400)
# Goes before a kernel's file, and changes some bytes of every module that is compiled after it.
PLANT = """{ const {Module} = WebAssembly, [right, wrong] = [%s, %s].map((bytes) => `,${bytes},`);
  WebAssembly.Module = function (bytes) { return new Module(Uint8Array.from(`${bytes}`.replaceAll(right, wrong).split(","))); }; }"""
FAULTS = {
    "a scale that is 2% too large": [
        f"new Uint8Array(new Float32Array(4).fill(1 / {steps}).buffer)" for steps in (127, 124.5)
    ],
    "sums taken as unsigned": ["[253, 250, 1]", "[253, 251, 1]"],
    "the offset read from the scale's place": ["[253, 9, 2, 4, 32]", "[253, 9, 2, 0, 32]"],
}


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    return convert(layered(DEEP), tmp_path_factory.mktemp("int8"), quantize="int8", samples=floats(12, 256, seed=99))


def test_the_tolerance_passes_right_kernels_and_catches_planted_faults(page, deep):
    with serve(deep.path) as server:
        runs = benchmark(page, server, "runtimes=tensorlap,tfjs&backends=wasm,webgpu&trials=1")
        assert {name: run["outcome"]["verdict"] for name, run in runs.items()} == {
            "tensorlap.wasm": "ok",
            "tensorlap.webgpu": "ok",
            "wasm": "unavailable",
            "webgpu": "unavailable",
        }
        assert runs["tensorlap.wasm"]["summary"]["loss"] == pytest.approx(deep.quantisation.error, rel=0.5)
        for title, (right, wrong) in FAULTS.items():
            plant = PLANT % (right, wrong)
            page.context.unroute_all()
            page.context.route(
                "**/wasm-encoded-*.js",
                lambda route, _, plant=plant: route.fulfill(
                    body=plant + route.fetch().text(), content_type="text/javascript"
                ),
            )
            run = benchmark(page, server, "runtimes=tensorlap&backends=wasm&trials=1")["tensorlap.wasm"]
            assert run["outcome"]["verdict"] == "wrong", title


def test_a_package_runs_it_and_checks_a_device_without_the_users_samples(page, deep, tmp_path):
    assert "Quantised" in tensorlap("ship", deep.path, tmp_path).stdout
    (inputs, _, expected), manifest = cases_of(deep.path)[0], read_bundle(deep.path).manifest
    assert not any(inputs["x"].tobytes() in path.read_bytes() for path in tmp_path.rglob("*.*"))
    body = """const found = [];
      for (const backend of ["wasm", "webgpu"]) {
        const model = await load({backend});
        found.push([model.isInWorker, first(await model.predict(given))]);
      }
      return found;"""
    for is_in_worker, found in evaluate(page, tmp_path, body, inputs["x"][0].tolist()):
        assert is_in_worker
        assert np.abs(found - expected["y"][0]).max() <= manifest.reference.tolerance * np.abs(expected["y"]).max()
    with static_site(tmp_path) as address:
        page.goto(address)
        page.get_by_role("button", name="Benchmark").click()
        expect(page.get_by_role("heading", name="WASM Right answers").first).to_be_visible(timeout=90_000)


def test_the_models_page_shows_the_trade_between_its_encodings(page, deep, tmp_path):
    others = [
        convert(layered(DEEP), tmp_path / str(kind), quantize=kind, samples=floats(12, 256, seed=99))
        for kind in (None, "int4")
    ]
    unrelated = convert(layered(seed=1), tmp_path / "unrelated", quantize="float16")
    with serve(*(each.path for each in [deep, *others, unrelated])) as server:
        page.goto(f"{server.url}/models/{deep.id}")
        section = page.get_by_role("region", name="Encodings")
        expect(section.locator("tbody th")).to_have_text(["float32", "int8 ship this", "int4"])
        expect(section).to_contain_text("Its speed is not measured yet")
        expect(page.locator("pre")).to_contain_text('from "tensorlap"')
        link = section.get_by_role("link", name="Benchmark them side by side").get_attribute("href")
        page.goto(f"{server.url}{link}&backends=wasm&trials=1&start")
        finished(page)
        page.goto(f"{server.url}/models/{deep.id}")
        expect(section.locator("thead th")).to_contain_text(["Download", "Memory", "First result", "Steady", "Loss"])
        expect(section).to_contain_text("int4 is smaller, but changes the answers")
        assert serious_axe_findings(page) == []


@pytest.mark.thorough
def test_tune_chooses_an_encoding_and_then_a_recipe(deep, tmp_path):
    layered((1024, 1024, 64)).save(source := tmp_path / "layered.keras")
    done = tensorlap("tune", source, "--encodings", "float32,int8", "--backends", "wasm", "--budget", 1, cwd=tmp_path)
    assert "layered, in 2 encodings" in done.stdout
    assert "Ship int8." in done.stdout
    command = shlex.split(done.stdout.partition("To run it again: tensorlap")[2])
    assert "Quantising loss" in tensorlap(*command, "--trials", 1, cwd=tmp_path).stdout
    assert "yet to be converted" in error_of("tune", deep.path, "--encodings", "all")
    assert "Choose from float32,float16,int8,int4" in error_of("tune", source, "--encodings", "int2")
