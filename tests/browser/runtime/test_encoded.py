"""The kernels that read weights as they are stored, at sizes that fill no block, panel or tile."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from scripts.walk.arrays import floats, integers
from scripts.walk.stock import OTHER_TILINGS, OWN_RUNTIME, OWN_WASM, OWN_WEBGL, OWN_WEBGPU, Failure
from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.converter.differences import largest, relative_error
from tensorlap.converter.quantise import plan
from tensorlap.converter.quantise.matrices import IntegerMatrix
from tensorlap.converter.quantise.rounding import Rounded
from tests.support.graphs import function_of
from tests.support.quantised import cases_of, encoded_nodes, layered, on_a_grid

EVERY_KERNEL = (*OWN_WEBGPU, *OWN_WASM[:2], OWN_WEBGL[0])  # both tilings, and relaxed and plain SIMD
WAYS = [("int8", False), ("int8", True), ("int4", False), ("int4", True), ("float16", False)]
NO_PACKED_DOTS = "() => { Object.defineProperty(navigator.gpu, 'wgslLanguageFeatures', {value: new Set()}); }"


@pytest.fixture
def rounding(monkeypatch):
    """Has every layer round its input, or none. In int8, every other one does so in blocks of 24."""

    def choose(rounds):
        def forced(choice, offers, *_):
            def changed(at, name, each):
                if not (rounds and isinstance(each, IntegerMatrix) and offers.by_name[name].layers):
                    return each
                return replace(each, rounds=True, block=24 if each.kind == "int8" and at % 2 else each.block)

            return Rounded({name: changed(at, name, each) for at, (name, each) in enumerate(choice.items())})

        monkeypatch.setattr(plan, "with_rounding", forced)

    return choose


def assert_as_in_python(stock, report, backends=EVERY_KERNEL, tolerance=2e-5):
    cases = cases_of(report.path)[:3]
    for backend in backends:
        for found, (_, _, expected) in zip(stock.run(report, backend, [x for x, _, _ in cases]), cases, strict=True):
            errors = {
                name: relative_error(ours, y, largest(y) or 1)
                for ours, (name, y) in zip(found, expected.items(), strict=True)
            }
            assert {name: error for name, error in errors.items() if error > tolerance} == {}, backend


def weights(kind, *shape, seed):
    """Every other one has zeros of its own, as a quantised file's may."""
    if seed % 2 or kind == "float16":
        return floats(*shape, seed=seed) / 8
    return on_a_grid(shape, -128, 127, seed=seed) if kind == "int8" else on_a_grid(shape, 0, 15, 16, seed)


@pytest.mark.parametrize(("kind", "rounds"), WAYS)
def test_products_and_tables(stock, rounding, kind, rounds, tmp_path):
    wide, odd, tall, narrow = (
        weights(kind, *shape, seed=seed) for seed, shape in enumerate([(150, 72), (150, 37), (150, 22), (150, 9)])
    )
    table, tied = floats(43, 70, seed=5), floats(29, 150, seed=6)

    def formula(x, ids):
        return {
            "wide": tf.nn.relu(x @ wide + 1),
            "odd": x @ odd,
            "row": x[:1] @ tall,
            "rows": x[:2] @ narrow,
            "table": tf.gather(table, ids) * 2,
            "tied": tf.matmul(x, tied, transpose_b=True),
            "entries": tf.gather(tied, ids % 29),
        }

    rounding(rounds)
    samples = {"x0": [floats(11, 150, seed=seed) + seed for seed in range(2)], "x1": [integers(7, high=43)] * 2}
    source = function_of(formula, floats(11, 150), integers(7), free=())
    report = convert(source, tmp_path, quantize={kind: ["*"]}, samples=samples)
    found = [
        (node["op"], node["attrs"]["kind"], node["attrs"].get("rounds", False)) for node in encoded_nodes(tmp_path)
    ]
    assert found.count(("EncodedMatMul", kind, rounds)) == (4 if kind == "float16" else 5)
    assert ("EncodedGather", kind, False) in found
    assert_as_in_python(stock, report)
    for backend, stray in ((OWN_WASM[0], 43), (OWN_WEBGPU[0], 47), (OWN_WASM[0], -1)):
        with pytest.raises(Failure, match="not within 43"):
            stock.run(report, backend, [{"x0": floats(11, 150), "x1": np.full(7, stray, "int32")}])


