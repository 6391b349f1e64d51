"""What is particular to our runtime's WebGL backend: its textures, its passes, and its failures."""

import numpy as np
import pytest
import tensorflow as tf

from scripts.walk.arrays import floats, integers
from scripts.walk.comparison import Outcome, compare, of_function
from scripts.walk.stock import OWN_WASM, OWN_WEBGL
from tensorlap.converter import convert
from tests.support.commands import ROOT
from tests.support.graphs import function_of
from tests.support.onnx_models import MODELS, saved

KERNEL = floats(5, 7)
# `patched` replaces one of WebGL's methods while some work runs.
PRELUDE = """const load = () => tensorlap.load("/model/model.json", {backend: "webgl"}), GL = WebGL2RenderingContext.prototype;
  const run = async (model) => [...(await model.run({x0: {shape: [9, 5], data: new Float32Array(45).fill(1)}})).y.data];
  const failure = (promise) => promise.then(() => "no failure", ({code, message}) => `${code}: ${message}`);
  const patched = async (name, change, work) => {
    const own = GL[name];
    GL[name] = function (...given) { return change((...others) => own.apply(this, others), this, ...given); };
    try { return await work(); } finally { GL[name] = own; }
  };"""
ANSWER = pytest.approx((np.ones((9, 5)) @ KERNEL).ravel().tolist(), abs=1e-5)


@pytest.fixture(scope="module")
def js(stock, tmp_path_factory):
    """A shard ends in the middle of a texel."""
    function = function_of(lambda x: {"y": x @ KERNEL}, floats(9, 5), free=())
    folder = convert(function, tmp_path_factory.mktemp("product"), shard_bytes=52).path
    return lambda body: stock.evaluate(folder, OWN_WEBGL[0], f"async () => {{ {PRELUDE} {body} }}")


def test_a_readback_goes_through_a_buffer_and_a_later_run_makes_no_texture(js):
    found = js("""const model = await load(), targets = [];
      await run(model);
      const note = (read, gl, ...given) => (targets.push(typeof given.at(-1)), read(...given));
      return [await patched("readPixels", note, () => patched("createTexture", () => null, () => run(model))), [...new Set(targets)]];""")
    assert found == [ANSWER, ["number"]]


def test_a_device_that_writes_one_plane_at_a_time_gives_the_same(js):
    assert (
        js("""const one = (get, gl, name) => name === gl.MAX_DRAW_BUFFERS ? 1 : get(name);
      return patched("getParameter", one, async () => run(await load()));""")
        == ANSWER
    )


@pytest.mark.thorough
def test_no_output_is_read_before_it_is_drawn(stock, tmp_path):
    """Its outputs take textures that earlier draws read. Mesa's race then shows in about one first run of four."""
    report = convert(saved(MODELS["recurrent"], tmp_path / "model.onnx"), tmp_path / "out")
    feed = {"x": floats(4, 3, 3), "h": floats(2, 3, 4)}
    [expected] = stock.run(report, OWN_WASM[0], [feed])
    for _ in range(12):
        for found in stock.run(report, OWN_WEBGL[0], [feed, feed]):
            assert found == [pytest.approx(each, abs=1e-5) for each in expected]


def test_padding_hides_a_neighbours_nan_where_mix_multiplies_as_on_metal(stock, tmp_path):
    def formula(x):
        return {
            "y": tf.nn.conv2d(x, floats(3, 3, 4, 4), 1, "SAME")
            + tf.nn.depthwise_conv2d(x, floats(3, 3, 4, 1), [1] * 4, "SAME")
        }

    convert(function_of(formula, floats(2, 3, 3, 4), free=()), tmp_path)
    body = """const mix = "#define mix(a, b, c) ((a) * (1.0 - vec4(c)) + (b) * vec4(c))\\nprecision";
      const model = await patched("shaderSource", (set, gl, shader, code) => set(shader, code.replace("precision", mix)), load);
      const {y} = await model.run({x0: {shape: [2, 3, 3, 4], data: new Float32Array(72).fill(0).fill(NaN, 36)}});
      return [...y.data.slice(0, 36)];"""
    assert stock.evaluate(tmp_path, OWN_WEBGL[0], f"async () => {{ {PRELUDE} {body} }}") == [0] * 36


