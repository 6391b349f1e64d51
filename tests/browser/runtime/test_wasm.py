"""What is particular to our runtime's WASM backend: its functions, its memory, and its threads."""

import numpy as np
import pytest
import tensorflow as tf
from scipy import special

from scripts.walk.arrays import floats, integers
from scripts.walk.comparison import Example, Outcome, compare, of_function
from scripts.walk.stock import OWN_WASM
from tensorlap.converter import convert
from tests.browser.runtime.test_graphs import random_graph
from tests.support.graphs import function_of
from tests.support.sites import built_app, static_site

WASM, PLAIN_THREADS, PLAIN, THREADS = OWN_WASM
# The converter rewrites expm1 and log1p for TF.js. Elu and softplus reach ours.
FUNCTIONS = {
    tf.exp: np.exp,
    tf.nn.elu: lambda x: np.where(x > 0, x, np.expm1(x)),
    tf.math.log: np.log,
    tf.tanh: np.tanh,
    tf.sigmoid: special.expit,
    tf.math.erf: special.erf,
    tf.nn.softplus: lambda x: np.logaddexp(x, 0),
}
# `x(shape)` is an input of that shape, and `run` gives the bits of all the outputs.
PRELUDE = """const url = "/model/model.json", {load} = tensorlap;
  const x = (shape) => ({x0: {shape, data: new Float32Array(shape.reduce((a, b) => a * b)).map((_, at) => Math.sin(at * at))}});
  const run = async (model, shape) => Object.values(await model.run(x(shape))).map(({data}) => `${new Int32Array(data.buffer)}`).join();"""


def evaluate(stock, folder, backend, body):
    return stock.evaluate(folder, backend, f"async () => {{ {PRELUDE} {body} }}")


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    """Each row takes 65,536 multiply-adds."""
    function = function_of(lambda x: tf.reduce_mean(tf.tanh(x @ floats(256, 256) / 16), 1), floats(1, 256))
    return convert(function, tmp_path_factory.mktemp("dense")).path


@pytest.mark.parametrize("backend", [WASM, PLAIN_THREADS])
def test_each_function_is_right_to_six_digits_at_every_scale(stock, backend, tmp_path):
    sizes = 10 ** np.random.default_rng(0).uniform(-30, 30, 500), np.linspace(0, 86, 1500), [88.7, 89, 1e38, np.inf]
    x = np.concatenate([*sizes, -np.concatenate(sizes[:2]), [-1, -1e9, -np.inf, np.nan]]).astype("float32")
    source = of_function(lambda x: [function(x) for function in FUNCTIONS], floats(len(x))).source
    [found] = stock.run(convert(source, tmp_path), backend, [{"x0": x}])
    for (function, in_doubles), ours in zip(FUNCTIONS.items(), found, strict=True):
        with np.errstate(all="ignore"):
            exact = in_doubles(x.astype("float64")).astype("float32")
        np.testing.assert_allclose(ours, exact, rtol=2e-6, atol=3e-38, err_msg=function.__name__)


def test_nan_passes_through_every_maximum(stock, tmp_path):
    def formula(x):
        image = tf.reshape(x, [1, 2, 6, 1])
        return [tf.maximum(x, x[::-1]), tf.nn.relu6(x), tf.reduce_min(x, 1), tf.nn.max_pool2d(image, 2, 2, "VALID")]

    x = np.where(np.arange(12).reshape(2, 6) == 3, np.nan, floats(2, 6))
    [found] = stock.run(convert(of_function(formula, floats(2, 6)).source, tmp_path), WASM, [{"x0": x}])
    assert [np.isnan(each).sum() for each in found] == [2, 1, 1, 1]