@pytest.mark.parametrize(("kind", "rounds"), WAYS)
def test_convolutions(stock, rounding, kind, rounds, tmp_path):
    plain, strided, dilated, pixel, turned = (
        weights(kind, *shape, seed=seed)
        for seed, shape in enumerate([(3, 3, 44, 18), (2, 3, 44, 10), (3, 3, 44, 8), (1, 1, 44, 26), (3, 3, 6, 44)])
    )

    def formula(x):
        return {
            "plain": tf.nn.conv2d(x, plain, 1, "SAME"),
            "strided": tf.nn.conv2d(x, strided, 2, "SAME"),
            "dilated": tf.nn.conv2d(x[:, :7], dilated, 1, "VALID", dilations=2),
            "pixel": tf.nn.conv2d(x, pixel, 2, "SAME"),
            "turned": tf.nn.conv2d_transpose(x[:, :2, :2], turned, [2, 4, 4, 6], 2),
        }

    rounding(rounds)
    x = floats(2, 13, 12, 44)
    report = convert(function_of(formula, x, free=()), tmp_path, quantize={kind: ["*"]}, samples=x)
    assert [node["op"] for node in encoded_nodes(tmp_path)].count("EncodedConv") == 4
    assert_as_in_python(stock, report)


@pytest.mark.thorough
@pytest.mark.parametrize(("kind", "rounds"), WAYS)
def test_products_of_random_sizes(stock, rounding, kind, rounds, tmp_path):
    rng = np.random.default_rng(WAYS.index((kind, rounds)))
    sizes = np.column_stack([rng.integers(1, 24, 8), rng.integers(33, 300, 8), 2 * rng.integers(16, 90, 8)]).tolist()
    sizes.append([400, 520, 330])  # enough for threads, and for a GPU's larger tiles
    matrices = [weights(kind, depth, columns, seed=seed) for seed, (_, depth, columns) in enumerate(sizes)]

    def formula(x):
        return [x[:rows, :depth] @ matrix for (rows, depth, _), matrix in zip(sizes, matrices, strict=True)]

    rounding(rounds)
    x = floats(400, 520)
    report = convert(function_of(formula, x, free=()), tmp_path, quantize={kind: ["*"]}, samples=x)
    assert len(encoded_nodes(tmp_path)) == len(sizes)
    assert_as_in_python(stock, report, OWN_RUNTIME[:4] + OWN_RUNTIME[5:] + OTHER_TILINGS)


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_the_quick_dot_product_stays_within_seven_bits(stock, rounding, kind, tmp_path):
    """Outside them x86 takes a byte as unsigned and saturates, where plain SIMD, Python and ARM take it as signed."""
    lowest, highest = (-128, 127) if kind == "int8" else (-8, 7)
    matrix = np.where(floats(64, 24) > 0, highest, lowest).astype("float32") / 16
    matrix[:, 0], matrix[:, 1] = lowest / 16, highest / 16
    matrix[:3] = np.array([lowest, highest, 1])[:, None] / 16
    signs = np.sign(floats(64))
    x = np.array(
        [signs, -signs, np.ones(64), np.zeros(64), *(np.eye(64)[:2] * 2 - 1), signs * 1e-38, floats(64)], "float32"
    )
    rounding(True)
    scaled = [x * np.float32(scale) for scale in (1, 1e30, 1e-20)]
    report = convert(function_of(lambda x: x @ matrix, x, free=()), tmp_path, quantize=kind, samples=scaled)
    assert encoded_nodes(tmp_path)[0]["attrs"]["rounds"]
    assert_as_in_python(stock, report)

    x[1, 40], x[2, 3] = np.nan, np.inf
    for backend in EVERY_KERNEL:
        [[found]] = stock.run(report, backend, [{"x0": x}])
        assert (~np.isfinite(found)).all(1).tolist() == [False, True, True, *[False] * 5], backend


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_a_gpu_without_packed_dot_products_gives_the_same(stock, rounding, kind, tmp_path):
    rounding(True)
    report = convert(layered((70, 40)), tmp_path, quantize={kind: ["*"]})
    body = """async () => {
      const lines = [], {log} = console;
      console.log = (line) => lines.push(line);
      (await tensorlap.load("/model/model.json", {backend: "webgpu", debug: true, shapes: {x: [1, 70]}})).dispose();
      await new Promise((resolve) => setTimeout(resolve, 100));
      console.log = log;
      return ["fn dots", "dot4I8Packed"].map((word) => lines.join().includes(word));
    }"""
    assert stock.evaluate(tmp_path, OWN_WEBGPU[0], body) == [True, True]
    try:
        stock.evaluate(tmp_path, OWN_WEBGPU[0], NO_PACKED_DOTS)
        assert stock.evaluate(tmp_path, OWN_WEBGPU[0], body) == [True, False]
        assert_as_in_python(stock, report, OWN_WEBGPU[:1])
    finally:
        stock.forget(OWN_WEBGPU[0])


