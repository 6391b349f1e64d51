"""Whole models, converted and run in published TF.js."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from keras import layers

from scripts.walk import layers as all_layers
from scripts.walk.arrays import floats, integers, words
from scripts.walk.comparison import Example, Outcome, compare, of_function, of_layer
from scripts.walk.stock import OWN_WASM
from tensorlap.converter import convert
from tensorlap.converter.graph.kernels import LARGEST_GPU_INTEGER
from tests.support.browser import benchmark
from tests.support.commands import serve, tensorlap
from tests.support.rewrites import CASES

ACTIVATIONS = sorted(set(vars(keras.activations)) - {"deserialize", "get", "glu", "serialize", "threshold"})
ACTIVATIONS = [name for name in ACTIVATIONS if not name.startswith("_") and name != "exponential"]


def step(draw, x):
    """A random layer that fits `x`, applied to it."""
    *sides, channels = x.shape[1:]
    count, pick = len(sides), lambda *choices: draw(st.sampled_from(choices))
    window = tuple(draw(st.integers(1, min(side, 4))) for side in sides)
    # In 3-D, TensorFlow's own kernels disagree with each other when a stride is two past the window.
    strides = tuple(min(pick(1, 2, 3), size + 1 if count == 3 else 3) for size in window)
    padding = pick("same", "valid")

    def kind(name):
        return getattr(layers, name.format(f"{count}D"))

    def shared():
        twice = kind("Conv{}")(channels, window, padding="same")
        return twice(layers.Activation("tanh")(twice(x))) + x

    def grouped():
        groups = pick(*(n for n in range(1, channels + 1) if channels % n == 0))
        return kind("Conv{}")(groups * pick(1, 2), window, strides, padding, groups=groups)(x)

    options = [
        grouped,
        shared,
        lambda: kind("Conv{}")(pick(2, 3, 4), window, padding="same", dilation_rate=pick(2, 3))(x),
        lambda: kind("Conv{}Transpose")(pick(1, 3), window, [min(s, 2) for s in strides], padding)(x),
        lambda: kind(pick("MaxPooling{}", "AveragePooling{}"))(window, strides, padding)(x),
        lambda: kind("ZeroPadding{}")((1, 2) if count == 1 else [(1, 2)] * count)(x),
        lambda: layers.Dense(pick(1, 4, 6), pick(*ACTIVATIONS))(x),
        lambda: layers.BatchNormalization(axis=pick(1, -1))(x),
        lambda: layers.Permute(draw(st.permutations(range(1, count + 2))))(x),
        lambda: layers.MultiHeadAttention(2, 3)(x, x) if np.prod(sides) < 150 else x * 2,
    ]
    if count < 3:
        options.append(lambda: kind("DepthwiseConv{}")(window, strides[0], padding, depth_multiplier=pick(1, 2))(x))
    if count == 1:
        options.append(
            lambda: pick(layers.GRU, layers.LSTM)(3, return_sequences=True, go_backwards=pick(False, True))(x)
        )
    return pick(*options)()


def random_stack_agrees(stock, data):
    keras.utils.set_random_seed(0)
    shape = data.draw(st.lists(st.sampled_from([3, 4, 5, 7]), min_size=2, max_size=4))

    def stack(x):
        for _ in range(4):
            x = step(data.draw, x)
        return x

    outcome = compare(stock, of_layer(stack, floats(2, *shape)))
    assert outcome.verdict == "matches", outcome.detail


@settings(max_examples=10, phases=[Phase.generate])
@given(st.data())
def test_a_random_stack_of_layers_agrees_with_keras(stock, data):
    random_stack_agrees(stock, data)


@pytest.mark.thorough
@pytest.mark.timeout(900)
@settings(max_examples=50, phases=[Phase.generate])
@given(st.data())
def test_many_more_random_stacks(stock, data):
    random_stack_agrees(stock, data)


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_what_a_rewrite_makes_runs_on_every_backend(stock, case):
    # The conversion says that a GPU rounds these, and only the others are held to them.
    is_wide = any(x.dtype.kind == "i" and np.abs(x).max() > LARGEST_GPU_INTEGER for x in map(np.asarray, case.inputs))
    outcome = compare(stock, of_function(case.fires, *case.inputs, free=case.free), excuse_tfjs=is_wide)
    assert outcome.verdict == "matches", outcome.detail


@pytest.mark.thorough
@pytest.mark.parametrize("name", [name for name, build in all_layers.examples().items() if callable(build)])
def test_every_keras_layer_matches_but_the_one_that_is_refused(stock, name):
    keras.utils.set_random_seed(0)
    outcome = compare(stock, all_layers.examples()[name]())
    assert outcome.verdict == "matches", outcome


@pytest.mark.thorough
def test_a_masked_recurrent_model_of_free_length(stock):
    ids = keras.Input((None,), dtype="int32")
    x = layers.Bidirectional(layers.GRU(3, return_sequences=True))(layers.Embedding(10, 4, mask_zero=True)(ids))
    model = keras.Model(ids, [x, *layers.LSTM(2, return_state=True)(x)[1:]])
    feeds = [[integers(3, 9, high=4)], [integers(1, 1, low=1)], [integers(2, 14, high=3)]]
    outcome = compare(stock, Example(model, model, feeds))
    assert outcome.verdict == "matches", outcome.detail


def test_a_file_that_names_keras_own_ops_and_seeds_needs_no_trust(stock, tmp_path):
    seeded = keras.initializers.HeNormal(keras.random.SeedGenerator(1))
    stack = [layers.Dense(2, kernel_initializer=seeded), layers.Lambda(keras.ops.square)]
    (model := keras.Sequential([keras.Input((2,)), *stack])).save(tmp_path / "m.keras")
    assert compare(stock, Example(tmp_path / "m.keras", model, [[floats(3, 2)]]), OWN_WASM[:1]) == Outcome("matches")


def test_a_backend_that_lacks_a_kernel_is_named_beforehand(stock):
    assert compare(stock, of_layer(layers.Hashing(9), words(2, 5))) == Outcome("partly", "Not on webgpu.")


def test_the_page_checks_a_model_from_text_to_text(page, tmp_path):
    there = layers.StringLookup(vocabulary=["red", "café"])
    back = layers.StringLookup(vocabulary=["rouge", "<coffee>"], invert=True)
    report = convert(of_layer(lambda x: back(there(x)), words(2, 6)).source, tmp_path / "bundle")
    with serve(report.path) as server:
        runs = benchmark(page, server, "trials=1")
    assert [(run["outcome"]["verdict"], run["summary"]["leaked_tensors"]) for run in runs.values()] == [("ok", 0)] * 4


@pytest.mark.thorough
def test_verify_runs_the_bundle_in_a_browser(trained_file, tmp_path):
    assert (
        "All 4 runs give Python's answers." in tensorlap("convert", trained_file, tmp_path / "out", "--verify").stdout
    )
    assert not (tmp_path / "data").exists()


def test_shapes_and_counts_reach_the_cpu_before_they_are_read(stock):
    def formula(x):
        rows, kept = tf.shape(x)[0], tf.reduce_sum(tf.cast(x[:, 0] > 0, tf.int32))
        # The 1 and the row count are operands on the GPU as well as parameters.
        numbers = (tf.cast(x, tf.int32) + 1) * rows
        return [x[:kept], tf.range(0, rows, 1), numbers, tf.fill([rows % 5, 2], x[0, 0])]

    outcome = compare(stock, of_function(formula, floats(12, 3), free=[0]))
    assert outcome.verdict == "matches", outcome.detail
