"""A fault of the GPU does not reach an app that let `load` choose."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from tests.support.graphs import floats, function_of
from tests.support.packages import evaluate, shipped

KERNEL = floats(300, 300) / 20
# The page's thread and the worker both run this first. It counts the devices, and lets a test tamper with each.
WATCH_DEVICES = """{ const {requestDevice} = GPUAdapter.prototype;
  self.devices = 0;
  GPUAdapter.prototype.requestDevice = async function (wanted) {
    const device = await requestDevice.call(this, wanted);
    self.devices++;
    self.tamper?.(device);
    return device;
  }; }"""
STEPS = """const fallbacks = [], model = await load({...given, onFallback: ({from, to, code}) => fallbacks.push(`${from} ${to} ${code}`)});
  const sums = [];
  for (let step = 0; step < 4; step++) sums.push(await model.predict(Array(300).fill(1)).then((y) => first(y)[0], ({code}) => code));
  return [sums, fallbacks, model.backend];"""
SUMS = pytest.approx(np.arange(1, 5) * KERNEL[:, 0].sum(), abs=1e-3)


def lose_at(submission):
    return f"""const submit = device.queue.submit.bind(device.queue);
      let count = 0;
      device.queue.submit = (work) => {{ if (++count === {submission}) device.destroy(); submit(work); }};"""


BAD_SHADERS = """const create = device.createShaderModule.bind(device);
  device.createShaderModule = ({code}) => create({code: code + " nonsense"});"""
SMALL_BUFFERS = """const limits = Object.fromEntries(Object.keys(GPUSupportedLimits.prototype).map((name) => [name, device.limits[name]]));
  Object.defineProperty(device, "limits", {value: {...limits, maxBufferSize: 2 ** 18 + 2 ** 16}});"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """It has state, and a recipe for WebGPU, which `load` would not choose on a software renderer."""
    folder, total = tmp_path_factory.mktemp("sum"), tf.Variable(tf.zeros([1, 300]))
    recipe = {"kind": "tensorlap-recipe", "format": 2, "backend": "webgpu", "runtime": "tensorlap"}
    (folder / "recipe.json").write_text(json.dumps(recipe))
    function = function_of(lambda x: total.assign_add(x @ KERNEL) * 1.0, floats(1, 300), free=())
    return shipped(function, folder, "--recipe", folder / "recipe.json")


def with_gpu(page, site, tmp_path, script, options):
    """The script runs before the model, in its worker or in the page."""
    [worker] = shutil.copytree(site, tmp_path / "site").glob("worker/worker-*.js")
    worker.write_text(f"{WATCH_DEVICES};{script};{worker.read_text()}")
    return evaluate(page, tmp_path / "site", f"{WATCH_DEVICES};{script};{STEPS}", options)


@pytest.mark.parametrize("worker", [True, pytest.param(False, marks=pytest.mark.thorough)])
@pytest.mark.parametrize(
    ("fault", "fallbacks", "backend"),
    [
        pytest.param(f"if (devices === 1) {{ {lose_at(3)} }}", ["webgpu webgpu lost"], "webgpu", id="lost once"),
        pytest.param(lose_at(2), ["webgpu webgpu lost"] * 2 + ["webgpu wasm lost"], "wasm", id="lost again and again"),
        pytest.param(BAD_SHADERS, ["webgpu wasm shader"], "wasm", id="a shader"),
        pytest.param(SMALL_BUFFERS, ["webgpu wasm memory"], "wasm", id="a weight too large"),
        pytest.param("throw Error('busy')", ["webgpu wasm unavailable"], "wasm", id="no device"),
    ],
)
def test_the_stream_goes_on_and_an_event_says_why(page, site, tmp_path, worker, fault, fallbacks, backend):
    found = with_gpu(page, site, tmp_path, f"self.tamper = (device) => {{ {fault} }}", {"worker": worker})
    assert found == [SUMS, fallbacks, backend]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (f"if (devices === 1) {{ {lose_at(3)} }}", [SUMS, ["webgpu webgpu lost"], "webgpu"]),
        (BAD_SHADERS, [["shader"] * 4, [], "webgpu"]),
    ],
    ids=["lost", "a shader"],
)
def test_a_backend_that_the_app_chose_is_started_again_and_never_left(page, site, tmp_path, fault, expected):
    assert with_gpu(page, site, tmp_path, f"self.tamper = (device) => {{ {fault} }}", {"backend": "webgpu"}) == expected


def test_a_stream_on_webgl_outlives_its_lost_contexts(page, site, tmp_path):
    """Each context is lost at its second readback."""
    script = """{ const {fenceSync, readPixels} = WebGL2RenderingContext.prototype;
      WebGL2RenderingContext.prototype.readPixels = function (...given) { this.isReading = true; readPixels.apply(this, given); };
      WebGL2RenderingContext.prototype.fenceSync = function (...given) {
        if (this.isReading && this.hasRead && self.losses++ < 2) this.getExtension("WEBGL_lose_context").loseContext();
        this.hasRead = this.isReading;
        return fenceSync.apply(this, given);
      };
      self.losses = 0; }"""
    assert with_gpu(page, site, tmp_path, script, {"backend": "webgl"}) == [SUMS, ["webgl webgl lost"] * 2, "webgl"]
