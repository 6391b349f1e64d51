"""Profiles, sweeps and the first node that goes wrong, on real backends."""

import json
import re
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from playwright.sync_api import expect

from tensorlap.converter import convert
from tests.support.browser import benchmark, on_inference, patch_realm, patch_workers, serious_axe_findings
from tests.support.commands import serve, tensorlap
from tests.support.graphs import floats, function_of, rehash

BACKENDS = ("webgpu", "webgl", "wasm")
# Adds a little to whatever the kernel gives, on every backend but the one that stands in for Python.
FAULTY_TANH = """
for (const backendName of ["webgpu", "webgl", "wasm"]) {
  const sound = tf.getKernel("Tanh", backendName);
  if (!sound) continue;
  tf.unregisterKernel("Tanh", backendName);
  tf.registerKernel({ ...sound, kernelFunc: (given) => tf.add(tf.engine().makeTensorFromTensorInfo(sound.kernelFunc(given)), 0.25) });
}"""


@pytest.fixture(scope="module")
def planted():
    """One layer does hundreds of times the others' work, and one alone uses Tanh."""
    keras.utils.set_random_seed(0)
    image = keras.Input((24, 24, 3), batch_size=1, name="image")
    x = layers.Conv2D(24, 1, activation="relu", name="stem")(image)
    x = layers.Conv2D(24, 9, padding="same", activation="relu", name="hog")(x)
    x = layers.Activation("tanh", name="squash")(x)
    return keras.Model(image, layers.Conv2D(2, 1, name="head")(x), name="planted")


@pytest.fixture(scope="module")
def with_intermediates(planted, tmp_path_factory):
    return convert(planted, tmp_path_factory.mktemp("planted"), intermediates=True).path


@pytest.mark.thorough
@pytest.mark.alone
def test_a_planted_slow_layer_is_found_by_name(page, with_intermediates):
    with serve(with_intermediates) as server:
        runs = benchmark(page, server, f"backends={','.join(BACKENDS)}&trials=1&profile")
        for backend, run in runs.items():
            figures = run["breakdown"]
            assert figures["layers"][0]["name"] == "hog", backend
            assert figures["layers"][0]["share"] > 0.5
            assert {"stem", "squash", "head"} < {layer["name"] for layer in figures["layers"]}
            slowest = run["outcome"]["profile"]["steps"][figures["layers"][0]["slowest"]]
            assert (slowest["kernel"], slowest["inputs"][:2]) == ("FusedConv2D", [[1, 24, 24, 24], [9, 9, 24, 24]])
            assert (slowest["place"], slowest["output_bytes"]) == ("cpu" if backend == "wasm" else "gpu", 4 * 24**3)
            moved = [{"count": 1, "bytes": 4 * 24 * 24 * channels} for channels in (3, 2)]
            assert [figures["uploads"], figures["readbacks"]] == (
                moved if backend != "wasm" else [{"count": 0, "bytes": 0}] * 2
            )
            assert {point["feeding"] for point in run["throughputs"]} == {"single", "queued"}
            assert "batch size is fixed" in run["sweep_notes"][0]
        findings = page.get_by_role("list", name="Findings").get_by_role("listitem")
        expect(findings.filter(has_text="the layer hog takes")).to_have_count(1)
        assert findings.count() <= 3
        expect(page.locator(".treemap text", has_text="hog")).to_be_visible()
        assert serious_axe_findings(page) == []


@pytest.mark.thorough
def test_a_planted_faulty_kernel_is_found_against_python(page, with_intermediates):
    patch_realm(page, FAULTY_TANH)
    with serve(with_intermediates) as server:
        runs = benchmark(page, server, f"backends={','.join(BACKENDS)}&trials=1&profile")
    for run in runs.values():
        divergence = run["outcome"]["divergence"]
        assert (run["outcome"]["verdict"], divergence["against"]) == ("wrong", "python")
        first = divergence["first"]
        assert (first["layer"], first["op"], first["inputs"], first["shape"]) == (
            "squash",
            "Tanh",
            [[1, 24, 24, 24]],
            [1, 24, 24, 24],
        )
        assert first["error"] > 0.24
    expect(page.get_by_text("WASM first differs from Python in the layer squash")).to_be_visible()


@pytest.mark.thorough
@pytest.mark.parametrize("layout", ["graph", "layers"])
def test_with_no_python_source_the_cpu_backend_stands_in(page, planted, tmp_path, layout):
    convert(planted, tmp_path / "web", model_only=True, layout=layout)
    patch_realm(page, FAULTY_TANH, "tf-layers" if layout == "layers" else "tf-converter")
    with serve(tmp_path / "web") as server:
        divergence = benchmark(page, server, "backends=wasm&trials=1&profile")["wasm"]["outcome"]["divergence"]
    assert (divergence["against"], divergence["first"]["layer"]) == ("cpu", "squash")


def test_nodes_are_compared_past_a_table_and_a_loop(page, tmp_path):
    words = keras.Input((None,), dtype="string", name="words")
    x = layers.Embedding(3, 4)(layers.StringLookup(vocabulary=["red", "green"])(words))
    x = layers.SimpleRNN(4, activation="sigmoid")(x)
    convert(keras.Model(words, layers.Activation("tanh", name="squash")(x)), tmp_path / "web", intermediates=True)
    patch_realm(page, FAULTY_TANH)
    with serve(tmp_path / "web") as server:
        divergence = benchmark(page, server, "backends=wasm&trials=1&profile")["wasm"]["outcome"]["divergence"]
    assert (divergence["failure"], divergence["against"], divergence["first"]["layer"]) == (None, "python", "squash")


