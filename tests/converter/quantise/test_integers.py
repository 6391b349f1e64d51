"""Conversions to int8 and int4."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tensorlap.bundle import tasks
from tensorlap.bundle.manifest import INTEGERS_NOT_FOR_TFJS
from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.converter.quantise.loss import loss_of
from tests.support.classifiers import review_classifier
from tests.support.commands import error_of, tensorlap
from tests.support.graphs import floats, function_of, model_json, refusal
from tests.support.quantised import cases_of, encoded_nodes, layered


def kinds_in(folder):
    return {node["inputs"][1].removesuffix(":0"): node["attrs"]["kind"] for node in encoded_nodes(folder)}


@pytest.mark.parametrize(("kind", "share", "most_rms"), [("int8", 0.31, 0.03), ("int4", 0.2, 0.2)])
def test_the_price_is_that_of_the_reference(kind, share, most_rms, tmp_path):
    model, x = layered((256, 128, 32)), floats(16, 256)
    report = convert(model, tmp_path, quantize=kind, samples=x)
    price, manifest = report.quantisation, read_bundle(tmp_path).manifest
    assert (price.encoding, price.rounded_inputs, report.warnings) == (kind, 2, [])
    assert report.weight_bytes < share * price.original_bytes
    original, quantised = (np.concatenate([case[side]["y"] for case in cases_of(tmp_path)]) for side in (1, 2))
    np.testing.assert_allclose(original, model(x), atol=1e-5)
    unseen = slice(0, None, 2)  # the weights were fitted on the others
    error = np.linalg.norm((quantised - original)[unseen]) / np.linalg.norm(original[unseen])
    assert price.rms == pytest.approx(error, rel=1e-4)
    assert 0 < price.rms < most_rms
    assert 1e-3 < manifest.reference.rms_tolerance < manifest.reference.tolerance < 0.08
    assert manifest.original_id == read_bundle(convert(model, tmp_path / "plain").path).manifest.original_id
    assert manifest.original_id != read_bundle(convert(layered(seed=1), tmp_path / "other").path).manifest.original_id


def test_a_bundle_says_that_tfjs_cannot_run_it(tmp_path):
    layered().save(source := tmp_path / "layered.keras")
    said = " ".join(tensorlap("convert", source, out := tmp_path / "out", "--quantize", "int8").stdout.split())
    assert f"wasm ok TF.js fails: {INTEGERS_NOT_FOR_TFJS}" in said
    assert "modelTopology" not in model_json(out)
    assert "3 EncodedMatMul" in tensorlap("inspect", out).stdout
    assert 'from "tensorlap"' in tensorlap("inspect", out, "--snippet").stdout
    assert INTEGERS_NOT_FOR_TFJS in error_of("inspect", out, "--snippet", "--runtime", "tfjs")
    assert "for TF.js" in refusal(source, tmp_path, quantize="int4", layout="layers")
    convert(source, bare := tmp_path / "bare", quantize="int8", model_only=True)
    assert "Give the whole bundle" in error_of("bench", bare)


def test_a_model_with_nothing_to_gain_stays_one_that_tfjs_runs(tmp_path):
    report = convert(layered((5, 6)), tmp_path, quantize="int8")
    assert report.tfjs_backends["wasm"].verdict == "ok"
    assert report.quantisation.notes == ["No weight is both large enough to gain from int8 and able to bear it."]


@pytest.mark.parametrize(
    ("kind", "difference", "kept"), [("int4", 0.3, "int8"), ("int8", 0.02, "float16"), ("uint8", 0.02, "float16")]
)
def test_answers_that_fall_apart_keep_more_bits_and_say_so(kind, difference, kept, tmp_path):
    # Its two halves nearly cancel, so that their rounding errors are all that is left.
    sturdy, half = floats(128, 64), floats(64, 32, seed=1)
    delicate = np.concatenate([half, difference * floats(64, 32, seed=2) - half], 1)

    def formula(x):
        both = tf.tanh(x @ tf.constant(sturdy / 20, name="sturdy")) @ tf.constant(delicate, name="delicate")
        return both[:, :32] + both[:, 32:]

    report = convert(function_of(formula, floats(1, 128)), tmp_path, quantize=kind)
    price = report.quantisation
    assert kinds_in(tmp_path)["delicate"] == kept if kind != "uint8" else price.tensors == {"uint8": 1, "uint16": 1}
    assert price.encoding == kind
    assert price.rms <= (0.2 if kind == "int4" else 0.1)
    assert "fell apart" in price.notes[-1]
    assert price.notes[-1].endswith("these keep more bits: delicate.")


def test_a_layer_whose_input_has_outliers_is_not_rounded(tmp_path):
    calm, wild, x = floats(64, 32), floats(64, 32, seed=1), floats(40, 64)
    wild[:32], wild[32:] = wild[:32] - wild[:32].mean(0), wild[32:] - wild[32:].mean(0)

    def formula(x):
        # A huge shift of half the channels, which the weights cancel.
        shifted = x + 300 * tf.repeat(x[:, :2], 32, 1)
        return [x @ tf.constant(calm, name="calm"), shifted @ tf.constant(wild, name="wild")]

    convert(function_of(formula, x), tmp_path, quantize={"int8": ["*"]}, samples=x)
    assert {node["inputs"][1]: node["attrs"]["rounds"] for node in encoded_nodes(tmp_path)} == {
        "calm:0": True,
        "wild:0": False,
    }


def test_rounding_never_decides_an_integer_output(tmp_path):
    matrix = floats(64, 200)
    source = function_of(lambda x: tf.argmax(x @ matrix, -1), floats(1, 300, 64))
    report = convert(source, tmp_path, quantize={"int8": ["*"]})
    assert (report.quantisation.encoding, report.quantisation.rounded_inputs) == ("int8", 0)
    assert read_bundle(tmp_path).manifest.reference.tolerance == 1e-3


def test_max_error_chooses_among_all_encodings_down_to_the_one_that_is_named(tmp_path):
    model, sizes = layered((256, 128)), []
    for options, kind in [
        ({"max_error": 0.3}, "int4"),
        ({"max_error": 0.3, "quantize": "int8"}, "int8"),
        ({"max_error": 0.001}, "uint16"),
    ]:
        report = convert(model, tmp_path, **options)
        assert (report.quantisation.encoding, report.quantisation.error <= options["max_error"]) == (kind, True)
        assert report.tfjs_backends["wasm"].verdict == ("fails" if kind in ("int4", "int8") else "ok")
        sizes.append(report.weight_bytes)
    assert sizes == sorted(set(sizes))
    assert convert(model, tmp_path, max_error=0.3, quantize="uint8").quantisation.encoding == "uint8"


def test_without_samples_it_goes_by_sentences_and_by_pictures_that_are_like_photos(tmp_path):
    convert(review_classifier(), tmp_path, quantize="int8")
    assert "The river rose overnight" in str(read_bundle(tmp_path).manifest.reference.samples[0].texts)
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((48, 48, 3)), keras.layers.Conv2D(4, 3), keras.layers.GlobalMaxPool2D()])
    for options in ({}, {"image_range": "0,1"}):
        convert(model, tmp_path, quantize="int8", **options)
        pictures = np.concatenate([x for inputs, _, _ in cases_of(tmp_path) for x in inputs.values()])
        assert np.corrcoef(pictures[:, 1:].ravel(), pictures[:, :-1].ravel())[0, 1] > 0.8
        assert (pictures.min() >= 0) == bool(options)


def test_each_task_is_judged_by_its_answers():
    def judged(task, found, expected):
        return loss_of([{"y": np.float32(found)}], [{"y": np.float32(expected)}], {"y": 1}, task)

    vectors = judged(tasks.FeatureExtraction(output="y"), [[1, 0], [1, 1]], [[2, 0], [1, 0]])
    assert vectors.cosine == pytest.approx(0.5**0.5)

    classes = tasks.Classification(name="classification", output="y", activation="softmax")
    tie, upset = (
        judged(classes, [[100.01, 100, 0], [9, 0, 0]], [[100, second, 0], [9, 0, 0]]) for second in (100.02, 101)
    )
    assert tie.top1_agreement == upset.top1_agreement == 0.5
    assert tie.damage < 0.01 < 0.7 < upset.damage

    layout = tasks.YoloDetection(row="corners", is_transposed=False, is_normalised=False)
    boxes = [[0, 0, 10, 10, 0.9, 1], [20, 20, 30, 30, 0.9, 2], [40, 40, 50, 50, 0.1, 2]]
    moved = [[1, 0, 11, 10, 0.8, 1], [20, 20, 30, 30, 0.9, 3], [90, 90, 99, 99, 0.1, 2]]
    assert (
        judged(tasks.ObjectDetection(output="y", layout=layout, extent="input"), [moved], [boxes]).boxes_matched == 0.5
    )
