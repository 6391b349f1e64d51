"""The `tensorflowjs` package as an engine. `npm run test:tensorflowjs` runs these, in an environment that has it."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.converter.quantise.encodings import decode, encode
from tests.support.commands import tensorlap
from tests.support.graphs import encodings, model_json, refusal

pytestmark = pytest.mark.tensorflowjs


@pytest.fixture
def read_weights(monkeypatch):
    monkeypatch.setenv("TFDF_DISABLE_WELCOME_MESSAGE", "1")
    from tensorflowjs.read_weights import read_weights

    return read_weights


def test_this_is_the_oldest_tensorflow_that_is_supported():
    assert tf.__version__.startswith("2.19.")


def test_bench_shows_both_engines_in_one_table(trained_file):
    options = ["--runtimes", "tfjs", "--backends", "webgl,wasm", "--trials", 1]
    done = tensorlap("bench", trained_file, "--engine", "tensorlap,tensorflowjs", *options)
    rows = [line.replace("(software)", "").split() for line in done.stdout.splitlines() if " ok " in line]
    assert [(row[0], row[3]) for row in rows] == [
        (b, e) for b in ("WebGL", "WASM") for e in ("tensorlap", "tensorflowjs")
    ]
    assert done.stdout.count("Verdict") == 1
    assert done.stdout.count("Both backends give Python's answers.") == 2


def test_tensors_whose_names_it_loses_still_meet_their_reference_when_quantised(tmp_path):
    keras.utils.set_random_seed(0)
    right, left = keras.Input((8,), name="right"), keras.Input((8,), name="left")
    x = layers.Dense(8, "tanh")(left - 2 * right)
    model = keras.Model([right, left], {"zeta": layers.Dense(3)(x), "alpha": layers.Dense(3)(x)})
    report = convert(model, tmp_path / "a folder", engine="tensorflowjs", quantize="float16", metadata={"k": 1})
    document = model_json(report.path)
    assert (document["convertedBy"], document["userDefinedMetadata"]) == ("TensorFlow.js Converter v4.22.0", {"k": 1})
    assert "float16" in encodings(report.path).values()
    assert read_bundle(report.path).manifest.versions["tensorflowjs"] == "4.22.0"
    tensorlap("bench", report.path, "--backends", "wasm", "--trials", 1, "--json", tmp_path / "r.json")
    assert 0 < json.loads((tmp_path / "r.json").read_bytes())["runs"][0]["summary"]["loss"] < 0.01


def test_its_refusal_is_passed_on(tmp_path):
    keras.Sequential([keras.Input((2,)), layers.Dense(2, "softsign")]).export(tmp_path / "saved", verbose=False)
    message = refusal(tmp_path / "saved", tmp_path, engine="tensorflowjs")
    assert "Softsign" in message
    assert "Leave out --engine" in message


@pytest.mark.parametrize("encoding", [None, "float16", "uint8", "uint16"])
def test_its_reader_reads_our_weights(read_weights, trained_file, encoding, tmp_path):
    model = keras.saving.load_model(trained_file)
    convert(model, tmp_path, layout="layers", quantize=encoding, shard_bytes=101)
    found = read_weights(model_json(tmp_path)["weightsManifest"], str(tmp_path), flatten=True)
    for entry, weight in zip(found, model.get_weights(), strict=True):
        np.testing.assert_allclose(entry["data"], decode(encode(weight, encoding)) if encoding else weight, atol=1e-7)


def test_its_reader_reads_a_graphs_text_and_integers(read_weights, tmp_path):
    lookup = layers.StringLookup(vocabulary=["café", "tea"])
    convert(keras.Sequential([keras.Input((1,), dtype="string"), lookup]), tmp_path)
    found = [
        entry["data"].tolist()
        for entry in read_weights(model_json(tmp_path)["weightsManifest"], str(tmp_path), flatten=True)
    ]
    assert ["café".encode(), b"tea"] in found
    assert [1, 2] in found