def test_a_weight_is_read_in_other_forms_after_it_was_packed(stock):
    table, wide = floats(13, 6), floats(6, 21)

    def formula(x, ids):
        y = x @ wide + tf.matmul(x, table, transpose_b=True)[:, :1]
        # What follows a mask is planned only once the first stage has run.
        kept = tf.boolean_mask(y, x[:, 0] > 0)
        return tf.matmul(kept, wide, transpose_b=True), tf.gather(table, tf.boolean_mask(ids, x[:, 0] > 0))

    source = of_function(formula, floats(7, 6), integers(7, high=13), free=[0]).source
    feeds = [[floats(rows, 6), integers(rows, high=13)] for rows in (7, 40, 7)]
    assert compare(stock, Example(source, formula, feeds), OWN_WASM[:2]) == Outcome("matches")


@pytest.mark.parametrize("channels", [4, pytest.param(3, marks=pytest.mark.thorough)])
def test_tensors_large_enough_for_many_tasks(stock, channels):
    def formula(x):
        joined = tf.concat([tf.image.resize(x[:, ::2, ::2], x.shape[1:3]), tf.nn.silu(x)], -1)
        y = tf.nn.conv2d(joined, floats(3, 3, 2 * channels, 77), 1, "SAME")
        y = tf.nn.depthwise_conv2d(y, floats(5, 5, 77, 1), [1, 2, 2, 1], "SAME")
        rows = tf.reshape(y, [-1, 77 * 6])
        results = [tf.nn.softmax(rows / 30) @ floats(77 * 6, 150), rows[:1] @ floats(77 * 6, 1003)]
        results += [tf.reduce_mean(y[..., :76] + 3, [1, 2]), tf.matmul(rows, rows, transpose_b=True), tf.sin(y)]
        return [tf.reshape(each, [-1])[::-7] for each in results]

    assert compare(stock, of_function(formula, floats(2, 47, 59, channels)), OWN_WASM) == Outcome("matches")


@pytest.mark.parametrize(
    "sizes",
    [
        (13, 15, 18, 77),
        *(pytest.param(each, marks=pytest.mark.thorough) for each in [(2, 80, 16, 16), (12, 12, 64, 19)]),
    ],
)
def test_winograds_convolution_with_odd_sides_and_every_padding(stock, sizes):
    *space, channels, filters = sizes

    def formula(x):
        kernel, padded = floats(3, 3, channels, filters), tf.pad(x, [[0, 0], [2, 1], [0, 3], [0, 0]], "SYMMETRIC")
        y = tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME") + floats(filters))
        return [y, tf.nn.conv2d(padded, kernel, 1, "VALID"), x + tf.nn.conv2d_transpose(y, kernel, x.shape, 1)]

    assert compare(stock, of_function(formula, floats(3, *space, channels)), OWN_WASM) == Outcome("matches")


def test_a_convolved_pixel_depends_on_its_own_window_alone(stock, tmp_path):
    x = np.zeros((1, 13, 14, 16), "float32")
    x[0, 5, 6, 3], x[0, 11, 1, 0] = 1e30, np.nan
    source = of_function(lambda x: tf.nn.conv2d(x, floats(3, 3, 16, 16), 1, "SAME"), floats(*x.shape)).source
    [[found]] = stock.run(convert(source, tmp_path), WASM, [{"x0": x}])
    assert (np.count_nonzero(found), np.isnan(found).sum()) == (2 * 9 * 16, 9 * 16)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in range(1, 12))])
def test_threads_give_the_same_bits_as_one(stock, seed, tmp_path):
    def convolved(x):
        return tf.nn.conv2d((x[:, 1:] @ floats(8, 17))[None, 1:], floats(3, 3, 17, 16), 1, "SAME")

    def formula(x):
        return [*random_graph(seed)(x), tf.reduce_mean(x @ floats(8, 400), -1), convolved(x)]

    convert(of_function(formula, floats(2, 5, 8), free=[0, 1]).source, tmp_path)
    found = evaluate(
        stock,
        tmp_path,
        (THREADS, PLAIN_THREADS)[seed % 2],
        """const models = await Promise.all([1, 2].map((threads) => load(url, {backend: "wasm", threads}))), same = [];
        for (const batch of [500, 2, 900, 500]) same.push(await run(models[0], [batch, 12, 8]) === await run(models[1], [batch, 12, 8]));
        const threads = models.map((model) => model.usage.threads);
        for (const model of models) model.dispose();
        return [same, threads];""",
    )
    assert found == [[True] * 4, [1, 2]]


