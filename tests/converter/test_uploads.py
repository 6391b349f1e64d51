"""What an upload may not do."""

import json
import re
import shutil
import sys
import zipfile

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from tensorlap.converter import ConversionError, convert
from tensorlap.converter.confinement import IS_CONFINED
from tensorlap.converter.uploads import convert_upload
from tests.support.graphs import refusal
from tests.support.onnx_models import RESIDUAL
from tests.support.onnx_models import saved as saved_onnx


@pytest.fixture
def upload(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "addaudithook", lambda hook: None)  # it could never be taken off this process
    monkeypatch.setenv(IS_CONFINED, "")

    def send(path, limit=2**26):
        if path.is_dir():
            path = tmp_path / shutil.make_archive(tmp_path / "sent", "zip", path)
        (tmp_path / "job").mkdir()
        convert_upload(path, tmp_path / "job/bundle", print, "sent.zip", limit)
        return json.loads((tmp_path / "job/bundle/tensorlap/manifest.json").read_bytes())

    return send


def small(library=keras):
    return library.Sequential([library.Input((3,)), library.layers.Dense(2, activation="relu", name="d")])


def rezipped(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members.get(member))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def with_last_layer(path, change):
    def edit(text):
        config = json.loads(text)
        change(config["config"]["layers"][-1])
        return json.dumps(config)

    return rezipped(path, "config.json", edit)


@pytest.mark.parametrize("library", [keras, tf_keras], ids=["3", "2"])
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_ordinary_keras_files_pass(upload, tmp_path, library, suffix):
    x = library.Input((4,), dtype="int32")
    y = library.layers.LSTM(3, kernel_regularizer="l2")(library.layers.Embedding(9, 2)(x))
    y = library.layers.Activation("softmax")(y if library is keras and suffix == ".h5" else y * 2 + 1)
    library.Model(x, y).save(tmp_path / f"m{suffix}")
    assert upload(tmp_path / f"m{suffix}")["name"] == "sent"


@pytest.mark.parametrize(
    "activation",
    [
        {"class_name": "function", "module": "builtins", "config": "exec", "registered_name": "function"},
        {"class_name": "function", "module": "os", "config": "system", "registered_name": None},
        {"class_name": "function", "module": "keras.src.layers.core.lambda_layer", "config": "sys.exit"},
        {"class_name": "function", "module": "keras.utils", "config": "get_file"},
        {"class_name": "function", "module": "builtins", "config": "relu", "registered_name": "eval"},
        {"class_name": "generic_utils.func_load", "module": "keras.src.layers.core.lambda_layer", "config": {}},
        {"class_name": "Popen", "module": "subprocess", "config": {}},
        {"class_name": "TFSMLayer", "module": "keras.layers", "config": {"filepath": "other"}},
        {"class_name": "Lambda", "module": "keras.layers", "config": {}},
    ],
    ids=lambda each: str(each["config"] or each["class_name"]),
)
def test_a_configuration_cannot_name_code(upload, tmp_path, activation):
    small(tf_keras).save(tmp_path / "m.keras")
    with_last_layer(tmp_path / "m.keras", lambda layer: layer["config"].update(activation=activation))
    with pytest.raises(ConversionError, match=r"^sent\.zip .* which an upload may not"):
        upload(tmp_path / "m.keras")
    assert re.search("--(trust|import)", refusal(tmp_path / "m.keras", tmp_path))


@pytest.mark.parametrize("registered_name", ["Planted", "Other", None])
def test_a_file_on_the_command_line_cannot_import_a_module_either(tmp_path, monkeypatch, registered_name):
    (tmp_path / "planted.py").write_text("open(__file__ + '.ran', 'w').close()")
    (tmp_path / "mine.py").write_text("from tf_keras.layers import Dense\nclass Planted(Dense): pass")
    monkeypatch.syspath_prepend(tmp_path)
    small(tf_keras).save(path := tmp_path / "m.keras")
    with_last_layer(
        path, lambda layer: layer.update(module="planted", class_name="Planted", registered_name=registered_name)
    )
    assert "uses Planted, which is not part of Keras" in refusal(path, tmp_path)
    if registered_name != "Planted":  # Keras would not find it among what --import defines
        assert "uses Planted" in refusal(path, tmp_path, imports=[str(tmp_path / "mine.py")])
    assert not (tmp_path / "planted.py.ran").exists()