def test_every_half_precision_number_is_decoded_exactly(stock, tmp_path):
    halves = np.arange(2**16, dtype="uint16").view("float16")
    table = halves[np.isfinite(halves)].astype("float32").reshape(-1, 64)
    report = convert(function_of(lambda ids: tf.gather(table, ids), integers(3)), tmp_path, quantize="float16")
    assert [node["op"] for node in encoded_nodes(tmp_path)] == ["EncodedGather"]
    for backend in OWN_RUNTIME[1:3]:
        [[found]] = stock.run(report, backend, [{"x0": np.arange(len(table), dtype="int32")}])
        np.testing.assert_array_equal(found, table)


@pytest.mark.parametrize("kind", ["int8", "int4", "float16"])
def test_weights_take_no_more_memory_than_they_are_stored_in(stock, kind, tmp_path):
    report = convert(layered((1024, 2048)), tmp_path, quantize={kind: ["*kernel"]})
    body = """async (backend) => {
      const model = await tensorlap.load("/model/model.json", {backend, threads: 1});
      await model.run({x: {data: new Float32Array(1024), shape: [1, 1024]}});
      model.dispose();
      return model.usage.peakBytes;
    }"""
    for backend in ("wasm", "webgpu"):
        assert (
            report.weight_bytes
            < stock.evaluate(tmp_path, OWN_WASM[0], body, backend)
            < 1.05 * report.weight_bytes + 2**18
        )


@pytest.mark.parametrize("kind", ["int8", "float16"])
def test_a_recurrent_layer_reads_its_weights_in_its_loop(stock, kind, tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((None, 24)), keras.layers.GRU(32, return_sequences=True)])
    report = convert(model, tmp_path, quantize=kind)
    assert report.quantisation.rounded_inputs == (2 if kind == "int8" else 0)
    assert_as_in_python(stock, report, OWN_RUNTIME[1:3], read_bundle(tmp_path).manifest.reference.tolerance)


def test_an_encoded_table_is_split_across_the_gpus_buffers(stock, tmp_path):
    table = on_a_grid((60, 12_003), -128, 127).T
    convert(function_of(lambda ids: tf.gather(table, ids), integers(3)), tmp_path, quantize="int8")
    body = """async (ids) => {
      const device = await (await navigator.gpu.requestAdapter()).requestDevice(), limits = {};
      for (const name in device.limits) limits[name] = device.limits[name];
      Object.defineProperty(device, "limits", {value: {...limits, maxStorageBufferBindingSize: 2 ** 19}});
      const model = await tensorlap.load("/model/model.json", {device});
      return [...Object.values(await model.run({x0: {data: Int32Array.from(ids), shape: [ids.length]}}))[0].data];
    }"""
    ids = [*range(0, 12_003, 97), 12_002]
    np.testing.assert_allclose(stock.evaluate(tmp_path, OWN_WEBGPU[0], body, ids), table[ids].ravel(), rtol=1e-5)
