"""What our own graph adds to the runtime: whole layers, repeated loops, state, and its file."""

import json
import re
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from scripts.walk.arrays import floats, integers
from scripts.walk.comparison import Example, Outcome, compare, of_function
from scripts.walk.stock import OTHER_TILINGS, OWN_OPTIONS, OWN_RUNTIME, OWN_WASM, OWN_WEBGL, OWN_WEBGPU
from tensorlap.bundle.own_graph import GRAPH_FILE
from tensorlap.converter import convert
from tests.support.commands import ROOT
from tests.support.graphs import function_of, own_ops, reference_of
from tests.support.whole import CELL, FORMS, HEADS, ROWS, cell, scanned

thorough = pytest.mark.thorough
on_each = pytest.mark.parametrize("backend", [OWN_WEBGPU[0], OWN_WEBGL[0], OWN_WASM[0]])
# `logged` gives what a function writes to the console, once that has come.
PRELUDE = """const load = (given) => tensorlap.load("/model/model.json", {backend, ...given});
  const failure = (promise) => promise.then(() => "no failure", ({code, message}) => `${code}: ${message}`);
  const first = (outputs) => [...Object.values(outputs)[0].data];
  const logged = (level, work) => new Promise((resolve, reject) => {
    const original = console[level];
    console[level] = (text) => { console[level] = original; resolve(working.then((result) => [text, result])); };
    const working = Promise.resolve().then(work);
    working.catch(reject);
  });"""


def evaluate(stock, folder, backend, body):
    return stock.evaluate(
        folder, backend, f"async (backend) => {{ {PRELUDE} {body} }}", OWN_OPTIONS[backend]["backend"]
    )


def by_name(feed):
    return {f"x{index}": x for index, x in enumerate(feed)}


def assert_matches_at(stock, formula, feeds, free):
    source = of_function(formula, *feeds[0], free=free).source
    assert compare(stock, Example(source, formula, feeds), OWN_RUNTIME, samples=by_name(feeds[0])) == Outcome("matches")


@pytest.mark.parametrize("x", [ROWS, HEADS], ids=["rows", "heads"])
def test_each_whole_layer(stock, x):
    forms = [form for form in FORMS if form.x is x and form.op]

    def formula(x):
        return {form.name: form.formula(x + index / 64) for index, form in enumerate(forms)}

    assert_matches_at(stock, formula, [[x], [x[:1] * 3]], free=[0])


def masked_attention(queries, keys, values, mask):
    scores = tf.matmul(queries * 3, keys, transpose_b=True)
    return tf.nn.relu(tf.nn.softmax(scores + tf.where(mask > -0.5, 0.0, -3e38)[:, None]) @ values)


@pytest.mark.parametrize(
    ("width", "value_width", "lengths"),
    [
        (5, 3, [(7, 9), (1, 1), (35, 131)]),
        pytest.param(16, 24, [(4, 8), (1, 300), (130, 67), (3, 0)], marks=thorough),
        pytest.param(64, 64, [(9, 2), (197, 197), (2, 1100)], marks=thorough),
        pytest.param(260, 4, [(5, 6)], marks=thorough, id="too wide for one kernel on a GPU"),
    ],
)
def test_attention_at_sizes_that_leave_its_tiles_partly_empty(stock, width, value_width, lengths):
    def feed(queries, keys):
        mask = floats(2, queries, keys, seed=3)
        mask[0, 0] = -1  # this query sees no key, and so takes the mean
        mask[1, :, : keys // 2] = -1  # the first blocks of keys count for nothing
        sides = floats(2, 3, queries, width), floats(2, 3, keys, width, seed=1), floats(2, 3, keys, value_width, seed=2)
        return [*sides, mask]

    shapes = [[2, 3, None, width]] * 2 + [[2, 3, None, value_width], [2, None, None]]
    specs = [tf.TensorSpec(shape, name=f"x{index}") for index, shape in enumerate(shapes)]
    source, feeds = tf.function(masked_attention).get_concrete_function(*specs), [feed(*each) for each in lengths]
    example = Example(source, masked_attention, feeds)
    outcome = compare(stock, example, OWN_RUNTIME + OTHER_TILINGS, samples=by_name(feeds[0]))
    assert outcome.verdict == "matches", outcome.detail


@pytest.mark.parametrize("backend", [OWN_WEBGPU[0], OWN_WASM[0]])
def test_attention_never_stores_its_scores(stock, backend, tmp_path):
    length = 1024
    convert(function_of(lambda x: tf.nn.softmax(tf.matmul(x, x, transpose_b=True)) @ x, floats(1, 4, 9, 4), free=[2]), tmp_path)  # fmt: skip
    body = f"""const model = await load(), before = model.usage.bytes;
      await model.run({{x0: {{shape: [1, 4, {length}, 4], data: new Float32Array(16 * {length})}}}});
      return model.usage.bytes - before;"""
    assert evaluate(stock, tmp_path, backend, body) < 4 * length**2  # the scores of one head of the four


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: layers.Bidirectional(layers.LSTM(5, return_sequences=True))(x),
        pytest.param(lambda x: layers.GRU(67, go_backwards=True)(layers.SimpleRNN(3, return_sequences=True)(x)), marks=thorough),
        pytest.param(lambda x: layers.LSTM(256, return_state=True)(x), marks=thorough, id="shared among threads"),
    ],
)  # fmt: skip
def test_a_recurrent_layer_with_a_mask_at_many_lengths(stock, layer):
    ids = keras.Input((None,), dtype="int32")
    model = keras.Model(ids, layer(layers.Embedding(4, 6, mask_zero=True)(ids)))
    feeds = [[integers(batch, length, high=4)] for batch, length in [(2, 5), (2, 2), (2, 1), (1, 8), (3, 37), (2, 5)]]
    assert compare(stock, Example(model, model, feeds), OWN_RUNTIME) == Outcome("matches")


