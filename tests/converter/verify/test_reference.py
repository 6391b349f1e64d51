from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.pattern import Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.targets.table import TARGETS
from tests.support.graphs import floats, function_of, reference_of


def chain(shape, *stack, dtype="float32"):
    return keras.Sequential([keras.Input(shape, dtype=dtype, name="x"), *stack])


def all_inputs(report):
    return np.concatenate([value.ravel() for inputs, _ in reference_of(report.path) for value in inputs.values()])


def test_the_reference_is_taken_with_training_off(tmp_path):
    report = convert(chain((50,), layers.Dropout(0.5), layers.GaussianNoise(1.0)), tmp_path)
    for inputs, outputs in reference_of(report.path):
        np.testing.assert_array_equal(*inputs.values(), *outputs.values())


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32"])
def test_token_ids_cover_the_embedding_and_stay_inside_it(dtype, tmp_path):
    report = convert(chain((400,), layers.Embedding(37, 4), dtype=dtype), tmp_path)
    assert set(all_inputs(report)) == set(range(37))


def test_ids_stay_inside_the_smallest_table_after_an_offset(tmp_path):
    small, large = floats(9, 2), floats(99, 2)
    function = function_of(lambda ids: tf.gather(small, ids + 3) + tf.gather(large, ids), np.zeros((1, 200), "int32"))
    assert set(all_inputs(convert(function, tmp_path))) == set(range(6))


def test_a_model_that_rescales_pixels_gets_pixels(tmp_path):
    values = all_inputs(convert(chain((16, 16, 3), layers.Rescaling(1 / 255), layers.Conv2D(2, 3)), tmp_path))
    assert (values.min(), values.max()) == (0, 255)


def test_free_dimensions_grow_until_the_model_accepts_them(tmp_path):
    report = convert(chain((None, None, 1), layers.Conv2D(1, 100)), tmp_path)
    assert reference_of(report.path)[0][0]["x"].shape == (1, 224, 224, 1)


def test_a_logarithm_gets_positive_inputs(tmp_path):
    report = convert(function_of(tf.math.log, floats(1, 20)), tmp_path)
    assert report.warnings == []
    assert all_inputs(report).min() > 0


@pytest.mark.parametrize(
    ("formula", "flaw"),
    [
        (lambda x: x * 0 + 3, "is the same for every sample"),
        (lambda x: tf.nn.softmax(x * 1e-6), "is the same for every sample"),
        (lambda x: tf.sqrt(-1 - x * x), "holds NaN"),
    ],
)
def test_a_reference_that_proves_nothing_is_flagged(formula, flaw, tmp_path):
    [warning] = convert(function_of(formula, floats(1, 4)), tmp_path).warnings
    assert flaw in warning
    assert "proves nothing" in warning
    assert read_bundle(tmp_path).manifest.reference.proves_nothing


def test_one_sound_output_is_enough_to_prove_something(tmp_path):
    report = convert(function_of(lambda x: {"flat": x * 0, "live": x * 2}, floats(1, 4)), tmp_path)
    assert ["flat" in warning for warning in report.warnings] == [True]
    assert not read_bundle(tmp_path).manifest.reference.proves_nothing


@pytest.mark.parametrize(
    "fault",
    [lambda x: tf.tanh(x) * 1.01, lambda x: tf.tanh(x[:1])],
    ids=["a wrong value", "a batch size that became fixed"],
)
def test_a_faulty_rewrite_stops_the_conversion(fault, tmp_path, monkeypatch):
    faulty = rewrite(Op("Sigmoid", "x"))(lambda found: emit("fault", lambda x: (fault(x / 2) + 1) / 2, found["x"]))
    target = TARGETS["tensorlap", "graph"]
    passes = replace(target.passes, lower=(*target.passes.lower, faulty))
    monkeypatch.setitem(TARGETS, ("tensorlap", "graph"), replace(target, passes=passes))
    with pytest.raises(ConversionError, match="differs from the model's own") as refusal:
        convert(function_of(tf.sigmoid, floats(1, 8)), tmp_path / "out")
    assert refusal.value.exit_status == 1
    assert not (tmp_path / "out").exists()


def test_the_manifest_holds_the_native_time_and_device(trained_file, tmp_path):
    report = convert(trained_file, tmp_path, device="cpu")
    native = read_bundle(tmp_path).manifest.native
    assert native.device == "cpu"
    assert len(native.samples_ms) >= 5
    assert report.native_ms == np.median(native.samples_ms)


def test_half_precision_models_get_the_wider_tolerance(bundle, tmp_path):
    convert(chain((8,), layers.Dense(4, dtype="mixed_float16")), tmp_path)
    assert read_bundle(tmp_path).manifest.reference.tolerance == 1e-2
    assert read_bundle(bundle).manifest.reference.tolerance == 1e-3


def test_a_waveform_is_long_enough_to_give_an_answer(tmp_path):
    report = convert(function_of(lambda sound: tf.abs(tf.signal.stft(sound, 400, 160)), floats(9)), tmp_path)
    inputs, outputs = reference_of(report.path)[0]
    assert (inputs["x0"].shape, outputs["output"].shape, report.warnings) == ((16_000,), (98, 257), [])


def test_narrowing_that_the_samples_cannot_test_is_warned_of(tmp_path):
    def warnings(formula, dtype):
        return " ".join(convert(function_of(formula, np.ones((1, 9), dtype)), tmp_path).warnings)

    assert "x0 takes int32" in warnings(lambda x: x // 2, "int64")
    assert "x0 takes float32" in warnings(lambda x: x - 1, "float64")
    assert warnings(lambda ids: tf.gather(floats(50, 2), ids), "int64") == ""
