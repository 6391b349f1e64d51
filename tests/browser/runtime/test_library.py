"""Our runtime as an app uses it: its promises, and its failures."""

import itertools
import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from scripts.walk.arrays import floats, integers
from scripts.walk.stock import OWN_OPTIONS, OWN_WASM, OWN_WEBGL, OWN_WEBGPU
from tensorlap.converter import convert
from tests.support.graphs import function_of, model_json

KERNEL = floats(4, 300)
# `x(rows)` is an input whose row N holds N, and `failure` gives what a promise rejects with.
PRELUDE = """const load = (url, given) => tensorlap.load(url, {backend, ...given}), url = "/model/model.json";
  const x = (rows, scale = 1) => ({x0: {shape: [rows, 4], data: Float32Array.from({length: 4 * rows}, (_, at) => scale * (at >> 2))}});
  const first = (outputs) => [...Object.values(outputs)[0].data];
  const failure = (promise) => promise.then(() => "no failure", ({name, code, message}) => `${name} ${code}: ${message}`);"""


def answer(rows, scale=1):
    return pytest.approx((np.arange(rows)[:, None] * scale * np.ones(4) @ KERNEL)[:, :2].ravel().tolist(), abs=1e-3)


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    function = function_of(lambda x: {"y": (x @ KERNEL)[:, :2]}, floats(1, 4))
    return convert(function, tmp_path_factory.mktemp("product"), shard_bytes=1024).path


@pytest.fixture
def js(stock, product, request):
    """On WebGPU, unless the test is marked `on_each`."""
    own = getattr(request, "param", OWN_WEBGPU[0])
    name = OWN_OPTIONS[own]["backend"]
    return lambda body, folder=product: stock.evaluate(folder, own, f"async (backend) => {{ {PRELUDE} {body} }}", name)


on_each = pytest.mark.parametrize("js", [OWN_WEBGPU[0], OWN_WEBGL[0], OWN_WASM[0]], indirect=True)


def test_a_model_describes_itself_and_an_inference_is_one_submission(js):
    found = js("""const model = await load(url, {backend: "webgpu", shapes: {x0: [3, 4]}}), {device} = model;
      const shaders = model.usage.shaders, calls = [];
      await model.run(x(3));
      for (const [owner, name] of [[device.queue, "submit"], [device, "createBuffer"], [device, "createBindGroup"]]) {
        const original = owner[name];
        owner[name] = (...given) => (calls.push(name), original.apply(owner, given));
      }
      const {y} = await model.run(x(3));
      return [model.inputs, model.outputs, y.shape, [...y.data], calls, model.usage.shaders - shaders];""")
    ports = [[{"name": name, "dtype": "float32", "shape": [None, width]}] for name, width in (("x0", 4), ("y", 2))]
    assert found == [*ports, [3, 2], answer(3), ["submit"], 0]


@on_each
def test_calls_overlap_and_an_input_is_free_at_once(js):
    found = js("""const model = await load(url);
      const runs = [1, 2, 3, 4, 5, 6, 7, 2, 2].map((rows, at) => {
        const inputs = x(rows, at), run = model.run(inputs);
        inputs.x0.data.fill(99);
        return run;
      });
      return (await Promise.all(runs)).map(first);""")
    assert found == [answer(rows, at) for at, rows in enumerate([1, 2, 3, 4, 5, 6, 7, 2, 2])]


@on_each
def test_ever_new_sizes_take_neither_more_memory_nor_more_shaders(js):
    early, late, disposed = js("""const model = await load(url), usages = [];
      for (let rows = 68; rows > 16; rows--) { // fewer rows have lower tiles
        await model.run(x(rows));
        usages.push(model.usage);
      }
      model.dispose();
      return [usages[7], usages.at(-1), [model.usage.bytes, await failure(model.run(x(1)))]];""")
    assert (late["shaders"], late["bytes"] <= early["bytes"]) == (early["shaders"], True)
    assert disposed == [0, "TensorlapError disposed: The model has been disposed of. Load it again."]


@pytest.mark.parametrize(
    ("options", "chosen"),
    [("{device: await (await navigator.gpu.requestAdapter()).requestDevice()}", "webgpu"), ("{}", "wasm")],
)
def test_buffers_go_in_and_out_unless_wasm_was_asked_for(js, options, chosen):
    found = js(
        f"const model = await tensorlap.load(url, {options});"
        + """
      const {device} = model, {COPY_SRC, COPY_DST, MAP_READ} = GPUBufferUsage;
      const data = device.createBuffer({size: 48, usage: COPY_SRC | COPY_DST});
      device.queue.writeBuffer(data, 0, x(3).x0.data);
      const {y} = await model.run({x0: {data, shape: [3, 4]}}, {outputs: "buffers"});
      await model.run(x(3, 5));
      model.dispose();
      const staging = device.createBuffer({size: 24, usage: MAP_READ | COPY_DST}), encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(y.data, 0, staging, 0, 24);
      device.queue.submit([encoder.finish()]);
      await staging.mapAsync(GPUMapMode.READ);
      return [model.backend, [...new Float32Array(staging.getMappedRange())]];"""
    )
    assert found == [chosen, answer(3)]


