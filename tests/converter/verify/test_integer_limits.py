"""The verdicts that follow from the ranges of integers, which no sample need reach."""

import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorlap.converter import convert
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.ranges import ranges_of
from tensorlap.converter.passes.order import FREEZE, TIDY
from tensorlap.converter.targets.tfjs.integer_limits import integer_limits
from tests.support.graphs import TracedFormula, floats, function_of, reference_of

GPUS, ALL, EXACT = {"webgl", "webgpu"}, {"webgl", "webgpu", "wasm", "cpu"}, 2**23
TABLE = floats(50, 2)


def counted(x):
    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], lambda i, total: (i + 1, total + i % 2), (0, 0))[1]


def doubts(formula, dtype):
    """For each backend that is doubtful, the largest input that it is sure to get right."""
    graph = TracedFormula(formula, np.ones((2, 4), dtype), after=(*FREEZE, *TIDY)).graph
    found = {}
    for caveat in integer_limits(graph).caveats:
        limit = int(re.search(r"±([\d,]+)\.$|$", caveat.text)[1].replace(",", "")) if "±" in caveat.text else 0
        found |= {name: min(limit, found.get(name, limit)) for name in caveat.backends if caveat.is_doubt}
    return found


@pytest.mark.parametrize(
    ("formula", "dtype", "backends", "limit"),
    [
        (lambda x: x // 3600 % 24, "int32", GPUS, EXACT),
        (keras.layers.Hashing(1000), "int64", GPUS, EXACT),
        (lambda x: x * 1000 % 7, "int32", GPUS, EXACT // 1000),
        (lambda x: tf.reduce_sum(x, 1), "int32", GPUS, EXACT // 4),
        (lambda x: tf.equal(x[:, 0], x[:, 1]), "int32", GPUS, EXACT),
        (lambda x: tf.cast(x[:, 0] - x[:, 1], tf.float32), "int32", GPUS, EXACT),
        (lambda x: tf.cast(x, tf.int32) % 10, "float32", GPUS, EXACT),
        (lambda x: tf.map_fn(lambda row: row % 10, x), "int32", GPUS, EXACT),
        (lambda x: tf.cast(x * 100_003, tf.float32), "int64", ALL, (2**31 - 1) // 100_003),
        (lambda x: x**2 > 5, "int32", {*ALL, "tensorlap.webgpu", "tensorlap.webgl", "tensorlap.wasm"}, 2896),
        (lambda x: tf.gather(TABLE, x + 3), "int64", set(), 0),
        (lambda x: tf.cast(x != 0, tf.float32) + tf.one_hot(x[:, 0], 4), "int32", set(), 0),
        (lambda x: tf.clip_by_value(x, 0, 99) // 10, "int32", set(), 0),
        (lambda x: tf.cast(x, tf.int32) * 100 % 7, "uint8", set(), 0),
        (lambda x: tf.cast(tf.sigmoid(x) * 255, tf.int32) // 2, "float32", set(), 0),
        (lambda x: tf.argmax(x, 1) % 2 + tf.cast(counted(x), tf.int64), "float32", set(), 0),
    ],
)
def test_each_backend_is_doubtful_from_the_value_at_which_it_goes_wrong(formula, dtype, backends, limit):
    assert doubts(formula, dtype) == dict.fromkeys(backends, limit)


def test_the_verdict_names_the_op_the_input_and_the_value(tmp_path):
    report = convert(function_of(lambda t: tf.math.floormod(t, 24, "hour"), np.ones((1, 50), "int32")), tmp_path)
    assert report.backends["wasm"].verdict == "ok"
    assert report.tfjs_backends["webgl"].reasons == [
        "A GPU rounds integers past 8,388,608, so hour can be wrong once a value of x0 passes ±8,388,608."
    ]
    assert EXACT // 2 < max(inputs["x0"].max() for inputs, _ in reference_of(tmp_path)) <= EXACT


def test_an_integer_that_sets_a_size_stays_small_in_the_samples(tmp_path):
    convert(function_of(lambda n: tf.range(n[0, 0] + 1) + n[0, 1] % 7, np.ones((1, 2), "int32")), tmp_path)
    assert max(inputs["x0"].max() for inputs, _ in reference_of(tmp_path)) < 10


STEPS = [
    *(tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum, tf.bitwise.bitwise_and, tf.bitwise.bitwise_xor),
    *(
        lambda x, y, op=op: op(x, tf.where(y == 0, tf.ones_like(y), y))
        for op in (tf.math.floordiv, tf.math.floormod, tf.truncatediv, tf.truncatemod)
    ),
    lambda x, _: tf.cumsum(tf.abs(x), 1),
    lambda x, _: x % 7 - tf.reduce_sum(x // -3, 0),
    lambda x, y: tf.clip_by_value(x, -4, y),
]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=3), st.integers(1, 300), st.integers(0, 99))
def test_every_value_lies_in_its_range(steps, limit, seed):
    def formula(x, y):
        for step in steps:
            x, y = step(x, y), x
        return x

    x, y = np.random.default_rng(seed).choice([-limit, -1, 0, 1, limit // 2, limit], (2, 6, 6))
    traced, ranges = TracedFormula(formula, x, y, free=()), {}

    def watch(node, _, outputs):
        ranges[node] = ranges_of(node, [ranges[value.node][value.index] for value in node.inputs], limit)
        for own, tensor in zip(ranges[node], outputs, strict=True):
            assert own.low <= np.min(tensor) <= np.max(tensor) <= own.high, node

    run_graph(traced.graph, traced.feed, watch)