def test_layers_with_and_without_a_clamp_share_shaders_and_the_second_kind_is_not_clamped(stock, tmp_path):
    def formula(x):
        hidden = tf.nn.relu(x @ floats(8, 12) + floats(12))
        return {"y": hidden @ floats(12, 4) + np.float32([-np.inf, np.inf, np.nan, -(2.0**127)])}

    convert(function_of(formula, floats(9, 8), free=()), tmp_path)
    body = """const model = await load(), {y} = await model.run({x0: {shape: [9, 8], data: new Float32Array(72)}});
      return [model.usage.shaders, [...y.data.slice(0, 4)].map(String)];"""
    shaders, row = stock.evaluate(tmp_path, OWN_WEBGL[0], f"async () => {{ {PRELUDE} {body} }}")
    assert shaders == 3  # one copies, one sums the tiles, and one adds the bias
    assert row == ["-Infinity", "Infinity", "NaN", str(-(2.0**127))]


def test_attention_ignores_whatever_is_in_a_cache_past_its_length(stock):
    body = """const whole = (shape, value) => ({shape, data: new Int32Array(shape.at(-1) ?? 1).fill(value)});
      const inputs = {tokens: whole([1, 1], 7), position: whole([], 0), marks: whole([259], 0), penalty: {shape: [], data: Float32Array.of(1)}};
      const scores = async () => [...(await (await load()).run(inputs, {entry: "score"})).scores.data];
      const withNan = (allot, gl, target, levels, format, ...sides) => {
        allot(target, levels, format, ...sides);
        gl.texSubImage3D(target, 0, 0, 0, 0, ...sides, gl.RGBA_INTEGER, gl.INT, new Int32Array(sides.reduce((a, b) => a * b, 4)).fill(-1));
      };
      return [await scores(), await patched("texStorage3D", withNan, scores)];"""
    bundle = ROOT / "tests/fixtures/format-13/bundle"
    clean, spoilt = stock.evaluate(bundle, OWN_WEBGL[0], f"async () => {{ {PRELUDE} {body} }}")
    assert (spoilt, len(set(clean))) == (clean, 259)


@pytest.mark.parametrize(
    ("method", "change", "cause"),
    [
        (
            "getExtension",
            "(get, gl, name) => /float/.test(name) ? null : get(name)",
            "unavailable: This GPU cannot render to float32",
        ),
        ("getShaderPrecisionFormat", "() => ({precision: 10})", "unavailable: This GPU cannot render to float32"),
        (
            "shaderSource",
            "(set, gl, shader, code) => set(shader, code.replace('discard', 'nonsense'))",
            "shader: The shader for ",
        ),
        (
            "readPixels",
            "(read, gl) => gl.getExtension('WEBGL_lose_context')?.loseContext()",
            "lost: The WebGL context was lost",
        ),
        ("getError", "(get, gl) => gl.OUT_OF_MEMORY", "memory: The GPU's memory ran out"),
        ("drawArraysInstanced", "(draw) => draw(-1, 0, 3, 1)", "device: WebGL refused the work"),
        (
            "getParameter",
            "(get, gl, name) => name === gl.MAX_ARRAY_TEXTURE_LAYERS ? 1 : get(name)",
            "memory: A tensor of the node",
        ),
    ],
)
def test_a_fault_rejects_with_its_cause(js, method, change, cause):
    assert js(f"return patched('{method}', {change}, () => failure(load().then(run)));").startswith(cause)


@pytest.mark.thorough
def test_tensors_that_span_several_layers(stock):
    def formula(x, ids):
        table = tf.concat([x[:, None] * x[None, :1030], floats(1100, 1031)], 1)
        return [tf.gather(table, ids), tf.reduce_sum(table, 0), (table[:, :8] @ floats(8, 8200))[-3:, ::9]]

    ids = np.int32([0, 508, 509, 1017, 1018, 1099])
    assert compare(stock, of_function(formula, floats(1100), ids), OWN_WEBGL) == Outcome("matches")


@pytest.mark.thorough
def test_sums_that_are_longer_than_a_software_renderers_loops(stock):
    def formula(x):
        return [
            abs(x) @ abs(floats(70_001, 3)),
            tf.reduce_sum(abs(x), 1),
            tf.cumsum(abs(x), 1)[:, ::999],
            *tf.math.top_k(x, 3),
        ]

    assert compare(stock, of_function(formula, floats(1, 70_001)), OWN_WEBGL) == Outcome("matches")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in (1, 2, 3))])
def test_sorting_and_scattering_with_many_ties(stock, seed):
    length, count = sorted(np.random.default_rng(seed).integers(1, 70, 2).tolist(), reverse=True)

    def formula(ids, updates):
        return [*tf.math.top_k(tf.cast(ids, tf.float32), count), tf.scatter_nd(ids[0, :, None], updates, [7, 3])]

    example = of_function(formula, integers(2, length, high=6), floats(length, 3))
    assert compare(stock, example, OWN_WEBGL[:1]) == Outcome("matches")
