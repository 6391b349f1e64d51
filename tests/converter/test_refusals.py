"""Bad input gets a message that names the cause, and leaves the disk as it was."""

import errno
import json
import os
import shutil
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import layers

from tensorlap.bundle.reading import read_bundle
from tensorlap.common.errors import UserError
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.targets import packing
from tests.support.graphs import contents, floats, function_of, model_json, refusal


@pytest.fixture(scope="module")
def saved(trained_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    model = keras.saving.load_model(trained_file)
    model.save(folder / "m.keras")
    model.save(folder / "m.h5")
    model.save_weights(folder / "m.weights.h5")
    model.export(folder / "exported", verbose=False)
    return folder


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("m.keras", "m.keras"),
        ("m.h5", "m.h5"),
        ("exported", "exported/saved_model.pb"),
        ("exported", "exported/variables/variables.index"),
        ("exported", "exported/variables/variables.data-00000-of-00001"),
    ],
)
@settings(max_examples=4)
@given(share=st.floats(0.01, 0.9))
def test_a_truncated_model_is_named_as_such(saved, tmp_path_factory, source, file, share):
    folder = shutil.copytree(saved, tmp_path_factory.mktemp("cut") / "copy")
    whole = (folder / file).read_bytes()
    (folder / file).write_bytes(whole[: int(len(whole) * share)])
    assert "is cut short or damaged. Copy or save the model again." in refusal(folder / source, folder)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"hello", "is not a model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x08\x08\x12\x07pytorch\x1a\x032.1:\x10", "cut short or damaged"),
        (b"\x1c\0\0\0TFL3\0\0", "a TFLite"),
        (b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.", "cut short or damaged"),
        (b"\x80\x04\x95cos\nsystem\n", "pickle, which can run any code"),
        (b"\x02\0\0\0\0\0\0\0{}", "a safetensors file"),
        (b'{"module": "keras", "class_name": "Sequential"}', "architecture, with no weights"),
    ],
)
def test_a_file_that_is_no_model(content, message, tmp_path):
    if content is not None:
        (tmp_path / "m.keras").write_bytes(content)
    assert message in refusal(tmp_path / "m.keras", tmp_path)


def test_other_things_that_are_no_model(saved, bundle, tmp_path):
    assert "model.save(" in refusal(saved / "m.weights.h5", tmp_path)
    assert "already a bundle" in refusal(bundle / "model.json", tmp_path)
    assert "has no saved_model.pb" in refusal(tmp_path, tmp_path)
    assert "A dict cannot be converted" in refusal({}, tmp_path)
    assert "input_signature" in refusal(tf.function(tf.tanh), tmp_path)
    assert "printable" in refusal(saved / "m.keras", tmp_path, name="a\nb")


def test_checkpoints_pointers_and_pytorch_files_are_recognised(saved, tmp_path):
    prefix = tf.train.Checkpoint(v=tf.Variable([1.0])).save(tmp_path / "run" / "model")
    for path in [prefix, tmp_path / "run", *(tmp_path / "run").iterdir()]:
        assert "a checkpoint, which has weights and no model. Restore it" in refusal(path, tmp_path)
    with zipfile.ZipFile(tmp_path / "m.pt", "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02}.")
    assert "a PyTorch state_dict" in refusal(tmp_path / "m.pt", tmp_path)
    copy = shutil.copytree(saved / "exported", tmp_path / "copy")
    (copy / "variables/variables.data-00000-of-00001").write_text("version https://git-lfs.github.com/spec/v1")
    assert "00001 is a Git LFS pointer" in refusal(copy, tmp_path)
    assert "Download the model" in refusal("https://example.com/model", tmp_path)


def test_a_source_past_the_size_limit_is_refused_before_tensorflow_starts(saved, tmp_path):
    os.truncate(shutil.copy(saved / "m.h5", tmp_path / "huge.h5"), 9 * 2**30)
    steps = []
    assert "holds 9.0 GiB, and the limit is 8 GiB" in refusal(tmp_path / "huge.h5", tmp_path, progress=steps.append)
    assert steps == []


def test_every_blocking_op_is_listed_at_once(tmp_path):
    def formula(x):
        with tf.name_scope("my_layer"):
            return tf.linalg.cholesky(x) + tf.linalg.inv(x)

    message = refusal(function_of(formula, floats(1, 3, 3)), tmp_path)
    assert "no Cholesky op" in message
    assert "no MatrixInverse op" in message
    assert "my_layer" in message


def test_a_graph_that_writes_a_file_is_refused_before_it_runs(tmp_path):
    def formula(x):
        tf.io.write_file(str(tmp_path / "written"), "x")
        return x * 2

    assert "WriteFile" in refusal(function_of(formula, floats(1, 2)), tmp_path)
    assert not (tmp_path / "written").exists()


def test_a_refusal_names_the_users_own_layers(tmp_path):
    inner = keras.Sequential([layers.Lambda(keras.ops.linalg.inv, name="solve")], name="block")
    stack = [
        inner,
        layers.Lambda(keras.ops.linalg.cholesky, name="solve_1"),
    ]
    lines = refusal(keras.Sequential([keras.Input(batch_shape=(1, 3, 3)), *stack]), tmp_path).splitlines()
    assert [line.split()[1] for line in lines[1:-1]] == [
        "block/solve/MatrixInverse:",
        "solve_1/Cholesky:",
    ]