def test_a_profile_that_fails_costs_no_trial(page, server):
    is_profiled = "Object.getOwnPropertyDescriptor(Object.values(this.executor.graph.nodes)[0], 'category').get"
    patch_realm(page, on_inference(0, f"if ({is_profiled}) throw Error('No room');"))
    run = benchmark(page, server, "backends=wasm&trials=1&profile")["wasm"]
    assert (run["outcome"]["verdict"], run["breakdown"]) == ("ok", None)
    expect(page.get_by_text("The profile failed: No room.")).to_be_visible()


def test_a_changed_weight_is_traced_to_its_layer(with_intermediates, tmp_path):
    altered = shutil.copytree(with_intermediates, tmp_path / "altered")
    [group] = json.loads((altered / "model.json").read_text())["weightsManifest"]
    weights = np.fromfile(altered / group["paths"][0], "<f4")
    weights[len(weights) // 2] += 50
    weights.tofile(altered / group["paths"][0])
    rehash(altered)
    done = tensorlap("bench", altered, "--backends", "wasm", "--trials", 1, "--profile", status=1)
    assert "first differs from Python in the layer hog" in done.stdout


@pytest.mark.thorough
def test_a_small_op_is_handed_to_the_cpu_and_a_stall_is_counted(page, tmp_path):
    def formula(small, large):
        with tf.name_scope("tiny"):
            doubled = small * 2
        with tf.name_scope("search"):
            places = tf.where(large > 0.5)
        return {"doubled": doubled, "places": places}

    # TF.js hands over tensors of under 128 values on WebGL, and under 1,000 on WebGPU.
    convert(function_of(formula, floats(1, 4), floats(1, 4000), free=()), tmp_path / "web")
    with serve(tmp_path / "web") as server:
        runs = benchmark(page, server, "backends=webgpu,webgl&trials=1&profile")
        for run in runs.values():
            where = {layer["name"]: layer["where"] for layer in run["breakdown"]["layers"]}
            device = "software renderer" if run["outcome"]["engine"]["software"] else "GPU"
            assert (where["tiny"], where["search"]) == ("handed to the CPU", f"{device} and CPU")
            stalls = [move["node"] for move in run["outcome"]["profile"]["transfers"] if move["kind"] == "readback"]
            assert [node.split("/")[0] for node in stalls] == ["search"]
        expect(page.get_by_role("row", name=re.compile("tiny.*handed to the CPU"))).to_be_visible()


@pytest.mark.thorough
@pytest.mark.parametrize("pair", ["webgpu", "tensorlap.webgpu"])
def test_the_gpus_own_timer_is_used_where_there_is_one(page, with_intermediates, pair):
    # Software renderers have timers too. They are passed over for their names, so this hides the names.
    patch_workers(
        page,
        "{ const test = RegExp.prototype.test; RegExp.prototype.test = function (x) { return !this.source.includes('llvmpipe') && test.call(this, x); }; Object.defineProperty(GPUAdapterInfo.prototype, 'isFallbackAdapter', { value: false }); }",
    )
    with serve(with_intermediates) as server:
        profile = benchmark(page, server, f"recipe={pair}&trials=1&profile")[pair]["outcome"]["profile"]
    has_timer = page.evaluate(
        "navigator.gpu.requestAdapter().then((adapter) => adapter.features.has('timestamp-query'))"
    )
    assert profile["timer"] == ("gpu" if has_timer else "wait")
    assert sum(sum(step["gpu_ms"]) for step in profile["steps"]) > 0


@pytest.mark.thorough
def test_bench_reports_a_profile_and_writes_a_trace(trained_file, tmp_path):
    options = ["--backends", "wasm", "--trials", 1, "--trace", tmp_path / "t.json", "--json", tmp_path / "r.json"]
    done = tensorlap("bench", trained_file, *options)
    for words in ("Where the time goes on tensorlap WASM", "logits", "Batched", "Findings"):
        assert words in done.stdout
    [run] = json.loads((tmp_path / "r.json").read_bytes())["runs"]
    assert [point["size"] for point in run["throughputs"] if point["feeding"] == "batched"] == [1, 4, 16, 64, 256]
    trace = json.loads((tmp_path / "t.json").read_bytes())
    assert trace == json.loads(tensorlap("export", "--format", "trace").stdout)
    spans = {kind: [e for e in trace["traceEvents"] if e.get("cat") == kind] for kind in ("model", "layer", "kernel")}
    assert [each["name"] for each in spans["kernel"]] == [step["kernel"] for step in run["outcome"]["profile"]["steps"]]
    for inner, outer in (("kernel", "layer"), ("layer", "model")):
        for span in spans[inner]:
            assert any(o["ts"] <= span["ts"] and span["ts"] + span["dur"] <= o["ts"] + o["dur"] for o in spans[outer])


def test_a_batch_that_changes_the_answers_is_not_ranked(page, tmp_path):
    convert(function_of(lambda x: x + tf.reduce_sum(x, 0), floats(1, 8)), tmp_path / "web")
    with serve(tmp_path / "web") as server:
        run = benchmark(page, server, "backends=wasm&trials=1&profile")["wasm"]
    assert run["outcome"]["verdict"] == "ok"
    assert [point["size"] for point in run["throughputs"] if point["feeding"] == "batched"] == [1]
    assert "not each item's own" in run["sweep_notes"][0]