def test_a_vocabulary_cannot_be_a_path(upload, tmp_path):
    (tmp_path / "secret.txt").write_text("hunter2\n")
    x = tf_keras.Input((), dtype="string")
    tf_keras.Model(x, tf_keras.layers.StringLookup(vocabulary=str(tmp_path / "secret.txt"))(x)).save(
        tmp_path / "m.keras"
    )
    with_last_layer(tmp_path / "m.keras", lambda layer: layer["config"].update(vocabulary=str(tmp_path / "secret.txt")))
    with pytest.raises(ConversionError, match="reads its vocabulary from a path"):
        upload(tmp_path / "m.keras")


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_cannot_point_outside(upload, tmp_path, suffix, way):
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["x"] = np.float32([1, 2])

    def pointing(content):
        (tmp_path / "w.h5").write_bytes(content)
        with h5py.File(tmp_path / "w.h5", "r+") as file:
            if way == "link":
                file["deep/inside"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "x")
            elif way == "storage":
                file.create_dataset("deep/inside", (2,), "f4", external=[(str(tmp_path / "other.h5"), 0, 8)])
            else:
                layout = h5py.VirtualLayout((2,), "f4")
                layout[:] = h5py.VirtualSource(str(tmp_path / "other.h5"), "x", (2,))
                file.create_virtual_dataset("deep/inside", layout)
        return (tmp_path / "w.h5").read_bytes()

    small().save(path := tmp_path / f"m{suffix}")
    path.write_bytes(pointing(path.read_bytes())) if suffix == ".h5" else rezipped(path, "model.weights.h5", pointing)
    with pytest.raises(ConversionError, match="points at another file, from deep/inside"):
        upload(path)


@pytest.mark.parametrize(
    ("member", "words"), [("../../escaped", "outside itself"), ("big", "over 1 MiB"), ("model.weights.npz", "pickled")]
)
def test_a_keras_zip_stays_in_its_folder_and_its_size(upload, tmp_path, member, words):
    small().save(tmp_path / "m.keras")
    rezipped(tmp_path / "m.keras", member, lambda _: bytes(2**21 if member == "big" else 1))
    with pytest.raises(ConversionError, match=words):
        upload(tmp_path / "m.keras", 2**20)


def lookup_model(folder, vocabulary, has_signature):
    class Table(tf.lookup.StaticHashTable):
        def _initialize(self):
            return tf.raw_ops.InitializeTableFromTextFileV2(
                table_handle=self.resource_handle, filename=vocabulary, key_index=-2, value_index=-1
            )

    class Model(tf.Module):
        @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
        def __call__(self, word):
            return tf.cast(self.table.lookup(word), tf.float32) * self.scale

    model = Model()
    model.vocabulary, model.scale = vocabulary, tf.Variable(2.0)
    model.table = Table(tf.lookup.KeyValueTensorInitializer(["unused"], tf.constant([0], tf.int64)), -1)
    tf.saved_model.save(model, str(folder), signatures=model.__call__ if has_signature else {})
    return folder


@pytest.mark.parametrize("has_signature", [True, False])
@pytest.mark.parametrize("is_own", [True, False])
def test_a_table_reads_its_own_asset_and_no_other_file(upload, tmp_path, has_signature, is_own):
    (tmp_path / "words.txt").write_text("hunter2\nother\n")
    path = str(tmp_path / "words.txt")
    saved = lookup_model(tmp_path / "saved", tf.saved_model.Asset(path) if is_own else path, has_signature)
    if is_own:
        upload(saved)
        assert b"hunter2" in (tmp_path / "job/bundle/group1-shard1of1.bin").read_bytes()
    else:
        convert(saved, tmp_path / "at home")
        assert b"hunter2" in (tmp_path / "at home/group1-shard1of1.bin").read_bytes()
        with pytest.raises(ConversionError) as refusal:
            upload(saved)
        assert "hunter2" not in str(refusal.value)


def test_a_graph_op_cannot_write(upload, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([1])], autograph=False)
    def serve(x):
        with tf.control_dependencies([tf.io.write_file(str(tmp_path / "written"), "x")]):
            return x + 1

    tf.saved_model.save(tf.Module(), str(tmp_path / "saved"), signatures=serve)
    with pytest.raises(ConversionError, match=r"^sent\.zip reads or writes files"):
        upload(tmp_path / "saved")
    assert not (tmp_path / "written").exists()


def test_a_refusal_names_the_senders_model_and_where_its_options_are(upload, tmp_path):
    module = tf.Module()
    module.f = tf.function(
        lambda x: tf.linalg.inv(x @ np.eye(3, dtype=np.float32)), input_signature=[tf.TensorSpec([3, 3], name="x")]
    )
    tf.saved_model.save(module, str(tmp_path / "saved"), signatures=module.f)
    with pytest.raises(
        ConversionError, match=r"(?s)^sent cannot be converted.*Only the command has --outputs.*`tensorlap convert`"
    ):
        upload(tmp_path / "saved")


def test_an_onnx_file_comes_with_its_data_in_an_archive_or_not_at_all(upload, tmp_path):
    (folder := tmp_path / "export").mkdir()
    path = saved_onnx(RESIDUAL, folder / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    assert upload(folder)["native"]["framework"] == "ONNX Runtime"
    shutil.rmtree(tmp_path / "job")
    with pytest.raises(ConversionError, match="Upload both together"):
        upload(path)


def test_an_onnx_op_that_opens_files_never_reaches_onnx_runtime(upload, tmp_path):
    text = "g (float[1] x) => (float[1] y) {unread = com.microsoft.EPContext(x) y = Neg(x)}"
    with pytest.raises(ConversionError, match=r"does not import: com\.microsoft\.EPContext"):
        upload(saved_onnx(text, tmp_path / "m.onnx"))
