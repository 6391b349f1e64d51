"""ONNX files as people have them, what the passes make of them, and ONNX's own tests of its ops."""

import shlex
import zipfile
from collections import Counter

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scripts.walk.onnx_nodes import node_cases, outcome_of
from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.sources.onnx.names import scope_of
from tests.support.advice import follow_advice
from tests.support.commands import tensorlap
from tests.support.graphs import model_json, reference_of
from tests.support.onnx_models import ENCODER, MODELS, RESIDUAL, saved

EXTERNAL = {"save_as_external_data": True, "location": "m.data", "size_threshold": 0}


def ops_in(folder):
    return Counter(node["op"] for node in model_json(folder)["modelTopology"]["node"])


def refusal(path, **options):
    with pytest.raises(ConversionError) as caught:
        convert(path, path.with_name("out"), **options)
    follow_advice(path, str(caught.value), options)
    assert not path.with_name("out").exists()
    return str(caught.value)


def test_a_convolutional_network_keeps_its_layout_for_one_transpose(tmp_path):
    report = convert(saved(RESIDUAL, tmp_path / "m.onnx"), tmp_path / "web")
    assert (str(report.inputs[0]), report.native_framework) == ("x float32[?, 3, 16, 16]", "ONNX Runtime")
    ops = ops_in(tmp_path / "web")
    assert (ops["Transpose"], ops["BiasAdd"], ops["Relu"]) == (1, 0, 0)
    assert {each.verdict for each in report.backends.values()} == {"ok"}


def test_the_passes_see_through_an_exporters_attention_and_gelu(tmp_path):
    report = convert(saved(ENCODER, tmp_path / "m.onnx"), tmp_path / "web")
    rewrites = {log.name: log.rewrites for log in report.passes}
    assert (rewrites["shorten_gelu"], rewrites["fuse_bias"], report.warnings) == (1, 1, [])
    assert str(report.outputs[0]) == "y float32[?, ?, 8]"
    for inputs, _ in reference_of(tmp_path / "web"):
        assert inputs["ids"].max() < 10
        assert inputs["attention_mask"][0, 0] == 1
        assert (np.diff(inputs["attention_mask"]) <= 0).all()


def test_a_batch_that_is_not_first_is_known_by_its_name(tmp_path):
    convert(saved(MODELS["recurrent"], tmp_path / "m.onnx"), tmp_path / "web")
    assert [x.shape for x in reference_of(tmp_path / "web")[0][0].values()] == [(64, 1, 3), (2, 1, 4)]


def test_an_old_opset_is_upgraded_and_keeps_its_meaning(tmp_path):
    text = "g (float[n,2,3] x) => (float[n,2,3] y) {a = Clip<min=-0.5, max=0.5>(x) y = Softmax<axis=1>(a)}"
    convert(saved(text, tmp_path / "m.onnx", opset=9), tmp_path / "web")
    assert reference_of(tmp_path / "web")[0][1]["y"].sum() == pytest.approx(1)


def test_external_data_and_an_archive_give_the_same_bundle(tmp_path):
    plain = convert(saved(RESIDUAL, tmp_path / "plain.onnx"), tmp_path / "a", name="m")
    assert convert(saved(RESIDUAL, tmp_path / "m.onnx", **EXTERNAL), tmp_path / "b").id == plain.id
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        for name in ("m.onnx", "m.data"):
            archive.write(tmp_path / name, f"export/{name}")
    assert convert(tmp_path / "m.zip", tmp_path / "c").id == plain.id


def test_data_that_is_missing_short_or_elsewhere_is_refused(tmp_path):
    path = saved(RESIDUAL, tmp_path / "m.onnx", **EXTERNAL)
    (tmp_path / "m.data").write_bytes(bytes(100))
    assert "cannot be read" in refusal(path)
    (tmp_path / "m.data").unlink()
    assert "keeps its weights in m.data, which is missing" in refusal(path)
    path.write_bytes(path.read_bytes().replace(b"m.data", b"../m.d"))
    assert "outside its own folder: ../m.d" in refusal(path)


@settings(max_examples=25)
@given(st.floats(0.01, 0.98))
def test_a_file_that_is_cut_short_is_refused(tmp_path, share):
    whole = saved(RESIDUAL, path := tmp_path / "m.onnx").read_bytes()
    path.write_bytes(whole[: int(len(whole) * share)])
    assert "cut short" in refusal(path)


def test_a_newer_opset_is_refused_with_the_newest(tmp_path):
    message = refusal(saved(RESIDUAL, tmp_path / "m.onnx", opset=99))
    assert f"opset 99, and the newest that this installation knows is {onnx.defs.onnx_opset_version()}" in message


