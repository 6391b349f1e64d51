"""Files from Keras 2, custom layers, and files that hold Python."""

import json
import re

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tf_keras.src.layers.rnn.cudnn_gru import CuDNNGRU
from tf_keras.src.layers.rnn.cudnn_lstm import CuDNNLSTM

from tensorlap.converter import convert
from tests.support.graphs import floats, model_json, ports, reference_of, refusal


@pytest.fixture(scope="module")
def old_model():
    """It has layers that Keras 3 cannot load, and a hard_sigmoid that Keras 3 would compute in another way."""
    old = tf_keras.layers
    x = tf_keras.Input((6, 5, 2), name="image")
    y = old.LayerNormalization()(
        old.BatchNormalization()(old.DepthwiseConv2D(3, activation="hard_sigmoid", name="a/b")(x))
    )
    y = tf.reshape(y * 2 + 1, [-1, 4, 6])[:, 1:]
    model = tf_keras.Model(x, old.Dense(2, name="scores")(old.LSTM(3)(old.MultiHeadAttention(2, 3)(y, y))))
    model.compile(tf_keras.optimizers.legacy.Adam(), "mse")
    model.fit(floats(4, 6, 5, 2), floats(4, 2), verbose=0)
    return model


@pytest.mark.parametrize("name", ["old.hdf5", "old.keras", "saved with its optimiser", None])
def test_keras_2_gives_keras_2s_answers(old_model, name, tmp_path):
    if name:
        old_model.save(str(tmp_path / name))
    report = convert(tmp_path / name if name else old_model, tmp_path / "out")
    assert ports(report) == ["image float32[?, 6, 5, 2]", "scores float32[?, 2]"]
    inputs, outputs = reference_of(report.path)[0]
    np.testing.assert_allclose(outputs["scores"], old_model(inputs["image"]), atol=1e-5)


@pytest.mark.parametrize("library", [keras, tf_keras])
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_python_inside_a_file_runs_only_with_trust(library, suffix, tmp_path):
    path = tmp_path / f"m{suffix}"
    library.Sequential([library.Input((2,)), library.layers.Lambda(lambda x: tf.add(x, x), output_shape=(2,))]).save(
        str(path)
    )
    assert "--trust" in refusal(path, tmp_path)
    [x], [y] = (side.values() for side in reference_of(convert(path, tmp_path / "out", trust=True).path)[0])
    np.testing.assert_array_equal(y, x * 2)


def test_keras_2_may_name_only_pure_functions_of_tensorflows(tmp_path):
    x = tf_keras.Input((), dtype="string", batch_size=1)
    tf_keras.Model(x, tf.strings.strip(x[0])).save(str(tmp_path / "m.h5"))
    with h5py.File(tmp_path / "m.h5", "r+") as file:
        file.attrs["model_config"] = file.attrs["model_config"].replace('"strings.strip"', '"io.read_file"')
    assert "--trust" in refusal(tmp_path / "m.h5", tmp_path)
    assert "reads or writes files" in refusal(tmp_path / "m.h5", tmp_path, trust=True)


def test_a_keras_2_layer_that_branches_in_python(tmp_path):
    class Flip(tf_keras.layers.Layer):
        def call(self, x):
            if tf.reduce_sum(x) > 0:
                return x
            return -x

    assert convert(tf_keras.Sequential([tf_keras.Input((2,)), Flip()]), tmp_path).needs_async


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_custom_layers_load_through_import(suffix, tmp_path, monkeypatch):
    code = "import keras\ndef bend(x):\n    return x * x\nclass Triple(keras.Layer):\n    def call(self, x):\n        return 3 * x\n"
    exec(code, own := {"__name__": "__main__"})
    path, module = tmp_path / f"m{suffix}", f"my_layers_{suffix[1:]}"
    keras.Sequential([keras.Input((2,)), own["Triple"](), keras.layers.Activation(own["bend"])]).save(path)
    (tmp_path / f"{module}.py").write_text(code)
    assert "uses bend, which is not part of Keras" in refusal(path, tmp_path)
    assert "--import nowhere failed: ModuleNotFoundError" in refusal(path, tmp_path, imports=["nowhere"])
    monkeypatch.chdir(tmp_path)
    for given in (module, str(tmp_path / f"{module}.py")):
        [x], [y] = (side.values() for side in reference_of(convert(path, tmp_path / "out", imports=[given]).path)[0])
        np.testing.assert_allclose(y, 9 * x * x, rtol=1e-6)


def rectify(x):
    return tf.nn.relu(x)


def with_lambdas(library, path, first=lambda x: tf.nn.relu(x) * 2):
    dense = library.layers.Dense
    stack = [dense(2, activation=first, name="a"), dense(2, activation=lambda x: x - 1, name="b-1")]
    (model := library.Sequential([library.Input((2,)), *stack])).save(str(path))
    return model


def assert_answers_as(model, report):
    [x], [y] = (side.values() for side in reference_of(report.path)[0])
    np.testing.assert_allclose(y, model(x), atol=1e-5)


def as_advised(message, folder):
    """The module that a refusal asks for."""
    headings = re.findall(r"`(def .*?)`", message)
    bodies = ["tf.nn.relu(x) * 2", "x - 1"]
    lines = [f"{heading} return {body}" for heading, body in zip(headings, bodies, strict=True)]
    (module := folder / f"{folder.name}.py").write_text("\n".join(["import tensorflow as tf", *lines]))
    return [str(module)]


