"""SavedModels, frozen graphs and archives, as people have them."""

import codecs
import shutil
import tarfile
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf.text_format import MessageToString

from tensorlap.converter import ConversionError, convert
from tensorlap.converter.graph.tf_private import SavedModel
from tensorlap.converter.sources import archive
from tests.support.graphs import contents, floats, model_json, ports, reference_of, refusal

v1 = tf.compat.v1
WEIGHTS = floats(4, 3)


@contextmanager
def session_model(use_resource=True, scale=1.0):
    with v1.Session(graph=tf.Graph()) as session:
        x = v1.placeholder(tf.float32, [None, 4], "x")
        y = tf.tanh(
            tf.matmul(x, v1.Variable(WEIGHTS * scale, name="w", use_resource=use_resource), name="logits"), "scores"
        )
        session.run(v1.global_variables_initializer())
        yield session, x, y


def assert_is_the_model(report, output="scores"):
    assert ports(report) == ["x float32[?, 4]", f"{output} float32[?, 3]"]
    inputs, outputs = reference_of(report.path)[0]
    np.testing.assert_allclose(outputs[output], np.tanh(inputs["x"] @ WEIGHTS), atol=1e-5)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "my model"
    with session_model() as (session, x, y):
        v1.saved_model.simple_save(session, str(folder), {"x": x}, {"scores": y})
    return folder


@pytest.fixture(scope="module")
def frozen():
    with session_model() as (session, _, _):
        return v1.graph_util.convert_variables_to_constants(session, session.graph_def, ["scores"])


@pytest.mark.parametrize("use_resource", [False, True])
def test_an_estimators_folder_gives_its_latest_export(use_resource, tmp_path):
    for version, scale in (("999", 2.0), ("1700000000", 1.0)):
        with session_model(use_resource, scale) as (session, x, y):
            v1.saved_model.simple_save(session, str(tmp_path / "export" / version), {"x": x}, {"scores": y})
    report = convert(tmp_path / "export", tmp_path / "out")
    assert_is_the_model(report)
    assert report.name == "export"
    assert "The latest, 1700000000, was taken" in report.warnings[0]


def test_a_tf_hub_module_of_tensorflow_1(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "module")
    document = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    [meta] = document.meta_graphs
    meta.ClearField("saver_def")
    meta.meta_info_def.ClearField("tags")
    meta.signature_def["default"].CopyFrom(meta.signature_def.pop("serving_default"))
    document.meta_graphs.add(meta_info_def={"tags": ["train"]})
    (folder / "saved_model.pb").write_bytes(document.SerializeToString())
    (folder / "tfhub_module.pb").write_bytes(b"\x08\x03")
    assert_is_the_model(convert(folder, tmp_path / "out"))


def test_a_tf_hub_folder_with_no_signature(tmp_path):
    class Reusable(tf.Module):
        w = None

        @tf.function
        def __call__(self, x, training=False):
            return -x @ self.w if training else tf.tanh(x @ self.w)

    module = Reusable()
    module.w = tf.Variable(WEIGHTS)
    for training in (True, False):
        module.__call__.get_concrete_function(tf.TensorSpec([None, 4]), training)
    tf.saved_model.save(module, str(tmp_path / "hub"), signatures={})
    assert_is_the_model(convert(tmp_path / "hub", tmp_path / "out"), "output")


@pytest.mark.parametrize("kind", ["zip", "gztar", "tar"])
@pytest.mark.parametrize("with_folder", [False, True])
def test_an_archive_whatever_its_name(saved, kind, with_folder, tmp_path):
    packed = shutil.make_archive(tmp_path / "m", kind, *((saved.parent, saved.name) if with_folder else (saved,)))
    if kind == "zip":
        with zipfile.ZipFile(packed, "a") as zipped:
            zipped.writestr("__MACOSX/my model/._saved_model.pb", "")
    assert_is_the_model(convert(shutil.move(packed, tmp_path / "download"), tmp_path / "out"))


