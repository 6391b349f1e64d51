"""Inputs that are fixed at a value, and variables that a call updates."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from tensorlap.common.errors import UserError
from tensorlap.converter import convert
from tensorlap.converter.commands.options import load_options
from tests.support.commands import tensorlap
from tests.support.graphs import floats, frozen_v1, function_of, model_json, ports, reference_of, refusal

v1 = tf.compat.v1
WEIGHTS = floats(4, 3)


def ops_of(report):
    return {node["op"] for node in model_json(report.path)["modelTopology"]["node"]} - {
        "Const",
        "Identity",
        "Placeholder",
    }


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """With the dropout of three generations of TensorFlow, and a moving average that training updates."""

    def build():
        x, keep = v1.placeholder(tf.float32, [None, 4], "x"), v1.placeholder(tf.float32, name="keep_prob")
        is_training, mean = v1.placeholder(tf.bool, name="phase_train"), v1.Variable(0.0, use_resource=False)

        def while_training():
            with tf.control_dependencies([v1.assign_sub(mean, tf.reduce_mean(x))]):
                return x - tf.reduce_mean(x)

        x = tf.cond(is_training, while_training, lambda: x)
        x = x / keep * tf.floor(keep + tf.random.uniform(tf.shape(x)))
        x = x * (1 / keep) * tf.cast(tf.random.uniform(tf.shape(x)) >= 1 - keep, tf.float32)
        return v1.nn.dropout(x, keep_prob=keep) @ WEIGHTS

    return frozen_v1(tmp_path_factory.mktemp("trained"), build)


def test_pinned_switches_leave_no_dropout(trained, tmp_path):
    report = convert(trained, tmp_path, pins={"keep_prob": 1, "phase_train:0": False})
    assert (ports(report), ops_of(report)) == (["x float32[?, 4]", "y float32[?, 3]"], {"MatMul"})
    inputs, outputs = reference_of(report.path)[0]
    np.testing.assert_allclose(outputs["y"], inputs["x"] @ WEIGHTS, atol=1e-5)


def test_the_refusals_suggest_pins_that_work(trained, tmp_path):
    flags = "--pin keep_prob=1 --pin phase_train=false"
    assert refusal(trained, tmp_path).endswith(f"Try: {flags}")
    assert refusal(trained, tmp_path, shapes={"keep_prob": [], "phase_train": []}).endswith(f"Add: {flags}")
    assert "y float32[?, 3]" in tensorlap("convert", trained, tmp_path / "out", *flags.split()).stdout


def test_dropout_that_drops_something_is_still_refused(trained, tmp_path):
    assert "random numbers" in refusal(trained, tmp_path, pins={"keep_prob": 0.9, "phase_train": False})


@pytest.mark.parametrize(
    ("pins", "message"),
    [
        ({"keep": 1}, "--pin names keep, but the model's inputs are x, keep_prob, phase_train"),
        ({"keep_prob": "all"}, "Give a number"),
        ({"phase_train": "2"}, "Give true or false"),
        ({"x": "[1, 2]"}, "the shape [2], and it has [None, 4]"),
        (["keep_prob"], "Give values by name"),
    ],
)
def test_a_pin_that_does_not_fit(trained, pins, message, tmp_path):
    assert message in refusal(trained, tmp_path, pins=pins)


@pytest.mark.parametrize("texts", [["keep_prob"], ["=1"], ["a=1", "a=2"]])
def test_a_pin_that_cannot_be_read(texts):
    with pytest.raises(UserError, match="--pin"):
        load_options(None, None, None, None, None, False, texts)


def test_a_placeholder_with_a_default_and_a_functions_input_can_be_pinned(tmp_path):
    path = frozen_v1(
        tmp_path, lambda: v1.placeholder(tf.float32, [None], "x") * v1.placeholder_with_default(1.0, [], "gain")
    )
    function = function_of(tf.multiply, floats(3), np.float32(1))
    for report in convert(path, tmp_path / "a", pins={"gain": "3"}), convert(function, tmp_path / "b", pins={"x1": 3}):
        [x], [y] = (side.values() for side in reference_of(report.path)[0])
        np.testing.assert_allclose(y, 3 * x)


def stateful(library):
    stack = [library.layers.LSTM(3, stateful=True, return_sequences=True), library.layers.GRU(2, stateful=True)]
    return library.Sequential([library.Input(batch_shape=(1, 2, 4), name="x"), *stack])


@pytest.mark.parametrize("form", ["Keras 3", "Keras 2", "exported"])
def test_the_samples_of_a_stateful_model_are_a_stream(form, tmp_path):
    source = model = stateful(tf_keras if form == "Keras 2" else keras)
    if form == "exported":
        model.export(source := tmp_path / "saved", verbose=False, input_signature=[tf.TensorSpec([1, 2, 4], name="x")])
    chunks = floats(4, 2, 4)
    report = convert(source, tmp_path / "out", samples=chunks)
    assert report.state == {f"state_{number}": f"next_state_{number}" for number in range(3)}
    recorded = model_json(report.path)["userDefinedMetadata"]["tensorlap"]["state"]
    assert sorted((each["shape"], each["initial"]) for each in recorded) == [([1, 2], 0), ([1, 3], 0), ([1, 3], 0)]
    # The model itself was left in its first state.
    for chunk, (_, outputs) in zip(chunks, reference_of(report.path), strict=True):
        np.testing.assert_allclose(outputs[report.outputs[0].name], model(chunk[None]), atol=1e-5)


def test_only_variables_that_an_answer_depends_on_become_state(tmp_path):
    peak, calls, scratch = tf.Variable([-np.inf, 2.0]), tf.Variable(0), tf.Variable([0.0, 0.0])

    def formula(x):
        calls.assign_add(1)
        return peak.assign(tf.maximum(peak, scratch.assign(x[0]) * 2))

    report = convert(function_of(formula, floats(1, 2)), tmp_path)
    assert ports(report) == ["x0 float32[?, 2]", "state_0 float32[2]", "output float32[2]", "next_state_0 float32[2]"]
    document = json.loads((tmp_path / "model.json").read_text(), parse_constant=pytest.fail)
    assert document["userDefinedMetadata"]["tensorlap"]["state"][0]["initial"] == ["-Infinity", 2]


def test_a_variable_of_tensorflow_1_counts_the_calls(tmp_path):
    with v1.Session(graph=tf.Graph()) as session:
        x, count = v1.placeholder(tf.float32, [None], "x"), v1.Variable(5.0, use_resource=False)
        session.run(count.initializer)
        v1.saved_model.simple_save(session, str(tmp_path / "saved"), {"x": x}, {"y": x + v1.assign_add(count, 1.0)})
    samples = reference_of(convert(tmp_path / "saved", tmp_path / "out").path)
    assert [(inputs["state_0"], outputs["next_state_0"]) for inputs, outputs in samples] == [(5, 6), (6, 7), (7, 8)]


def test_a_cut_keeps_the_state_that_it_reads(tmp_path):
    model = stateful(keras)
    report = convert(model, tmp_path, outputs=[f"{model.layers[0].name}/transpose_1"])
    assert [port.shape for port in report.inputs] == [[1, 2, 4], [1, 3], [1, 3]]
    assert len(report.outputs) == 3


@pytest.mark.parametrize("where", ["in a branch", "in part", "read in a loop"])
def test_a_change_that_cannot_be_followed_is_refused(where, tmp_path):
    total = tf.Variable([1.0, 2.0])

    def formula(x):
        if where == "in a branch":
            return x + tf.cond(x[0, 0] > 0, lambda: total.assign_add(x[0]), total.read_value)
        if where == "in part":
            return x + total[0].assign(x[0, 0])
        y = tf.map_fn(lambda row: row + total, x)
        total.assign(y[0])
        return y

    assert "It changes state in part or in a table, or uses it inside a loop" in refusal(
        function_of(formula, floats(1, 2)), tmp_path
    )


def test_a_layers_model_holds_no_state(tmp_path):
    assert "stateful" in refusal(stateful(keras), tmp_path, layout="layers")