def test_a_lowering_that_needs_fixed_sizes_says_so_and_then_works(tmp_path):
    model = keras.Sequential([keras.Input((None, None, 3), name="x"), layers.Resizing(4, 4, "bicubic")])
    assert "a size is free, which --shape can fix" in refusal(model, tmp_path)
    assert str(convert(model, tmp_path, shapes={"x": [None, 9, 7, 3]}).inputs[0]) == "x float32[?, 9, 7, 3]"


def test_randomness_is_refused(tmp_path):
    assert "random" in refusal(function_of(lambda x: x + tf.random.normal([2]), floats(1, 2)), tmp_path)


def test_a_value_that_does_not_fit_the_browsers_types(tmp_path):
    function = function_of(lambda x: tf.cast(x + 2**40, tf.float32), np.zeros((1, 2), "int64"))
    assert "which does not fit the int32" in refusal(function, tmp_path)
    function = function_of(lambda x: tf.cast((x + 70_000) * 70_000 % 7, tf.float32), np.zeros((1, 2), "int64"))
    assert "mul holds 4900" in refusal(function, tmp_path)
    assert "does not fit the float32" in refusal(
        function_of(lambda x: tf.math.log(x * x * 1e30 * 1e30), np.ones((1, 2))), tmp_path
    )


def test_an_oversized_input_is_refused(tmp_path):
    function = tf.function(tf.tanh, input_signature=[tf.TensorSpec([10**5, 10**5])])
    assert "over the limit" in refusal(function, tmp_path)


@pytest.mark.parametrize("stray", ["notes.txt", "tensorlap/notes.txt"])
def test_a_folder_with_other_files_is_left_alone(trained_file, bundle, stray, tmp_path):
    out = shutil.copytree(bundle, tmp_path / "out")
    (out / stray).write_text("mine")
    before = contents(out)
    with pytest.raises(ConversionError, match=f"holds {stray}"):
        convert(trained_file, out)
    assert contents(out) == before


@pytest.mark.parametrize("model_only", [True, False])
def test_a_converters_output_is_replaced_and_a_model_that_a_browser_saved_is_not(trained_file, model_only, tmp_path):
    for _ in range(2):
        convert(trained_file, tmp_path, model_only=model_only)
    assert len(contents(tmp_path)) == (3 if model_only else 5)
    (tmp_path / "model.json").write_text(json.dumps(model_json(tmp_path) | {"convertedBy": None}))
    before = contents(tmp_path)
    with pytest.raises(ConversionError, match=r"holds model\.json"):
        convert(trained_file, tmp_path)
    assert contents(tmp_path) == before


def test_a_disk_that_really_refuses_the_shards_leaves_the_earlier_bundle(bundle, tmp_path):
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    out = shutil.copytree(bundle, tmp_path / "out")
    weights = floats(200, 200)
    function, before = function_of(lambda x: x @ weights, floats(1, 200)), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(step):
        if step.startswith("Writing"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))

    try:
        with pytest.raises(ConversionError, match="Free some space"):
            convert(function, out, progress=fill_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert contents(out) == contents(bundle)


def test_an_earlier_bundle_is_replaced_whole(bundle, tmp_path):
    out = shutil.copytree(bundle, tmp_path / "out")
    convert(function_of(tf.tanh, floats(1, 2)), out)
    assert set(contents(out)) == {
        "model.json",
        "tensorlap-graph.json",
        "tensorlap/manifest.json",
        "tensorlap/reference.bin",
    }


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("moment", ["writing", "moving"])
def test_a_failed_write_leaves_the_earlier_bundle(bundle, failure, moment, tmp_path, monkeypatch):
    out = shutil.copytree(bundle, tmp_path / "out")

    def fail(*_):
        raise failure

    if moment == "writing":
        monkeypatch.setattr(packing, "write_reference", fail)
    else:
        monkeypatch.setattr(Path, "rename", fail)
    with pytest.raises(ConversionError if isinstance(failure, OSError) else KeyboardInterrupt):
        convert(function_of(tf.tanh, floats(1, 2)), out)
    assert contents(out) == contents(bundle)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("group1-shard1of1.bin", lambda data: data[:-4], "group1-shard1of1.bin is cut short, by 4 bytes"),
        ("group1-shard1of1.bin", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "group1-shard1of1.bin has changed"),
        ("tensorlap/reference.bin", lambda data: data[:-4], "reference.bin is cut short"),
        ("model.json", lambda data: data[:100], "model.json is not valid JSON"),
        ("model.json", lambda data: data.replace(b"group1-shard1of1.bin", b"../secret"), "not a shard"),
        ("tensorlap/manifest.json", lambda data: data.replace(b'"format": ', b'"format": 9'), "Upgrade tensorlap"),
    ],
)
def test_a_damaged_bundle_is_named_as_such(bundle, file, damage, message, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    (copy / file).write_bytes(damage((copy / file).read_bytes()))
    with pytest.raises(UserError, match=message):
        read_bundle(copy)