def test_a_bad_archive(saved, tmp_path):
    packed = tmp_path / "m.tar.gz"
    with tarfile.open(packed, "w:gz") as tarred:
        tarred.add(saved / "saved_model.pb", "../escaped")
    assert "names a file outside itself" in refusal(packed, tmp_path)
    with tarfile.open(packed, "w:gz") as tarred:
        tarred.add(saved / "saved_model.pb", "a.txt")
    assert f"{packed} has no saved_model.pb" in refusal(packed, tmp_path)
    shutil.make_archive(tmp_path / "m", "gztar", saved)
    with pytest.raises(ConversionError, match="Unpack it yourself"):
        archive.unpack(packed, tmp_path / "unpacked", max_bytes=100)
    packed.write_bytes(packed.read_bytes()[:-300])
    assert "cut short" in refusal(packed, tmp_path)


@pytest.mark.parametrize(
    "encode",
    [
        lambda graph: graph.SerializeToString(),
        lambda graph: MessageToString(graph).encode(),
        lambda graph: codecs.BOM_UTF8 + f"# exported\n{MessageToString(graph)}".replace("\n", "\r\n").encode(),
        lambda graph: MessageToString(graph).encode("utf-16"),
    ],
    ids=["binary", "text", "from an editor", "from PowerShell"],
)
def test_a_frozen_graph_by_its_content(frozen, encode, tmp_path):
    (tmp_path / "graph.bin").write_bytes(encode(frozen))
    assert_is_the_model(convert(tmp_path / "graph.bin", tmp_path / "out"))
    (tmp_path / "graph.bin").write_bytes(encode(frozen)[:110])
    assert "cut short" in refusal(tmp_path / "graph.bin", tmp_path)


def test_a_graph_that_is_not_frozen(tmp_path):
    with session_model() as (session, _, _):
        tf.io.write_graph(session.graph_def, str(tmp_path), "graph.pbtxt")
    assert "is not frozen: it lacks the values of w" in refusal(tmp_path / "graph.pbtxt", tmp_path)


def test_a_training_switch_of_tensorflow_1_is_resolved(tmp_path):
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.float32, [None, 4], "x")
            training = v1.placeholder_with_default(False, [], "keras_learning_phase")
            kept = tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x) * tf.cond(
                training, lambda: 2.0, lambda: 1.0
            )
            tf.tanh(kept @ WEIGHTS, "scores")
    finally:
        v1.enable_control_flow_v2()
    tf.io.write_graph(graph, str(tmp_path), "graph.pb", as_text=False)
    assert "Switch" in {op.type for op in graph.get_operations()}
    assert_is_the_model(convert(tmp_path / "graph.pb", tmp_path / "out"))


def test_a_choice_of_signatures(tmp_path):
    module, spec = tf.Module(), [tf.TensorSpec([None, 4], name="x")]
    module.a = tf.function(lambda x: {"scores": tf.tanh(x @ WEIGHTS)}, input_signature=spec)
    module.b = tf.function(lambda x: {"minus": -x}, input_signature=spec)
    tf.saved_model.save(module, str(tmp_path / "saved"), {"score": module.a, "negate": module.b})
    assert "--signature from: negate, score" in refusal(tmp_path / "saved", tmp_path)
    assert "no signature nope" in refusal(tmp_path / "saved", tmp_path, signature="nope")
    assert_is_the_model(convert(tmp_path / "saved", tmp_path / "out", signature="score"))