def test_a_model_that_was_asked_to_run_on_wasm_has_no_buffers(js):
    message = js("return failure((await load(url, {backend: 'wasm'})).run(x(1), {outputs: 'buffers'}));")
    assert message.startswith("TensorlapError unavailable: The model has no WebGPU device.")


@on_each
def test_it_runs_in_a_worker_whose_first_request_for_an_adapter_gets_none(js):
    found = js("""const library = `${location.origin}/runtime/index.js`;
      const code = `const ask = navigator.gpu.requestAdapter.bind(navigator.gpu);
        navigator.gpu.requestAdapter = async () => { navigator.gpu.requestAdapter = ask; return null; };
        onmessage = ({data}) => import("${library}").then(({load}) => load("${location.origin}${url}", {backend: "${backend}"}))
          .then((model) => model.run(data)).then(postMessage, (error) => postMessage({y: {data: [error.message]}}));`;
      const worker = new Worker(URL.createObjectURL(new Blob([code], {type: "text/javascript"})));
      worker.postMessage(x(2));
      return first((await new Promise((resolve) => worker.onmessage = resolve)).data);""")
    assert found == answer(2)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ("{image: x(1).x0}", "The model has no input image. Its inputs are x0."),
        ("{}", "The input x0 is missing."),
        ("{x0: {data: new Int32Array(4), shape: [1, 4]}}", "must be of the type Float32Array, not Int32Array"),
        ("{x0: {data: new Float32Array(5), shape: [1, 5]}}", "has the shape [1, 5], and the model takes [any, 4]"),
        ("{x0: {data: new Float32Array(7), shape: [2, 4]}}", "has 7 values, and the shape [2, 4] needs 8"),
        ("{x0: new Float32Array(4)}", "Give it as { data, shape }."),
        ("new Float32Array(4)", "Give the inputs by name, in an object with the keys x0."),
        ("{x0: {...x(1).x0, shape: model.inputs[0].shape}}", "has the shape [null,4]. Give every size as a number"),
        ("x(1), {output: 'buffers'}", "There is no option output. Choose from outputs, entry."),
    ],
)
def test_a_wrong_input_is_named_and_the_model_still_works(js, inputs, cause):
    message, after = js(
        f"const model = await load(url); return [await failure(model.run({inputs})), first(await model.run(x(2)))];"
    )
    assert message.startswith("TensorlapError input: ")
    assert cause in message
    assert after == answer(2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("{backend: 'cpu'}", "The option backend is cpu. Give webgpu or webgl or wasm."),
        ("{backend: 'webgl', half: true}", "The option half does not apply to webgl."),
        ("{backend: 'webgl', tiling: 'wide'}", 'The option tiling: "wide" does not apply to webgl.'),
        ("{threads: 0}", "The option threads is 0. Give a whole number from 1 up."),
        ("{backend: 'wasm', tiling: 'software'}", 'The option tiling: "software" does not apply to wasm.'),
        ("{device: navigator.gpu.requestAdapter()}", "must be of the type GPUDevice, not Promise."),
        ("{fetch: {headers: {}}}", "must be of the type Function, not Object."),
        ("{shapes: [1, 4]}", "must be of the type Object, not Array."),
        ("{shape: {x0: [1, 4]}}", "There is no option shape. Choose from backend, shapes,"),
    ],
)
def test_a_wrong_option_is_named(js, options, cause):
    message = js(f"return failure(load(url, {options}));")
    assert message.startswith("TensorlapError input: ")
    assert cause in message


def test_a_fault_in_the_callers_function_is_reported_as_theirs(js):
    assert js("""const reported = new Promise((resolve) => addEventListener("error", resolve, {once: true}));
      const model = await load(url, {onDownloaded() { throw Error("mine"); }});
      return [(await reported).error.message, first(await model.run(x(2)))];""") == ["mine", answer(2)]


