"""Each kind of source keeps its names, order and free dimensions."""

import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tensorlap.converter import ConversionError, convert
from tests.support.graphs import contents, floats, model_json, ports, reference_of, refusal


@pytest.fixture(scope="module")
def two_by_two():
    z, a = keras.Input((None, 3), name="z"), keras.Input((3,), name="a")
    x = layers.GlobalAveragePooling1D()(z) - 2 * a
    return keras.Model([z, a], {"zeta": layers.Dense(2)(x), "alpha": layers.Dense(2)(x)})


@pytest.mark.parametrize("suffix", [None, ".keras"])
def test_keras_keeps_names_order_and_free_dimensions(two_by_two, suffix, tmp_path):
    source = two_by_two
    if suffix:
        two_by_two.save(source := tmp_path / f"model{suffix}")
    report = convert(source, tmp_path / "out")
    assert ports(report) == ["z float32[?, ?, 3]", "a float32[?, 3]", "zeta float32[?, 2]", "alpha float32[?, 2]"]
    signature = model_json(report.path)["signature"]
    assert [*signature["inputs"], *signature["outputs"]] == ["z", "a", "zeta", "alpha"]
    for inputs, outputs in reference_of(report.path):
        expected = two_by_two([inputs["z"], inputs["a"]])
        np.testing.assert_allclose(outputs["zeta"], expected["zeta"], rtol=1e-6)
        np.testing.assert_allclose(outputs["alpha"], expected["alpha"], rtol=1e-6)


def test_dict_inputs_and_list_outputs(tmp_path):
    inputs = {"second": keras.Input((2,), name="second"), "first": keras.Input((2,), name="first")}
    x = inputs["second"] - inputs["first"]
    report = convert(keras.Model(inputs, [layers.Dense(1, name="up")(x), layers.Dense(1, name="down")(x)]), tmp_path)
    assert [port.name for port in [*report.inputs, *report.outputs]] == ["second", "first", "up", "down"]


@pytest.mark.parametrize("name", ["m.h5", "Mön Model (final) v2.keras", "keras-named.h5", "no suffix"])
def test_a_file_converts_by_its_content_whatever_its_name(trained_file, bundle, name, tmp_path):
    if name == "m.h5":
        keras.saving.load_model(trained_file).save(tmp_path / name)
    else:
        shutil.copy(trained_file, tmp_path / name)
    report = convert(tmp_path / name, tmp_path / "out")
    assert report.name == name.removesuffix(".h5").removesuffix(".keras")
    assert contents(report.path)["group1-shard1of1.bin"] == contents(bundle)["group1-shard1of1.bin"]


def test_saved_model_keeps_the_order_of_its_function(tmp_path):
    module = tf.Module()
    module.w = tf.Variable(floats(3, 3))
    specs = [tf.TensorSpec([None, 3], name="z"), tf.TensorSpec([None, 3], name="a")]
    module.serve = tf.function(lambda z, a: [z @ module.w - i * a for i in range(11)], input_signature=specs)
    tf.saved_model.save(module, str(tmp_path / "saved"), module.serve)
    report = convert(tmp_path / "saved" / "saved_model.pb", tmp_path / "out")
    assert report.name == "saved"
    assert [port.name for port in report.inputs] == ["z", "a"]
    assert [port.name for port in report.outputs] == [f"output_{i}" for i in range(11)]
    inputs, outputs = reference_of(report.path)[0]
    np.testing.assert_allclose(outputs["output_10"], inputs["z"] @ module.w.numpy() - 10 * inputs["a"], rtol=1e-5)