def test_a_refusal_lists_every_op_and_its_cut_works(tmp_path):
    text = """g (float[2,8] x, float[8,4] W) => (float[2] y, float[2,4] z) <int64[3] square={2,2,2}> {
      ["/head/head.0/MatMul"] features = MatMul(x, W)
      ["/solver/Reshape"] matrices = Reshape(features, square)
      ["/solver/Det"] d = Det(matrices)
      y = Relu(d)
      ["/extra/Mine"] m = own.Mine(features)
      z = Softmax(m)
    }"""
    path = saved(text, tmp_path / "m.onnx")
    _, *reasons, advice = refusal(path).splitlines()
    assert [line.split()[1:6:4] for line in reasons] == [["solver:", "Det"], ["extra:", "own.Mine"]]
    assert convert(path, tmp_path / "web", outputs=shlex.split(advice)[-1].split(",")).outputs
    for outputs in ("features", "head"):
        report = convert(path, tmp_path / "web", outputs=[outputs])
        assert (report.outputs[0].shape, report.native_framework) == ([2, 4], "TensorFlow")
        assert "not compared with ONNX Runtime" in report.warnings[0]


def test_a_setting_that_is_an_input_converts_once_pinned(tmp_path):
    path = saved("g (float[n,4] x, int64[1] axes) => (float[n,1] y) {y = ReduceMax(x, axes)}", tmp_path / "m.onnx")
    assert "its axes is not constant. Give it a value with --pin axes=VALUE" in refusal(path)
    assert [port.name for port in convert(path, tmp_path / "web", pins={"axes": [1]}).inputs] == ["x"]


def test_names_that_javascript_would_reorder_are_changed_and_an_idle_input_is_named(tmp_path):
    text = """g (float[n,2] x, float[n,2] "1", float[n,2] idle) => (float[n,2] "7", float[n,2] "6") {
      "7" = Sub(x, "1")
      "6" = Neg(x)
    }"""
    report = convert(path := saved(text, tmp_path / "m.onnx"), tmp_path / "web")
    assert [port.name for port in [*report.inputs, *report.outputs]] == ["x", "input_1", "idle", "output_7", "output_6"]
    assert report.warnings[1] == "Nothing reads the input idle. Remove it with --pin idle=0."
    assert len(convert(path, tmp_path / "web", pins={"idle": 0}).inputs) == 2
    path = saved(text.replace('"7"', '"5"'), tmp_path / "m.onnx")
    assert [port.name for port in convert(path, tmp_path / "web").outputs] == ["5", "6"]


def test_a_convolution_that_took_in_its_norm_is_not_named_as_the_module():
    assert scope_of(onnx.helper.make_node("Conv", ["x", "onnx::Conv_12"], [], "/conv/Conv")) == "conv_folded"


def test_the_newer_exporters_pair_of_convolution_and_norm_is_named_after_the_convolution():
    node = onnx.helper.make_node("Conv", ["x", "conv2.weight"], [], "node_Conv_7")
    node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value="['', 'bn2', 'getitem_3']")
    assert scope_of(node) == "conv2"


def test_inspect_and_split_take_onnx(tmp_path):
    path = saved(ENCODER, tmp_path / "m.onnx")
    assert "attention_mask int32[?, ?]" in tensorlap("inspect", path).stdout
    tensorlap("split", path, tmp_path / "parts")
    assert len(read_bundle(tmp_path / "parts").manifest.parts) == 2


@pytest.mark.parametrize(
    ("name", "recorded", "scope"),
    [
        ("/layer1/layer1.0/conv1/Conv", "", "layer1.0.conv1"),
        ("node_conv2d", "['', 'layer1', 'layer1.0', 'conv2d']", "layer1.0"),
        ("node_add", "['', 'add_3']", "add_3"),
        ("/Add", "", "Add"),
        ("名前 <b>", "", "b"),
        ("", "", "Conv"),
    ],
)
def test_a_node_is_named_after_its_module(name, recorded, scope):
    node = onnx.helper.make_node("Conv", [], [], name)
    node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=recorded)
    assert scope_of(node) == scope


@pytest.mark.thorough
def test_onnx_own_cases_are_right_or_refused():
    """A fifth of them. `npm run support -- onnx` runs them all."""
    outcomes = {case.name: outcome_of(case).verdict for case in sorted(node_cases(), key=lambda case: case.name)[::5]}
    assert [name for name, verdict in outcomes.items() if verdict == "wrong"] == []
    assert Counter(outcomes.values())["matches"] > 0.9 * len(outcomes)