def test_loops_of_other_kinds(stock):
    def counted(x, body):
        return tf.while_loop(lambda i, _: i < tf.shape(x)[1], lambda i, y: (i + 1, body(i, y)), (0, x[:, 0]))[1]

    def formula(x):
        return {
            "a swap": scanned(lambda pair, row: (pair[1], pair[0] + row), initializer=(x[:, 0], -x[:, 0]))(x)[0],
            "its counter": counted(x, lambda i, y: tf.sin(y + tf.cast(i, tf.float32))),
            "a branch": counted(x, lambda i, y: tf.cond(y[0, 0] > 0, lambda: y - 1, lambda: y * -2)),
            "a loop within": counted(x, lambda _, y: counted(x, lambda _, z: tf.tanh(z @ CELL + y))),
            "backwards": scanned(cell, reverse=True)(x),
        }

    assert_matches_at(stock, formula, [[floats(2, length, 6)] for length in (4, 3, 1)], free=[1])


@on_each
def test_a_new_length_needs_no_new_kernel_and_a_stray_index_in_a_loop_is_reported(stock, backend, tmp_path):
    def formula(ids):
        return tf.scan(lambda state, id: tf.tanh(state @ CELL + tf.gather(CELL, id[None])), ids, CELL[:1])[-1]

    convert(function_of(formula, integers(3, high=6)), tmp_path, samples=integers(3, high=6))
    assert own_ops(tmp_path)["Repeat"] == 1
    body = """const model = await load(), run = (ids) => model.run({x0: {data: Int32Array.from(ids), shape: [ids.length]}});
      await run([1, 2, 3]);
      const {shaders} = model.usage, long = first(await run(Array(503).fill(5)));
      return [long, model.usage.shaders - shaders, await failure(run([1, 6, 1]))];"""
    long, compiled, stray = evaluate(stock, tmp_path, backend, body)
    assert (long, compiled) == (pytest.approx(formula(tf.fill([503], 5)).numpy().ravel(), abs=1e-4), 0)
    assert "an index that is not within 6" in stray


@on_each
def test_a_loop_whose_count_is_an_input_is_planned_once_for_each_count(stock, backend, tmp_path):
    def formula(count):
        return tf.while_loop(lambda i, _: i < count[0], lambda i, y: (i + 1, tf.tanh(y @ CELL + 1)), (0, CELL))[1]

    convert(function_of(formula, np.int32([3]), free=()), tmp_path, samples=np.int32([3]))
    body = """const {log} = console, plans = [], found = [];
      console.log = (text) => plans.push(text);
      const model = await load({debug: true});
      for (const count of [20, 20, 0, 1, 20]) found.push(first(await model.run({x0: {data: Int32Array.of(count), shape: [1]}})));
      while (!plans.some((text) => text.includes("20 times"))) await new Promise(setTimeout);
      console.log = log;
      return [found, plans.length];"""
    found, plans = evaluate(stock, tmp_path, backend, body)
    assert found == [pytest.approx(np.ravel(formula([count])), abs=1e-4) for count in (20, 20, 0, 1, 20)]
    assert plans < 10


