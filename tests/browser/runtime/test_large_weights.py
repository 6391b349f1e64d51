"""Weights that arrive in pieces, are packed where they lie, or are too large for one buffer."""

import json

import numpy as np
import pytest
import tensorflow as tf

from scripts.walk.arrays import floats, integers
from scripts.walk.comparison import Example, Outcome, compare, of_function
from scripts.walk.stock import OWN_RUNTIME, OWN_WASM, OWN_WEBGPU
from tensorlap.converter import convert
from tests.support.graphs import function_of

WIDE, TALL = floats(1100, 501) / 30, floats(1203, 501, seed=1) / 30  # each arrives in three pieces


def products(x):
    """A matrix as it is stored, one that is turned, and one that is also read as a table."""
    hidden = tf.tanh(x @ WIDE)
    return [tf.matmul(hidden, TALL, transpose_b=True), tf.gather(WIDE, tf.argmax(x, -1))]


@pytest.mark.parametrize(
    ("shape", "free"), [((2, 1100), [0]), ((1, 2, 1100), [1])], ids=["planned first", "planned later"]
)
def test_large_matrices_give_tensorflows_answers(stock, shape, free):
    source = of_function(products, floats(*shape), free=free).source
    feeds = [[floats(*shape[:-2], rows, 1100)] for rows in (1, 7)]
    assert compare(stock, Example(source, products, feeds), OWN_RUNTIME[1:4]) == Outcome("matches")


def test_wasm_holds_one_copy_of_a_weight_that_was_packed_after_it_arrived(stock, tmp_path):
    convert(function_of(lambda x: x @ WIDE, floats(1, 2, 1100), free=[1]), tmp_path)
    body = """async () => {
      const model = await tensorlap.load("/model/model.json", {backend: "wasm"}), loaded = model.usage.bytes;
      await model.run({x0: {data: new Float32Array(1100), shape: [1, 1, 1100]}});
      return [loaded, model.usage.bytes];
    }"""
    loaded, run = stock.evaluate(tmp_path, OWN_WASM[0], body)
    assert WIDE.nbytes < loaded <= run < 1.1 * WIDE.nbytes


@pytest.mark.parametrize("width", [12, 37])
def test_a_table_is_split_across_the_gpus_buffers(stock, width, tmp_path):
    rows = 300_000 // width
    table = floats(rows, width)
    convert(function_of(lambda ids: tf.gather(table, ids) + 1, integers(3)), tmp_path)
    body = """async (rows) => {
      const device = await (await navigator.gpu.requestAdapter()).requestDevice(), limits = {};
      for (const name in device.limits) limits[name] = device.limits[name];
      Object.defineProperty(device, "limits", {value: {...limits, maxStorageBufferBindingSize: 2 ** 19}});
      const model = await tensorlap.load("/model/model.json", {device});
      const run = (ids) => model.run({x0: {data: Int32Array.from(ids), shape: [ids.length]}})
        .then((outputs) => [...Object.values(outputs)[0].data], ({message}) => message);
      const all = Array.from({length: rows}, (_, row) => row), found = [];
      for (let first = 0; first < rows; first += 2000) found.push(await run(all.slice(first, first + 2000)));
      return [JSON.stringify(found.flat()), await run([0, rows]), await run([-1])];
    }"""
    found, *strays = stock.evaluate(tmp_path, OWN_WEBGPU[0], body, rows)
    np.testing.assert_array_equal(np.float32(json.loads(found)), table.ravel() + 1)
    assert [f"an index that is not within {rows}" in each for each in strays] == [True, True]
