"""What our runtime learns by timing a device: which backend to take, and which variant of each heavy kernel."""

import pytest
import tensorflow as tf

from scripts.walk.arrays import floats
from scripts.walk.stock import OWN_WEBGPU
from tensorlap.converter import convert
from tests.support.gpus import NO_WEBGPU, REAL_WEBGL, REAL_WEBGPU
from tests.support.graphs import function_of
from tests.support.sites import static_site

PRELUDE = """const {load} = await import("./runtime/index.js");
  const run = async (model, rows) => [...(await model.run({x0: {shape: [rows, 256], data: new Float32Array(256 * rows).map((_, at) => Math.sin(at))}})).y.data];
  const until = async (find) => { for (let found; ; await new Promise((resolve) => setTimeout(resolve, 50))) if (found = await find()) return found; };
  const remembered = () => until(async () => (await (await caches.open("tensorlap-timings")).matchAll())[0]?.json());"""
# It notes each pipeline's text as that is dispatched. A wait for the GPU is long, unless the last was a staged kernel's.
STAGED_IS_FASTEST = """const codes = new WeakMap(), {createShaderModule, createComputePipelineAsync} = GPUDevice.prototype;
  let last = "";
  GPUDevice.prototype.createShaderModule = function ({code}) {
    const module = createShaderModule.call(this, {code: code.includes("lefts") ? tamper(code) : code});
    return codes.set(module, code), module;
  };
  GPUDevice.prototype.createComputePipelineAsync = async function (wanted) {
    const pipeline = await createComputePipelineAsync.call(this, wanted);
    return codes.set(pipeline, codes.get(wanted.compute.module)), pipeline;
  };
  const {setPipeline} = GPUComputePassEncoder.prototype, {onSubmittedWorkDone} = GPUQueue.prototype;
  GPUComputePassEncoder.prototype.setPipeline = function (pipeline) { last = codes.get(pipeline); setPipeline.call(this, pipeline); };
  const {now} = performance, isStaged = () => last.includes("lefts: array<vec4f, 128>");
  let delay = 0;
  performance.now = () => now.call(performance) + delay;
  GPUQueue.prototype.onSubmittedWorkDone = async function () {
    await onSubmittedWorkDone.call(this);
    if (last) delay += isStaged() ? 1e4 : 1e5;
    last = "";
  };"""


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    """Each row takes 65,536 multiply-adds."""
    function = function_of(lambda x: {"y": tf.tanh(x @ floats(256, 256) / 16)}, floats(1, 256))
    return convert(function, tmp_path_factory.mktemp("dense")).path


def evaluate(page, folder, disguise, body):
    page.add_init_script(disguise)
    with static_site(folder, with_runtime=True) as address:
        page.goto(address + "model.json")
        return page.evaluate(f"async () => {{ {PRELUDE} {body} }}")


@pytest.mark.parametrize(
    ("disguise", "rows", "chosen"),
    [
        pytest.param(REAL_WEBGPU, 5000, "webgpu", id="WebGPU"),
        pytest.param(REAL_WEBGPU, 1, "wasm", id="too little work"),
        pytest.param("", 5000, "wasm", id="software"),
        pytest.param(NO_WEBGPU, 5000, "wasm", id="WebGL in software"),
        pytest.param(NO_WEBGPU + REAL_WEBGL, 5000, "webgl", id="WebGL"),
    ],
)
def test_a_first_visit_takes_a_real_gpu_for_enough_work_and_fetches_that_backend_alone(
    page, dense, disguise, rows, chosen
):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url.rpartition("/")[2].partition("-")[0]))
    body = f'return (await load("model.json", {{shapes: {{x0: [{rows}, 256]}}}})).backend;'
    assert evaluate(page, dense, disguise, body) == chosen
    assert {"wasm", "webgl", "webgpu"} & set(fetched) == {chosen}


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("disguise", "gpu"), [(REAL_WEBGPU, "webgpu"), (NO_WEBGPU + REAL_WEBGL, "webgl")], ids=["WebGPU", "WebGL"]
)
def test_a_later_visit_goes_by_what_the_first_one_measured(page, dense, disguise, gpu):
    """The disguised renderer is many times slower than WASM."""
    body = """const chosen = async () => (await load("model.json", {shapes: {x0: [5000, 256]}})).backend;
      const before = await chosen();
      await run(await load("model.json"), 1);
      const {gpu, wasm} = await remembered();
      return [before, gpu.perMultiplyAdd > wasm.perMultiplyAdd && wasm.perMultiplyAdd > 0, await chosen()];"""
    assert evaluate(page, dense, disguise, body) == [gpu, True, "wasm"]


@pytest.mark.thorough
@pytest.mark.parametrize(("tampering", "is_taken"), [("code", True), ("code.replace('sum0_0 +=', 'sum0_0 -=')", False)])
def test_the_fastest_variant_is_taken_and_remembered_unless_its_answer_differs(page, dense, tampering, is_taken):
    body = f"""const tamper = (code) => {tampering};
      {STAGED_IS_FASTEST}
      const open = () => load("model.json", {{tiling: "hardware"}}), model = await open();
      const before = await run(model, 9), wasStaged = isStaged();
      const [[, winner]] = await remembered();
      const after = await until(async () => {{ const found = await run(model, 9); return isStaged() === (winner === "staged") && found; }});
      await run(await open(), 9);
      return [wasStaged, winner === "staged", isStaged(), before, after];"""
    *staged, before, after = evaluate(page, dense, "", body)
    assert (staged, after) == ([False, is_taken, is_taken], pytest.approx(before, abs=1e-5))


def test_half_precision_halves_the_tensors_between_kernels_and_sums_in_float32(stock, tmp_path):
    """In half precision a sum of ones would stop at 2,048."""

    def formula(x):
        wide = tf.nn.relu(x @ (abs(floats(4, 4096)) + 1))
        return {"y": tf.nn.relu(wide @ (abs(floats(4096, 8)) / 4))[:, 1:] @ floats(7, 3)}

    convert(function_of(formula, floats(64, 4), free=()), tmp_path)
    body = """async (half) => { const model = await tensorlap.load("/model/model.json", {backend: "webgpu", half}), before = model.usage.bytes;
      const {y} = await model.run({x0: {shape: [64, 4], data: new Float32Array(256).fill(0.3)}});
      return [[...y.data], model.usage.bytes - before]; }"""
    (full, full_bytes), (half, half_bytes) = (
        stock.evaluate(tmp_path, OWN_WEBGPU[0], body, each) for each in (False, True)
    )
    assert full != half == pytest.approx(full, abs=2e-3 * max(map(abs, full)))
    assert half_bytes < 0.55 * full_bytes


def test_half_precision_stops_at_its_largest_value_and_keeps_infinity_and_nan(stock, tmp_path):
    convert(function_of(lambda x: {"y": tf.cumsum(2 * x, 1)}, floats(8, 1), free=()), tmp_path)
    body = """async () => { const model = await tensorlap.load("/model/model.json", {backend: "webgpu", half: true});
      const data = Float32Array.of(1, -1e9, 1e9, Infinity, -Infinity, NaN, 32752, -0.25);
      return [...(await model.run({x0: {shape: [8, 1], data}})).y.data].join(" "); }"""
    assert stock.evaluate(tmp_path, OWN_WEBGPU[0], body) == "2 -65504 65504 Infinity -Infinity NaN 65504 -0.5"