@pytest.mark.parametrize("way", ["alone", "in a module", "with its variables listed", "with no signature"])
def test_keras_3_saved_by_tensorflow_has_its_weights(way, tmp_path):
    stack = [layers.Dense(3), layers.BatchNormalization(), layers.Dropout(0.5), layers.Dense(3)]
    model = keras.Sequential([keras.Input((3,)), *stack])
    model.set_weights([np.abs(floats(*weight.shape)) + number for number, weight in enumerate(model.weights)])
    module = tf.Module()
    module.model, module.scale = model, tf.Variable(1.0)
    module.listed = [variable.value for variable in model.variables] if way == "with its variables listed" else []
    module.__call__ = tf.function(lambda x: model(x) * module.scale, input_signature=[tf.TensorSpec([None, 3])])
    signatures = {"alone": None, "with no signature": {}}.get(way, module.__call__)
    tf.saved_model.save(model if way == "alone" else module, str(tmp_path / "saved"), signatures)
    [x], [y] = (side.values() for side in reference_of(convert(tmp_path / "saved", tmp_path / "out").path)[0])
    np.testing.assert_allclose(y, model(x), rtol=1e-5)


def test_a_variable_that_was_not_saved_is_named(tmp_path):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        x, kept, lost = v1.placeholder("float32", [None, 2]), tf.Variable(2.0), tf.Variable(3.0, name="lost")
        session.run(v1.global_variables_initializer())
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": x * kept + lost})
        builder = v1.saved_model.Builder(str(tmp_path / "saved"))
        builder.add_meta_graph_and_variables(session, ["serve"], {"predict": signature}, saver=v1.train.Saver([kept]))
        builder.save()
    assert "saved without the values of lost" in refusal(tmp_path / "saved", tmp_path)


def test_function_with_a_signature(tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None, 2]), tf.TensorSpec([], tf.int64, "times")])
    def scale(values, count):
        return {"twice": values * 2, "scaled": values * tf.cast(count, tf.float32)}

    report = convert(scale, tmp_path)
    assert report.name == "scale"
    assert ports(report) == ["values float32[?, 2]", "times int32[]", "twice float32[?, 2]", "scaled float32[?, 2]"]


def test_concrete_function_with_nested_and_python_arguments(tmp_path):
    @tf.function
    def blend(pair, amount, *, offset):
        return pair["left"] * amount + pair["right"] + offset

    spec = tf.TensorSpec([None, 2])
    report = convert(blend.get_concrete_function({"left": spec, "right": spec}, 0.5, offset=spec), tmp_path)
    inputs, outputs = reference_of(report.path)[0]
    left, right, offset = inputs.values()
    np.testing.assert_allclose(outputs["output"], left * 0.5 + right + offset, rtol=1e-5)


def test_subclassed_model_says_what_it_assumed(tmp_path):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(2)

        def call(self, x):
            return self.dense(x)

    net = Net()
    with pytest.raises(ConversionError, match=r"does not say what inputs it takes.*keras\.Input"):
        convert(net, tmp_path)
    net(floats(5, 3))
    report = convert(net, tmp_path)
    assert ports(report) == ["input float32[?, 3]", "output float32[?, 2]"]
    assert "float32 and a free batch size were assumed" in report.warnings[0]


def test_one_model_gives_the_same_bytes_and_id(trained_file, bundle, tmp_path):
    first, second = (convert(trained_file, tmp_path / name) for name in "ab")
    assert first.id == second.id != convert(trained_file, tmp_path / "c", name="other").id
    for name in ("model.json", "group1-shard1of1.bin", "tensorlap/reference.bin"):
        assert contents(first.path)[name] == contents(bundle)[name]


def test_weights_are_split_into_shards_without_loss(tmp_path):
    table = floats(1100, 1000)
    report = convert(tf.function(lambda x: x @ table, input_signature=[tf.TensorSpec([None, 1100])]), tmp_path)
    [group] = model_json(tmp_path)["weightsManifest"]
    assert group["paths"] == ["group1-shard1of2.bin", "group1-shard2of2.bin"]
    assert b"".join(contents(tmp_path)[name] for name in group["paths"]) == table.tobytes()
    assert report.weight_bytes == table.nbytes
