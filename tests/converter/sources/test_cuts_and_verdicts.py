"""--inputs, --outputs and --shape; what is said of each backend; and `inspect`."""

import json
import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tensorlap.common.errors import UserError
from tensorlap.converter import convert
from tensorlap.converter.commands.options import load_options
from tensorlap.converter.targets.tfjs import backend_support
from tests.support.commands import tensorlap
from tests.support.graphs import floats, function_of, ports, reference_of, refusal


@pytest.fixture(scope="module")
def text_model():
    """Its first and last steps cannot be converted."""
    text = keras.Input((1,), dtype="string", name="text")
    x = layers.TextVectorization(vocabulary=["a", "b", "c"], output_sequence_length=3, name="tokens")(text)
    x = layers.Dense(3, name="head")(layers.Embedding(5, 4, name="embed")(x))
    return keras.Model(text, layers.Lambda(keras.ops.linalg.inv, name="invert")(x))


@pytest.mark.parametrize("form", ["functional", "sequential", "exported"])
def test_cutting_off_what_cannot_be_converted(text_model, form, tmp_path):
    source = keras.Sequential(text_model.layers) if form == "sequential" else text_model
    names = ["tokens", "head"]
    if form == "exported":
        text_model.export(source := tmp_path / "saved", verbose=False)
    message = refusal(source, tmp_path)
    # Only a Keras model shows its TextVectorization. Older versions of Keras export names with a suffix.
    start = r"--inputs tokens(?:_1)? " if form == "exported" else ""
    [suffix] = re.findall(rf"with: {start}--outputs head(_1|)$", message)
    names = [name + suffix for name in names]
    assert "invert" in message
    report = convert(source, tmp_path / "out", inputs=names[:1], outputs=names[1:])
    assert ports(report) == [f"{names[0]} int32[?, 3]", f"{names[1]} float32[?, 3, 3]"]
    inputs, outputs = reference_of(report.path)[0]
    np.testing.assert_allclose(
        outputs[names[1]], text_model.get_layer("head")(text_model.get_layer("embed")(inputs[names[0]])), atol=1e-6
    )


def test_a_bad_cut_or_shape(tmp_path):
    function = function_of(
        lambda x, y: tf.tanh(tf.abs(x, "size"), "squash") + tf.exp(y, "grow"), floats(1, 2), floats(1, 2)
    )
    assert "no layer or node sqash. Did you mean squash" in refusal(function, tmp_path, outputs=["sqash"])
    assert "No output depends on grow" in refusal(function, tmp_path, inputs=["grow"], outputs=["squash"])
    assert "Give a list" in refusal(function, tmp_path, outputs="squash")
    assert "inputs are x0, x1" in refusal(function, tmp_path, shapes={"z": [1, 2]})
    assert "gives x0 [1, 3], but it is [?, 2]" in refusal(function, tmp_path, shapes={"x0": [1, 3]})
    assert "do not fit together" in refusal(function, tmp_path, shapes={"x0": [2, 2], "x1": [3, 2]})
    assert ports(convert(function, tmp_path, inputs=["size"]))[:2] == ["x1 float32[?, 2]", "size float32[?, 2]"]


def test_an_input_with_no_shape_gets_one(tmp_path):
    function = tf.function(tf.tanh, input_signature=[tf.TensorSpec(None, name="x")])
    assert "--shape" in refusal(function, tmp_path)
    assert ports(convert(function, tmp_path, shapes={"x": [None, 5]})) == ["x float32[?, 5]", "output float32[?, 5]"]


@pytest.mark.parametrize("text", ["x=?,8,3", "x = [None, 8, 3]", "x=(-1, 8, 3,)", "x=?x8x3", "x=? 8 3"])
def test_shapes_as_people_write_them(text):
    assert load_options(None, None, None, [text], None, False).shapes == {"x": [None, 8, 3]}


@pytest.mark.parametrize("texts", [["x=8.5"], ["x=big"], ["x=0,3"], ["x=-2"], ["x=1", "x=2"]])
def test_a_shape_that_cannot_be_read(texts):
    with pytest.raises(UserError, match="shape"):
        load_options(None, None, None, texts, None, False)