@pytest.mark.parametrize(("backend", "rows", "threads"), [(THREADS, 1000, 2), (THREADS, 20, 1), (WASM, 1000, 1)])
def test_threads_need_isolation_and_enough_work(stock, dense, backend, rows, threads):
    body = f"""const model = await load(url, {{backend: "wasm", threads: 2, shapes: {{x0: [{rows}, 256]}}}}), {{threads}} = model.usage;
      model.dispose();
      return threads;"""
    assert evaluate(stock, dense, backend, body) == threads


@pytest.mark.parametrize("backend", [WASM, THREADS])
def test_it_reserves_what_the_model_needs_and_no_more_as_it_runs(stock, dense, backend):
    largest, first, later = evaluate(
        stock,
        dense,
        backend,
        """const {Memory} = WebAssembly, asked = [];
        WebAssembly.Memory = function (limits) { asked.push(limits.maximum ?? limits.initial); return new Memory(limits); };
        const model = await load(url, {backend: "wasm", shapes: {x0: [1000, 256]}}), first = model.usage.bytes;
        for (const rows of [1000, 3, 1000]) await run(model, [rows, 256]);
        WebAssembly.Memory = Memory;
        const later = model.usage.bytes;
        model.dispose();
        return [Math.max(...asked) * 65536, first, later];""",
    )
    needed = 4 * (256 * 256 + 2 * 1000 * 256)
    assert largest <= first == later
    assert needed < first < 1.1 * needed


@pytest.mark.parametrize(
    ("policy", "outcome"),
    [
        ("worker-src 'none'", "1 thread"),
        ("script-src 'self' 'unsafe-inline'", "add 'wasm-unsafe-eval' to its script-src"),
    ],
)
def test_a_strict_policy_costs_the_threads_or_is_named(browser, dense, policy, outcome, tmp_path):
    (tmp_path / "index.html").write_text("""<script type="module">import {load} from "./runtime/index.js";
      load("model/model.json", {backend: "wasm", shapes: {x0: [1000, 256]}})
        .then(async (model) => (await model.run({x0: {data: new Float32Array(256000), shape: [1000, 256]}}), `${model.usage.threads} thread`), String)
        .then((text) => document.body.innerHTML = `<output>${text}</output>`);</script>""")
    (tmp_path / "model").symlink_to(dense)
    headers = {"Content-Security-Policy": policy}
    with (
        static_site(tmp_path, is_isolated=True, with_runtime=True, headers=headers) as address,
        browser.new_page() as page,
    ):
        page.goto(address)
        assert outcome in page.inner_text("output")


@pytest.mark.packaging
def test_it_survives_a_minifying_bundler_with_and_without_isolation(page, dense, tmp_path):
    site = built_app(
        tmp_path,
        """import { load } from "tensorlap";
        const model = await load("model/model.json", { shapes: { x0: [1000, 256] } });
        const outputs = await model.run({ x0: { data: new Float32Array(256_000).fill(0.5), shape: [1000, 256] } });
        window.found = [model.usage.threads > 1, Object.values(outputs)[0].data[999]];""",
        public={"model": dense},
    )
    expected = np.tanh(floats(256, 256).sum(0) / 32).mean()
    for is_isolated in (False, True):
        with static_site(site, is_isolated) as address:
            page.goto(address)
            assert page.wait_for_function("window.found").json_value() == [is_isolated, pytest.approx(expected, 1e-3)]