@pytest.fixture(scope="module")
def running_sum(tmp_path_factory):
    total = tf.Variable([10.0, 20.0])
    function = function_of(lambda ids: total.assign_add(tf.gather([[1.0, 2.0], [3.0, 4.0]], ids[0])) * 1.0, np.int32([0]), free=())  # fmt: skip
    return convert(function, tmp_path_factory.mktemp("sum")).path


@on_each
def test_a_stream_keeps_its_state_in_order_until_it_is_reset(stock, running_sum, backend):
    body = """const model = await load();
      const add = (id) => model.run({x0: {data: Int32Array.of(id), shape: [1]}}, {entry: "stream"}).then(first, () => "failed");
      const calls = [add(0), add(1), add(7), add(0)];
      model.reset();
      const sums = await Promise.all([...calls, add(1)]), {bytes} = model.usage;
      const apart = await model.run({x0: {data: Int32Array.of(0), shape: [1]}, state_0: {data: new Float32Array(2), shape: [2]}});
      for (let call = 0; call < 20; call++) await add(0);
      const names = Object.values(model.entries).map(({inputs}) => inputs.map(({name}) => name));
      return [sums, first(apart), await add(0), names, model.usage.bytes - bytes <= 1024];"""
    assert evaluate(stock, running_sum, backend, body) == [
        [[11, 22], [14, 26], "failed", [15, 28], [13, 24]],
        [1, 2],
        [34, 66],
        [["x0", "state_0"], ["x0"]],
        True,
    ]


@pytest.fixture(scope="module")
def recurrent(tmp_path_factory):
    return convert(function_of(scanned(cell), ROWS, free=[1]), tmp_path_factory.mktemp("recurrent")).path


RUN_ON_ONES = "const run = async (given) => first(await (await load(given)).run({x0: {data: new Float32Array(36).fill(1), shape: [2, 3, 6]}}));"  # fmt: skip
ON_ONES = pytest.approx(scanned(cell)(tf.ones((2, 3, 6))).numpy().ravel(), abs=1e-5)


@on_each
def test_debug_shows_the_plan_and_each_kernels_source(stock, recurrent, backend):
    text, found = evaluate(
        stock, recurrent, backend, f"{RUN_ON_ONES} return logged('log', () => run({{debug: true}}));"
    )
    assert found == ON_ONES
    assert re.match(r"A plan from t0 to t\d+\[3, 2, 6\]\n", text)
    assert re.search(r"\n  kernel \d+: the loop .*\n    kernel 0, which stores .*\n      t\d+.* = matmul\(", text)
    assert re.search(r"\n      source:\n {8}\S.*(\n {8}.*)*\n {10}\S", text)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lambda file: file.unlink(), "answered 404"), (lambda file: file.write_text(file.read_text().replace("Tanh", "Sinh")), "is damaged")],
)  # fmt: skip
def test_without_its_own_graph_a_model_runs_from_tfjss_if_it_has_that(stock, recurrent, damage, cause, tmp_path):
    damage((folder := shutil.copytree(recurrent, tmp_path / "copy")) / GRAPH_FILE)
    warning, found = evaluate(stock, folder, OWN_WASM[0], f"{RUN_ON_ONES} return logged('warn', run);")
    assert (GRAPH_FILE in warning, cause in warning, found) == (True, True, ON_ONES)

    document = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(document | {"modelTopology": None}))
    assert cause in evaluate(stock, folder, OWN_WASM[0], "return failure(load());")


@on_each
@pytest.mark.parametrize("release", [7, 9, 10, 11])
def test_a_stored_bundle_still_runs(stock, backend, release):
    folder = ROOT / f"tests/fixtures/format-{release}/bundle"
    inputs, outputs = reference_of(folder)[0]
    given = {name: [x.dtype.name, x.shape, x.ravel().tolist()] for name, x in inputs.items()}
    body = f"""const given = Object.entries({json.dumps(given)}).map(([name, [dtype, shape, values]]) =>
        [name, {{shape, data: (dtype === "float32" ? Float32Array : Int32Array).from(values)}}]);
      return first(await (await load()).run(Object.fromEntries(given)));"""
    assert evaluate(stock, folder, backend, body) == pytest.approx(next(iter(outputs.values())).ravel(), abs=1e-4)