@pytest.mark.parametrize(
    ("formula", "expected", "reason"),
    [
        (tf.tanh, {}, ""),
        (lambda x: tf.multiply(x, 1e6, "grow"), {"webgl": "doubtful"}, "half precision of some phones"),
        (
            lambda x: tf.cast(x * 9, tf.int32) * 2**22 + 1,
            {"webgl": "doubtful", "webgpu": "doubtful"},
            "rounds integers",
        ),
        (lambda x: tf.unique(tf.reshape(x, [-1])).y, {"webgpu": "fails"}, "no kernel for Unique"),
        (lambda x: tf.reduce_sum(tf.tile(x, [1, 20]), 1), {"webgl": "doubtful"}, "textures"),
        (lambda x: tf.reduce_sum(tf.tile(x, [1, 40]), 1), {"webgl": "doubtful", "webgpu": "doubtful"}, "128 MiB"),
    ],
)
def test_each_backend_gets_a_verdict(formula, expected, reason, tmp_path, monkeypatch):
    monkeypatch.setattr(backend_support, "TEXTURE_SIDE", 10)
    monkeypatch.setattr(backend_support, "BUFFER_BYTES", 1000)
    report = convert(function_of(formula, floats(1, 8)), tmp_path)
    on_tfjs = dict.fromkeys(["webgpu", "webgl", "wasm", "cpu"], "ok") | expected
    assert {name: each.verdict for name, each in report.tfjs_backends.items()} == on_tfjs
    assert reason in " ".join(text for each in report.tfjs_backends.values() for text in each.reasons)
    # Our runtime shares WebGPU's limit on a buffer, and none of TF.js's own faults.
    as_shipped = on_tfjs | {"webgpu": "doubtful" if reason == "128 MiB" else "ok", "webgl": "ok"}
    assert {name: each.verdict for name, each in report.backends.items()} == as_shipped


@pytest.mark.parametrize(("dropped_below", "verdict"), [(1, "ok"), (0, "doubtful")])
def test_an_undefined_cast_is_a_doubt_only_if_the_model_uses_it(dropped_below, verdict, tmp_path):
    def bucket(n):
        large = tf.minimum(8 + tf.cast(tf.math.log(n), tf.int64), 15)
        return tf.cast(tf.where(n < dropped_below, tf.cast(n, tf.int64), large) > 8, tf.float32)

    n = np.float32([[0, 1, 30]])
    assert convert(function_of(bucket, n), tmp_path, samples=n).backends["wasm"].verdict == verdict


def test_inspect_shows_a_model_or_its_bundle_and_writes_nothing(trained_file, bundle, tmp_path):
    found = json.loads(tensorlap("inspect", trained_file, "--json", cwd=tmp_path).stdout)
    assert (found["ops"]["_FusedConv2D"], found["backends"]["wasm"]["verdict"], found["obstacles"]) == (1, "ok", [])
    assert "logits/MatMul" in found["nodes"]
    converted = json.loads(tensorlap("inspect", bundle, "--json").stdout)
    assert [converted[key] == found[key] for key in ("inputs", "outputs", "ops", "weight_bytes", "backends")] == [
        True
    ] * 5
    assert list(tmp_path.iterdir()) == []


def test_inspect_lists_what_blocks_a_model(text_model, tmp_path):
    text_model.export(tmp_path / "saved", verbose=False)
    shown = tensorlap("inspect", tmp_path / "saved").stdout
    assert "text string[?, 1]" in shown
    assert "no MatrixInverse op" in " ".join(shown.split())


def test_a_layer_that_gives_several_tensors_is_not_guessed_at(tmp_path):
    def formula(x):
        with tf.name_scope("pair"):
            low, high = tf.negative(x, "low"), tf.exp(x, "high")
        return low * high

    function = function_of(formula, floats(1, 2))
    assert "pair gives 2 tensors. Name the one you mean: pair/low:0, pair/high:0" in refusal(
        function, tmp_path, outputs=["pair"]
    )
    inputs, outputs = reference_of(convert(function, tmp_path, outputs=["pair/low:0"]).path)[0]
    np.testing.assert_array_equal(outputs["pair/low:0"], -inputs["x0"])
