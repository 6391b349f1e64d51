"""Each pass for speed three ways: it fires, the answers agree, and a near miss is untouched."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tensorlap.converter import convert
from tensorlap.converter.demos.untrained import calibrate
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.inspection import inspect_model
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.passes.order import FREEZE, LOWER, OPTIMISE, TIDY
from tensorlap.converter.samples.generated import Guess, Sampler
from tensorlap.converter.sources.detect import detect
from tensorlap.converter.sources.function.model import from_function
from tensorlap.converter.targets.faulty_rewrites import MOST_FAULTS_OF_A_PASS
from tensorlap.converter.targets.tfjs.order import PASSES
from tests.support.graphs import TracedFormula, floats, function_of, model_json, reference_of
from tests.support.speedups import MATRIX, SPEEDUPS

each_case = pytest.mark.parametrize("case", SPEEDUPS, ids=lambda case: case.name)


def optimised(formula, x):
    traced, logs = TracedFormula(formula, x, after=[*FREEZE, *TIDY, *LOWER]), {}
    run_passes(OPTIMISE, traced.graph, logs)
    run_passes(PASSES.lower, traced.graph, {})
    run_passes(PASSES.optimise, traced.graph, logs)
    traced.assert_same_answers()
    return logs


def ops_in(folder):
    return [node["op"] for node in model_json(folder)["modelTopology"]["node"] if node["op"] != "Const"]


@each_case
def test_it_fires_and_the_answers_agree(case):
    assert optimised(case.fires, case.x)[case.name].rewrites > 0


@each_case
def test_a_near_miss_is_untouched(case):
    assert optimised(case.near_miss, case.x)[case.name].rewrites == 0


def test_no_pass_lacks_a_case():
    names = optimised(tf.tanh, floats(1, 2)).keys()
    assert names - {case.name for case in SPEEDUPS} == {"fold_constants", "merge_reshapes", "prune_loop", "trace_sizes"}


def test_a_layer_with_its_norm_and_activation_is_one_kernel_unless_that_is_turned_off(tmp_path):
    stack = [
        layers.Rescaling(0.5),
        layers.ZeroPadding2D(),
        layers.Conv2D(4, 3),
        layers.BatchNormalization(),
        layers.ReLU(),
    ]
    model = keras.Sequential([keras.Input((6, 6, 2)), *stack, layers.Flatten(), layers.Dense(3, "sigmoid")])
    calibrate(model, floats(8, 6, 6, 2))
    report = convert(model, tmp_path)
    assert ops_in(tmp_path) == ["Placeholder", "_FusedConv2D", "Reshape", "_FusedMatMul", "Identity"]
    assert {log.name: log.rewrites for log in report.passes}["fuse_activation"] == 2
    report = convert(model, tmp_path, optimize=False)
    assert {"Pad", "Conv2D", "Relu"} <= set(ops_in(tmp_path))
    assert "fuse_activation" not in [log.name for log in report.passes]


def test_normalising_a_year_loses_no_digits(tmp_path):
    years = (2020 + floats(5, 4) / 100).astype("float32")
    report = convert(function_of(lambda x: ((x - 2020) / 0.01) @ MATRIX, years), tmp_path, samples=years)
    assert (report.warnings, ops_in(tmp_path)) == ([], ["Placeholder", "AddV2", "MatMul", "Identity"])


def lossy(count):
    """Layers that round their results to sixteenths, which no fold of their two shifts would."""
    shifts = [layers.Rescaling(1, offset, name=f"shift{count}{offset > 0}") for offset in (1e6, -1e6)]
    return [layers.Dense(4), *shifts, layers.Activation("tanh")]


@pytest.mark.parametrize("count", [1, 5])
def test_only_the_rewrites_that_change_the_answers_are_left_out(tmp_path, count):
    sound = [layers.Dense(4), layers.Rescaling(2, 1), layers.ReLU()]
    model = keras.Sequential([keras.Input((4,)), *sound, *(layer for at in range(count) for layer in lossy(at))])
    report = convert(model, tmp_path / "web")
    [warning] = report.warnings
    assert "shift0" in warning
    assert "MatMul" not in ops_in(tmp_path / "web")
    assert ("Mul" in ops_in(tmp_path / "web")) == (count > MOST_FAULTS_OF_A_PASS)
    model.save(tmp_path / "model.keras")
    assert inspect_model(detect(tmp_path / "model.keras"), LoadOptions(), print).warnings


def test_a_sample_of_another_size_on_a_knifes_edge_costs_no_rewrite(tmp_path):
    def traced(formula):
        return tf.function(formula, input_signature=[tf.TensorSpec([None, 1], name="x")])

    graph = from_function(traced(lambda x: tf.tanh(x))).read()
    edges = (Sampler(graph).feed(Guess(batch=2), 0)["x"][1] @ MATRIX[:1]) * np.float32(0.1)
    report = convert(traced(lambda x: x + tf.tanh(tf.nn.relu(tf.abs((x @ MATRIX[:1]) * 0.1 - edges)) * 1e9)), tmp_path)
    assert report.warnings == []


def test_a_generated_sample_on_a_knifes_edge_is_replaced(tmp_path):
    convert(function_of(tf.tanh, floats(1, 1)), tmp_path)
    first = reference_of(tmp_path)[0][0]["x0"]
    convert(function_of(lambda x: x + tf.tanh((x - first) * 1e7), floats(1, 1)), tmp_path)
    inputs = [sample["x0"] for sample, _ in reference_of(tmp_path)]
    assert len(inputs) == 3
    assert not np.isin(first, inputs)