@pytest.mark.parametrize("library", [keras, tf_keras])
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_lambda_as_an_activation_loads_with_trust(library, suffix, tmp_path):
    model = with_lambdas(library, path := tmp_path / f"m{suffix}")
    assert "--trust" in refusal(path, tmp_path)
    assert_answers_as(model, convert(path, tmp_path / "out", trust=True))


@pytest.mark.parametrize("library", [keras, tf_keras])
def test_a_lambda_that_was_saved_without_its_code_can_be_written_again(library, tmp_path):
    model = with_lambdas(library, path := tmp_path / "m.h5")
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        for layer in config["config"]["layers"][1:]:
            layer["config"] |= {"activation": "<lambda>", "kernel_initializer": "<lambda>"}
        file.attrs["model_config"] = json.dumps(config)
    imports = as_advised(refusal(path, tmp_path, trust=True), tmp_path)
    assert_answers_as(model, convert(path, tmp_path / "out", imports=imports))


@pytest.mark.parametrize("library", [keras, tf_keras])
def test_a_lambda_that_no_longer_runs_can_be_written_again(library, tmp_path):
    model = with_lambdas(library, path := tmp_path / "m.keras", lambda x: rectify(x) * 2)
    message = refusal(path, tmp_path, trust=True)
    assert "'rectify' is not defined" in message
    assert len(message) < 600
    assert_answers_as(model, convert(path, tmp_path / "out", imports=as_advised(message, tmp_path)))


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_custom_activation_from_keras_2_is_named_and_loads_through_import(suffix, tmp_path):
    model = tf_keras.Sequential([tf_keras.Input((2,)), tf_keras.layers.Dense(2, activation=rectify)])
    model.save(str(path := tmp_path / f"m{suffix}"))
    assert "uses rectify, which is not part of Keras" in refusal(path, tmp_path)
    assert_answers_as(model, convert(path, tmp_path / "out", imports=[__name__]))


def recurrent_model(lstm, gru, is_nested):
    old, x = tf_keras.layers, tf_keras.Input((4, 2))
    if not is_nested:
        return tf_keras.Sequential([x, lstm(3, return_sequences=True), gru(5, go_backwards=True)])
    y, *states = lstm(3, return_sequences=True, return_state=True)(x)
    y = old.Bidirectional(gru(2, return_sequences=True))(lstm(3, return_sequences=True)(y, initial_state=states))
    inner = tf_keras.Sequential([old.Bidirectional(lstm(2), merge_mode="sum"), old.Dense(2)])
    return tf_keras.Model(x, inner(y * 2))


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "is_nested"), [("m.h5", False), ("m.h5", True), ("m.keras", False), (None, True)])
def test_cudnn_layers_give_what_keras_gives_with_their_weights_in_plain_ones(name, is_nested, tmp_path):
    model = recurrent_model(CuDNNLSTM, CuDNNGRU, is_nested)
    rng = np.random.default_rng(0)
    model.set_weights([rng.uniform(-1, 1, weight.shape) for weight in model.get_weights()])
    for each in {"m.h5", name or "m.h5"}:
        model.save(str(tmp_path / each))
    plain = recurrent_model(tf_keras.layers.LSTM, tf_keras.layers.GRU, is_nested)
    plain.load_weights(str(tmp_path / "m.h5"))
    report = convert(tmp_path / name if name else model, tmp_path / "out")
    assert [port.name for port in [*report.inputs, *report.outputs]] == model.input_names + model.output_names
    assert_answers_as(plain, report)


def test_a_cudnn_layer_within_a_custom_one_is_named(tmp_path):
    class Encoder(tf_keras.layers.Layer):
        def __init__(self):
            super().__init__(name="encoder")
            self.inner = CuDNNGRU(2)

        def call(self, x):
            return self.inner(x)

    model = tf_keras.Sequential([tf_keras.Input((4, 2)), Encoder()])
    assert "encoder calls a cuDNN layer from its own code" in refusal(model, tmp_path)


def test_recurrent_layers_keep_off_cudnn_and_are_left_as_they_were(tmp_path, monkeypatch):
    model = keras.Sequential([keras.Input((3, 2)), lstm := keras.layers.LSTM(2)])
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind=None: ["a GPU"])
    before = dict(vars(lstm))
    assert convert(model, tmp_path, device="cpu", optimize=False).needs_async
    assert (lstm.use_cudnn, "call" in vars(lstm)) == (before["use_cudnn"], "call" in before)


@pytest.mark.parametrize("length", [5, None])
def test_time_distributed_is_one_batch_whatever_the_length(length, tmp_path):
    inner = keras.Sequential([keras.layers.Conv1D(2, 3), keras.layers.Dropout(0.5)])
    model = keras.Sequential([keras.Input((length, 4, 3)), keras.layers.TimeDistributed(inner)])
    assert convert(model, tmp_path).outputs[0].shape == [None, length, 2, 2]
    assert [node["op"] for node in model_json(tmp_path)["modelTopology"]["node"]].count("_FusedConv2D") == 1


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("options", [{"data_format": "channels_first"}, {"dilation_rate": 2}])
def test_a_model_that_tensorflows_cpu_runs_only_through_xla(options, exported, tmp_path):
    model = keras.Sequential([keras.Input((3, 4, 3)), keras.layers.Conv2DTranspose(2, 3, activation="tanh", **options)])
    if exported:
        model.export(tmp_path / "saved", verbose=False)
    [x], [y] = (
        side.values()
        for side in reference_of(convert(tmp_path / "saved" if exported else model, tmp_path / "out").path)[0]
    )
    np.testing.assert_allclose(y, tf.function(model, jit_compile=True)(x), atol=1e-5)