@pytest.mark.parametrize(
    ("js", "outputs"),
    [*itertools.product([OWN_WEBGPU[0], OWN_WASM[0]], ["arrays", "buffers"]), (OWN_WEBGL[0], "arrays")],
    indirect=["js"],
)
def test_an_index_out_of_range_rejects_as_in_tensorflow(js, outputs, tmp_path):
    convert(function_of(lambda ids: tf.gather(floats(10, 4), ids), integers(1)), tmp_path)
    found = js(
        f"const outputs = '{outputs}';"
        """const model = await load(url, {backend: backend === "wasm" ? undefined : backend});
        const run = (id) => failure(model.run({x0: {data: Int32Array.of(id), shape: [1]}}, {outputs}));
        return [await run(10), await run(-1), await run(9)];""",
        tmp_path,
    )
    assert ["an index that is not within 10" in each for each in found] == [True, True, False]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda shard: shard.write_bytes(shard.read_bytes()[:-4]), "download: group1-shard2of5.bin is too short"),
        (lambda shard: shard.write_bytes(shard.read_bytes() * 2), "download: group1-shard2of5.bin is too long"),
        (lambda shard: shard.write_bytes(shard.read_bytes()[::-1]), "group1-shard2of5.bin is damaged"),
        (lambda shard: shard.unlink(), "group1-shard2of5.bin could not be downloaded: the server answered 404"),
        (lambda shard: shard.with_name("model.json").write_text("<html>"), "model.json is not a TF.js model"),
    ],
)
@on_each
def test_a_damaged_file_is_named(js, product, damage, cause, tmp_path):
    damage(shutil.copytree(product, tmp_path / "copy") / "group1-shard2of5.bin")
    assert cause in js("return failure(load(url));", tmp_path / "copy")


def test_a_page_that_is_no_secure_context_checks_the_shards_too(js, product, tmp_path):
    shard = shutil.copytree(product, tmp_path / "copy") / "group1-shard2of5.bin"
    body = """Object.defineProperty(crypto, "subtle", {value: undefined, configurable: true});
      return failure(load(url)).finally(() => delete crypto.subtle);"""
    assert js(body, shard.parent) == "no failure"
    shard.write_bytes(shard.read_bytes()[::-1])
    assert "group1-shard2of5.bin could not be downloaded" in js(body, shard.parent)


def test_every_op_that_it_lacks_is_named_in_one_error(js, product, tmp_path):
    document = model_json(product)
    del document["tensorlapGraph"]
    computed = [node for node in document["modelTopology"]["node"] if "MatMul" in node["op"] or "Slice" in node["op"]]
    for node, op in zip(computed, ["RFFT", "Bincount"], strict=True):
        node["op"] = op
    (shutil.copytree(product, tmp_path / "copy") / "model.json").write_text(json.dumps(document))
    message = js("return failure(load(url));", tmp_path / "copy")
    assert message.startswith(
        "TensorlapError unsupported: The tensorlap runtime does not run these ops: Bincount, RFFT."
    )


def test_the_gpus_failures_reject_with_their_cause(js):
    lost, shader, memory = js("""const newDevice = async () => (await navigator.gpu.requestAdapter()).requestDevice();
      const model = await load(url);
      await model.run(x(2));
      model.device.destroy();
      const device = await newDevice(), create = device.createShaderModule.bind(device);
      device.createShaderModule = ({code}) => create({code: code + " nonsense"});
      const small = await load(url, {device: await newDevice()});
      const rows = Math.ceil(small.device.limits.maxStorageBufferBindingSize / 4 / 300) + 1;
      return [await failure(model.run(x(2))), await failure(load(url, {device, shapes: {x0: [1, 4]}})), await failure((async () => small.run(x(rows)))())];""")
    assert lost.startswith("TensorlapError lost: The WebGPU device was lost")
    assert shader.startswith("TensorlapError shader: The shader for ")
    assert memory.startswith("TensorlapError memory: A tensor of the node ")


@pytest.mark.parametrize(
    "workers", ["", "Worker = function () { throw Error('forbidden'); };"], ids=["allowed", "forbidden"]
)
def test_many_shards_are_checked_with_or_without_a_worker(js, workers, tmp_path):
    function = function_of(lambda x: {"y": (x @ KERNEL)[:, :2], "z": x @ floats(4, 4000)}, floats(1, 4))
    convert(function, tmp_path, shard_bytes=1024)
    body = f"""const own = Worker;
      {workers}
      const found = await load(url).then(async (model) => first(await model.run(x(2))), String);
      Worker = own;
      return found;"""
    assert js(body, tmp_path) == answer(2)
    [shard] = tmp_path.glob("group1-shard60of*")
    shard.write_bytes(shard.read_bytes()[::-1])
    assert f"{shard.name} is damaged" in js(body, tmp_path)
