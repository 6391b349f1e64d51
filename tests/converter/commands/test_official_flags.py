"""Command lines that were written for tensorflowjs_converter."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
import typer
from typer.testing import CliRunner

from tensorlap.bundle.reading import read_bundle
from tensorlap.common.errors import UserError
from tensorlap.common.terminal import add_command
from tensorlap.converter.commands import convert as command
from tests.support.commands import tensorlap
from tests.support.graphs import contents, encodings, model_json, reference_of

APP = typer.Typer()
add_command(APP, command)


def run(*arguments):
    """In this process, which spares starting TensorFlow each time."""
    result = CliRunner().invoke(APP, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [keras.Input((6,), name="x"), keras.layers.Dense(16, name="a"), keras.layers.Dense(3, name="b")]
    )
    model.save(folder / "m.keras")
    model.save(folder / "m.h5")
    model.export(folder / "saved", verbose=False)
    tf_keras.Sequential([tf_keras.layers.Dense(2, input_shape=(3,))]).save(folder / "keras2")

    builder = tf.compat.v1.saved_model.Builder(str(folder / "tagged"))
    for factor, tags in ((2.0, ["serve"]), (3.0, ["serve", "gpu"])):
        with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
            x = tf.compat.v1.placeholder(tf.float32, [None, 2], "x")
            y = tf.multiply(x, factor, "scaled")
            signatures = {
                name: tf.compat.v1.saved_model.predict_signature_def({"x": x}, {"y": end})
                for name, end in {"serving_default": y, "negated": tf.negative(y, "end")}.items()
            }
            if factor == 2:
                builder.add_meta_graph_and_variables(session, tags, signatures)
            else:
                builder.add_meta_graph(tags, signatures)
    builder.save()
    (folder / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return folder


def factor_of(folder):
    [(inputs, outputs), *_] = reference_of(folder)
    [y] = outputs.values()
    return round(float(np.mean(y / inputs["x"])), 3)


@pytest.mark.parametrize(
    ("flags", "source", "expected"),
    [
        (["--input_format", "keras"], "m.h5", "layers-model"),
        (["--input_format=keras_keras"], "m.keras", "layers-model"),
        (["--input_format=keras_saved_model"], "keras2", "layers-model"),
        (["--input_format=keras", "--output_format=tfjs_graph_model"], "m.h5", "graph-model"),
        (["--input_format=keras", "--layout", "graph"], "m.h5", "graph-model"),
        (["--output_format", "tfjs_layers_model"], "m.keras", "layers-model"),
        (
            ["--input_format=tf_saved_model", "--strip_debug_ops=True", "--control_flow_v2", "true"],
            "saved",
            "graph-model",
        ),
        (["--input_format=tf_hub", "--strip_debug_ops", "--control_flow_v2"], "saved", "graph-model"),
    ],
)
def test_the_formats_and_their_defaults(sources, flags, source, expected, tmp_path):
    run(*flags, sources / source, tmp_path)
    assert model_json(tmp_path)["format"] == expected


@pytest.mark.parametrize(
    ("flags", "source", "factor"),
    [
        (["--saved_model_tags=serve"], "tagged", 2),
        (["--saved_model_tags", "gpu,serve"], "tagged", 3),
        (["--signature_name", "negated"], "tagged", -2),
        (["--input_format=tf_frozen_model", "--output_node_names=scaled"], "frozen.pb", 3),
        (["--input_format=tf_frozen_model", "--output_node_names", "end"], "frozen.pb", -3),
    ],
)
def test_tags_signatures_and_output_nodes_choose_what_is_converted(sources, flags, source, factor, tmp_path):
    run(sources / source, tmp_path, *flags)
    assert factor_of(tmp_path) == factor


@pytest.mark.parametrize(
    ("flags", "first", "second"),
    [
        (["--quantize_float16"], "float16", "float16"),
        (["--quantize_uint16", "*"], "uint16", "uint16"),
        (["--quantize_uint8=a/*"], "uint8", "float32"),
        (["--quantize_uint8", "*/b/kernel,none", "--quantize_float16"], "float16", "uint8"),
    ],
)
def test_quantising_bare_or_by_pattern(sources, flags, first, second, tmp_path):
    output = run(*flags, sources / "m.keras", tmp_path)
    assert [encodings(tmp_path)[f"{layer}/kernel"] for layer in "ab"] == [first, second]
    assert "saved of" in output
    assert ("The pattern none matches no weight" in output) == any("none" in flag for flag in flags)


def test_shard_size_and_metadata_beside_the_apps_own_files(sources, tmp_path):
    (tmp_path / "info.json").write_text('{"é": [1]}', encoding="utf-8-sig")
    (tmp_path / "group1-shard9of9.bin").write_bytes(b"stale")
    (tmp_path / "model.json").write_text('{"convertedBy": "TensorFlow.js Converter v4.22.0"}')
    run("--weight_shard_size_bytes", 250, f"--metadata=info:{tmp_path / 'info.json'}", sources / "saved", tmp_path)
    sizes = [len(data) for name, data in sorted(contents(tmp_path).items()) if name.startswith("group")]
    assert sizes[:-1] == [250] * (len(sizes) - 1) != []
    assert sum(sizes) == read_bundle(tmp_path).manifest.weight_bytes
    assert model_json(tmp_path)["userDefinedMetadata"] == {"info": {"é": [1]}}
    assert json.loads((tmp_path / "info.json").read_bytes()) == {"é": [1]}


def test_skip_op_check_lets_an_unknown_op_through_and_says_so(tmp_path):
    module = tf.Module()
    module.f = tf.function(lambda x: tf.math.lgamma(tf.linalg.det(x) ** 2 + 1), [tf.TensorSpec([None, 2, 2])])
    tf.saved_model.save(module, tmp_path / "saved", module.f)
    with pytest.raises(UserError, match="no MatrixDeterminant op"):
        run(tmp_path / "saved", tmp_path / "out")
    run("--skip_op_check", tmp_path / "saved", tmp_path / "out")
    assert "MatrixDeterminant" in [node["op"] for node in model_json(tmp_path / "out")["modelTopology"]["node"]]
    assert {each.verdict for each in read_bundle(tmp_path / "out").manifest.backends.values()} == {"doubtful"}


def test_debug_ops_cannot_be_kept(sources, tmp_path):
    assert "always left out" in run("--strip_debug_ops=False", sources / "saved", tmp_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--quantization_bytes", "1"], "Use --quantize_uint8 for 1"),
        (["--split_weights_by_layer"], "Leave it out"),
        (["--use_structured_outputs_names=True"], "outputs keep their names"),
        (["--experiments=True"], "Leave it out"),
        (["-v"], "tensorlap --version"),
        (["--output_format=keras"], "keep tensorflowjs_converter"),
        (["--input_format=tfjs_layers_model"], "tensorlap bench"),
        (["--input_format=onnx"], "Choose from keras"),
        (["--input_format=keras"], "of the kind saved_model"),
        (["--output_format=tfjs_layers_model"], "needs a Keras model.*tfjs_graph_model"),
        (["--saved_model_tags=train"], "Choose 'serve'"),
        (["--quantize_uint8", "--quantize_float16"], "each ask for all weights"),
        (["--quantize_uint8=*", "--quantize_uint16=*kernel"], "matches patterns of both"),
        (["--weight_shard_size_bytes=0"], "above 0"),
        (["--weight_shard_size_bytes=4MB"], "such as 4194304"),
        (["--metadata=file.json"], "key:file.json"),
        (["--control_flow_v2=maybe"], "true or false"),
    ],
)
def test_anything_else_gets_a_next_step(sources, flags, message, tmp_path):
    with pytest.raises(UserError, match=message):
        run(*flags, sources / "saved", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_they_stay_out_of_the_help():
    assert "--input_format" not in run("--help")


def test_another_process_writes_the_same_bytes(sources, tmp_path):
    line = ["--quantize_uint8=a/*", "--input_format=keras", "--output_format=tfjs_graph_model", sources / "m.h5"]
    run(*line, tmp_path / "here")
    tensorlap("convert", *line, tmp_path / "there", env={"PYTHONHASHSEED": "7"})
    here, there = ({k: v for k, v in contents(tmp_path / x).items() if "manifest" not in k} for x in ("here", "there"))
    assert here == there