@pytest.mark.parametrize("version", [1, 2])
def test_a_vocabulary_in_an_asset_moves_with_the_folder(version, tmp_path):
    (tmp_path / "words.txt").write_text("red\ngreen\ncafé\n", encoding="utf-8")

    def table():
        return tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(str(tmp_path / "words.txt"), tf.string, -2, tf.int64, -1), -1
        )

    if version == 2:
        module = tf.Module()
        module.table = table()
        serve = tf.function(
            lambda word: {"id": module.table.lookup(word)}, input_signature=[tf.TensorSpec([None, 20], tf.string)]
        )
        tf.saved_model.save(module, str(tmp_path / "saved"), serve)
    else:
        with v1.Session(graph=tf.Graph()) as session:
            word = v1.placeholder(tf.string, [None, 20])
            v1.saved_model.simple_save(
                session, str(tmp_path / "saved"), {"word": word}, {"id": table().lookup(word)}, v1.tables_initializer()
            )
    (tmp_path / "words.txt").unlink()
    report = convert(shutil.move(tmp_path / "saved", tmp_path / "moved"), tmp_path / "out")
    seen = {
        pair
        for inputs, outputs in reference_of(report.path)
        for pair in zip(inputs["word"].flat, outputs["id"].flat, strict=True)
    }
    assert {pair for pair in seen if pair[1] >= 0} == {("red", 0), ("green", 1), ("café", 2)} < seen
    assert report.needs_async
    assert "modelInitializer" in model_json(report.path)
    shutil.rmtree(tmp_path / "moved" / "assets")
    assert "lacks its asset words.txt" in refusal(tmp_path / "moved", tmp_path)


def test_example_records_become_one_input_for_each_feature(tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "examples")])
    def serve(examples):
        spec = {
            "age": tf.io.FixedLenFeature([], tf.int64),
            "x": tf.io.FixedLenFeature([4], tf.float32),
            "tags": tf.io.VarLenFeature(tf.int64),
        }
        parsed = tf.io.parse_example(examples, spec)
        tags = tf.nn.safe_embedding_lookup_sparse(floats(10, 3), parsed["tags"])
        return {"y": parsed["x"] @ WEIGHTS * tf.cast(parsed["age"], tf.float32)[:, None] + tags}

    tf.saved_model.save(tf.Module(), str(tmp_path / "saved"), serve)
    report = convert(tmp_path / "saved", tmp_path / "out")
    assert ports(report) == ["tags int32[?, ?]", "age int32[?]", "x float32[?, 4]", "y float32[?, 3]"]
    given, outputs = reference_of(report.path)[0]
    expected = given["x"] @ WEIGHTS * given["age"][:, None] + floats(10, 3)[given["tags"]].mean(1)
    np.testing.assert_allclose(outputs["y"], expected, atol=1e-4)


@pytest.mark.parametrize("where", ["signature", "set-up", "frozen", "print"])
def test_a_graph_that_touches_files_is_refused_before_it_runs(where, tmp_path):
    target = tmp_path / "written"
    with session_model() as (session, x, y):
        write = (
            tf.print(x, output_stream=f"file://{target}") if where == "print" else tf.io.write_file(str(target), "x")
        )
        with tf.control_dependencies([] if where == "set-up" else [write]):
            y = tf.identity(y)
        v1.saved_model.simple_save(
            session, str(tmp_path / "m"), {"x": x}, {"y": y}, write if where == "set-up" else None
        )
        if where == "frozen":
            shutil.rmtree(tmp_path / "m")
            tf.io.write_graph(session.graph_def, str(tmp_path), "m", as_text=False)
    assert "reads or writes files" in refusal(tmp_path / "m", tmp_path)
    assert not target.exists()


def test_a_saved_model_converts_to_the_same_bytes_each_time(saved, tmp_path):
    first, second = (contents(convert(saved, tmp_path / name).path) for name in "ab")
    assert first["model.json"] == second["model.json"]


def test_an_archive_of_a_keras_file_and_its_papers(trained_file, tmp_path):
    with zipfile.ZipFile(packed := tmp_path / "release.zip", "w") as zipped:
        zipped.write(trained_file, "v1/model.keras")
        zipped.writestr("v1/labels.txt", "top")
        zipped.writestr("README.md", "")
    assert convert(packed, tmp_path / "out").name == "release"
    with zipfile.ZipFile(packed, "a") as zipped:
        zipped.write(trained_file, "v1/other.keras")
    assert "several models: model.keras, other.keras" in refusal(packed, tmp_path)
