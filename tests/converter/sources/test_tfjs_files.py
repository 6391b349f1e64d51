"""Models that arrive as TF.js files."""

import json

import pytest
import tensorflow as tf

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tests.support.graphs import contents, floats, function_of, model_json, ports, refusal


@pytest.fixture
def files(trained_file, tmp_path):
    return convert(trained_file, tmp_path / "halves", model_only=True, shard_bytes=256, labels=["a", "b"]).path


def rewrite(folder, change):
    document = model_json(folder)
    change(document)
    (folder / "model.json").write_text(json.dumps(document))


def test_it_becomes_a_bundle_with_no_reference_and_without_tensorflow(files, tmp_path):
    steps = []
    report = convert(files / "model.json", tmp_path / "out", samples=floats(2, 12, 12, 1), progress=steps.append)
    manifest = read_bundle(report.path).manifest
    assert (report.name, ports(report)) == ("halves", ["image float32[?, 12, 12, 1]", "logits float32[?, 2]"])
    assert (manifest.reference.against, manifest.native, manifest.labels, steps) == ("cpu", None, ["a", "b"], [])
    assert len(manifest.reference.samples) == 2
    assert contents(files).items() <= contents(report.path).items()


def test_with_no_signature_its_loose_ends_are_taken_for_one(files, tmp_path):
    rewrite(files, lambda document: document.pop("signature"))
    assert ports(convert(files, tmp_path / "out")) == ["image float32[?, 12, 12, 1]", "logits float32[…]"]


@pytest.mark.parametrize("number", [1, 2, 4])
def test_a_missing_or_short_shard_is_named(files, number, tmp_path):
    shard = files / f"group1-shard{number}of4.bin"
    shard.write_bytes(shard.read_bytes()[:-7])
    assert f": {shard.name} is cut short, by 7 bytes" in refusal(files, tmp_path)
    shard.unlink()
    assert f"{shard.name} is missing" in refusal(files, tmp_path)


PAGE = "\n<!DOCTYPE html>\n<html><title>Sign in</title></html>"


@pytest.mark.parametrize("page", [PAGE, PAGE * 100, '<?xml version="1.0"?><Error>AccessDenied</Error>'])
def test_a_web_page_in_a_files_place_is_named(files, page, tmp_path):
    for file in (files / "group1-shard2of4.bin", files / "model.json"):
        raw = file.read_bytes()
        file.write_text(page)
        assert f"{file.name} is a web page" in refusal(files, tmp_path)
        file.write_bytes(raw)
    assert convert(files, tmp_path / "out").name == "halves"


@pytest.mark.parametrize(
    "name", ["m.h5", "m.keras", "m.pb", "m.zip", "m/saved_model.pb", "m/variables/variables.data-00000-of-00001"]
)
def test_a_web_page_in_place_of_any_model_file(name, tmp_path):
    (tmp_path / "m/variables").mkdir(parents=True)
    (tmp_path / "m/saved_model.pb").write_bytes(b"\x08\x01")
    (tmp_path / name).write_text(PAGE)
    assert f"{tmp_path / name} is a web page" in refusal(tmp_path / name.partition("/")[0], tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["weightsManifest"][0]["paths"].append("../secret"), "not a shard in its own folder"),
        (lambda d: d["weightsManifest"][0]["paths"].append("/etc/passwd"), "not a shard in its own folder"),
        (lambda d: d.update(weightsManifest=3), "list of weights is not valid"),
        (lambda d: d.pop("modelTopology"), "no modelTopology"),
        (lambda d: d.update(modelTopology={"node": 1}), "not a model that TF.js loads"),
        (lambda d: d.update(modelTopology={"config": {"layers": [{"config": {"batch_shape": [1]}}]}}), "from Keras 3"),
    ],
)
def test_a_broken_model_json(files, change, message, tmp_path):
    rewrite(files, change)
    assert message in refusal(files, tmp_path)


def test_it_cannot_be_changed(files, tmp_path):
    assert "convert the one that it was made from" in refusal(files, tmp_path, quantize="uint8")


def test_scores_that_could_be_logits_or_probabilities_are_asked_about(tmp_path):
    function = function_of(lambda x: tf.nn.softmax(x)[:, 1:], floats(1, 3))
    files = convert(function, tmp_path / "files", model_only=True).path
    assert "could hold logits or probabilities" in refusal(files, tmp_path, labels=["a", "b"])
    assert convert(files, tmp_path / "out", labels=["a", "b"], activation="none").task.activation == "none"
