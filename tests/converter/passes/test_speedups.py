"""Each pass for speed three ways: it fires, the answers agree, and a near miss is untouched."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tensorlap.converter import convert
from tensorlap.converter.demos.untrained import calibrate
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.passes.order import FREEZE, TIDY
from tensorlap.converter.targets.tfjs.order import PASSES
from tests.support.graphs import TracedFormula, floats, function_of, model_json, reference_of
from tests.support.speedups import MATRIX, SPEEDUPS

each_case = pytest.mark.parametrize("case", SPEEDUPS, ids=lambda case: case.name)


def optimised(formula, x):
    traced, logs = TracedFormula(formula, x, after=[*FREEZE, *TIDY, *PASSES.lower]), {}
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
    assert names - {case.name for case in SPEEDUPS} == {"fold_constants", "merge_reshapes", "prune_loop"}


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


def test_a_model_that_cannot_bear_folding_is_converted_without(tmp_path):
    rounding = [layers.Rescaling(1, 1e6), layers.Rescaling(1, -1e6)]
    [warning] = convert(keras.Sequential([keras.Input((4,)), layers.Dense(4), *rounding]), tmp_path).warnings
    assert "was not optimised" in warning


def test_a_generated_sample_on_a_knifes_edge_is_replaced(tmp_path):
    convert(function_of(tf.tanh, floats(1, 1)), tmp_path)
    first = reference_of(tmp_path)[0][0]["x0"]
    convert(function_of(lambda x: x + tf.tanh((x - first) * 1e7), floats(1, 1)), tmp_path)
    inputs = [sample["x0"] for sample, _ in reference_of(tmp_path)]
    assert len(inputs) == 3
    assert not np.isin(first, inputs)
