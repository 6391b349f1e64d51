"""A model's own page, its snippet, and models that are quantised or have no reference."""

import base64
import json

import keras
import numpy as np
import pytest
from keras import layers
from PIL import Image
from playwright.sync_api import expect

from tensorlap.bundle.reading import read_bundle
from tensorlap.bundle.snippets import snippet_for
from tensorlap.converter import convert
from tests.support.browser import benchmark, on_inference, patch_realm, serious_axe_findings
from tests.support.commands import serve, tensorlap
from tests.support.graphs import model_json, reference_of

LABELS = ["</script><b>cat", "dog", "eel", "fox", "gnu", "hen", "ibis"]
USE = """async ([code, given, photo]) => {
  await tf.setBackend("wasm");
  await tf.setBackend("cpu");
  history.replaceState(null, "", "/model/");
  const tensors = tf.memory().numTensors;
  // This page has TF.js as a global. tests/browser/ship/test_apps.py builds the snippet as it is printed.
  const script = code.replace(/^import .*|^export /gm, "").replace(/await import\\(.*?\\)/, "tf.wasm").replace(/setWasmPaths\\([^;]*;/, "");
  const imports = {loadGraphModel: tf.loadGraphModel, loadLayersModel: tf.loadLayersModel, ...await import("/runtime/pictures/index.js")};
  const model = await new Function(...Object.keys(imports), `${script}\nreturn loadModel`)(...Object.values(imports))();
  const bytes = photo && Uint8Array.from(atob(photo), (c) => c.charCodeAt(0));
  const answer = await model.predict(photo ? {[given]: await createImageBitmap(new Blob([bytes]))} : given);
  model.dispose();
  return {answer, labels: model.labels, backend: tf.getBackend(), leaked: tf.memory().numTensors - tensors};
}"""


def snippet_of(folder):
    return snippet_for("tfjs", read_bundle(folder).manifest, model_json(folder))


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    """Wide, and stored on its side."""
    colours = np.random.default_rng(0).integers(0, 256, (3, 4, 3), "uint8")
    exif, path = Image.Exif(), tmp_path_factory.mktemp("photo") / "<i>holiday.jpg"
    exif[0x0112] = 6
    Image.fromarray(colours).resize((256, 128), Image.Resampling.BICUBIC).rotate(90, expand=True).save(path, exif=exif)
    return path


def classifier(shape=(16, 16, 3), dtype="float32"):
    keras.utils.set_random_seed(0)
    x = keras.Input(shape, dtype=dtype, name='the "photo"')
    return keras.Model(x, layers.Dense(len(LABELS), name="scores")(layers.Flatten()(x)), name="animals")


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ({}, {"image_range": "caffe", "image_resize": "crop"}),
        ({"shape": (16, 16, 1)}, {"image_range": "-1,1", "layout": "layers"}),
        ({"shape": (3, 16, 16), "dtype": "uint8"}, {"image_resize": "pad"}),
    ],
)
def test_the_snippet_takes_a_photo_to_pythons_answer(model, options, photo, stock, tmp_path):
    report = convert(classifier(**model), tmp_path, samples=photo, labels=LABELS, **options)
    code = snippet_of(tmp_path)
    found = stock.evaluate(
        tmp_path, "wasm", USE, [code, report.inputs[0].name, base64.b64encode(photo.read_bytes()).decode()]
    )
    [(_, expected)] = reference_of(tmp_path)
    np.testing.assert_allclose(
        found["answer"]["scores"], expected["scores"], atol=1e-3 * np.abs(expected["scores"]).max()
    )
    assert (found["labels"], found["backend"], found["leaked"]) == (LABELS, "wasm", 0)


def test_the_printed_snippet_runs_a_loop_with_two_inputs(stock, tmp_path):
    ids, extra = keras.Input((None,), dtype="int32", name="ids"), keras.Input((2,), name="extra")
    state = layers.GRU(2)(layers.Embedding(9, 2)(ids))
    model = keras.Model([ids, extra], {"sum": state + extra, "state": state})
    convert(model, tmp_path, model_only=True)
    given = {"ids": [[1, 5, 2]], "extra": [[0.5, -1]]}
    found = stock.evaluate(tmp_path, "wasm", USE, [tensorlap("inspect", tmp_path, "--snippet").stdout, given, None])
    for name, expected in model([np.array(x) for x in given.values()]).items():
        np.testing.assert_allclose(found["answer"][name], expected, atol=1e-5)
    assert found["leaked"] == 0


def test_a_dropped_photo_gets_its_top_five_and_a_sample_pythons_too(page, photo, tmp_path):
    options = {
        "samples": photo,
        "labels": LABELS,
        "image_range": "torch",
        "image_resize": "crop",
        "image_channels": "bgr",
    }
    report = convert(classifier(), tmp_path / "out", **options)
    [(_, expected)] = reference_of(report.path)
    shares = keras.ops.softmax(expected["scores"][0]).numpy()
    order = np.argsort(-shares)[:5]

    def column(table, number):
        return [float(text.rstrip("%")) for text in table.locator(f"td:nth-child({number})").all_inner_texts()]

    with serve(report.path) as server:
        page.goto(server.url)
        page.get_by_role("link", name="Try and deploy animals").click()
        tables = page.get_by_role("table", name=f"Top classes for {photo.name}")
        expect(tables.locator("tbody th")).to_have_text([LABELS[index] for index in order])
        expect(tables).not_to_contain_text("…")
        assert column(tables, 2) == column(tables, 3) == pytest.approx(100 * shares[order], abs=0.051)

        script = "([bytes, name]) => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(bytes)], name)); return d }"
        dropped = page.evaluate_handle(script, [list(photo.read_bytes()), photo.name])
        page.get_by_role("region", name="Photos").dispatch_event("drop", {"dataTransfer": dropped})
        bars = [f"{LABELS[at]}{shares[at]:.1%}" for at in np.argsort(-shares)]
        expect(page.locator(".photos .classes li")).to_have_text(bars)
        expect(page.locator("pre")).to_have_text(snippet_of(report.path))
        assert serious_axe_findings(page) == []

        page.locator("input[type=file]").set_input_files(report.path / "model.json")
        expect(page.get_by_text("cannot read it as a photo")).to_be_visible()


def test_a_quantised_models_loss_is_told_from_a_backends_fault(page, trained_file, tmp_path):
    report = convert(trained_file, tmp_path / "out", quantize="uint8")
    assert report.quantisation.error > 1e-3
    with serve(report.path) as server:
        run = benchmark(page, server, "backends=wasm&trials=1")["wasm"]
        assert (run["outcome"]["verdict"], run["summary"]["worst_check"]["against"]) == ("ok", "quantised")
        assert run["summary"]["loss"] == pytest.approx(report.quantisation.error, rel=0.01)
        expect(page.get_by_role("heading", name="gives the quantised model's answers")).to_be_visible()

        patch_realm(page, on_inference(0, "outputs = tf.mul(outputs, 1.002);"))
        run = benchmark(page, server, "backends=cpu&trials=1")["cpu"]
        assert run["outcome"]["verdict"] == "wrong"
        assert "Quantising is not the cause" in run["problem"]


def test_with_no_reference_a_backend_that_parts_from_the_cpu_one_is_wrong(page, trained_file, tmp_path):
    with serve(convert(trained_file, tmp_path / "out", model_only=True).path) as server:
        patch_realm(page, on_inference(0, "if (tf.getBackend() === 'wasm') outputs = tf.mul(outputs, 1.01);"))
        runs = benchmark(page, server, "backends=wasm,cpu&trials=1")
        assert [runs[name]["outcome"]["verdict"] for name in ("wasm", "cpu")] == ["wrong", "ok"]
        expect(page.get_by_role("heading", name="There is no reference from Python")).to_be_visible()


def test_a_model_that_tfjs_itself_saved_is_benchmarked_beside_a_bundle(stock, bundle, tmp_path):
    save = """async () => {
      const layers = [tf.layers.embedding({inputDim: 5, outputDim: 3, inputLength: 4}), tf.layers.lstm({units: 2, recurrentInitializer: "glorotNormal"})];
      let saved;
      await tf.sequential({layers}).save(tf.io.withSaveHandler(async (artifacts) => { saved = artifacts; }));
      const weightsManifest = [{paths: ["./my.weights.bin"], weights: saved.weightSpecs}];
      return [JSON.stringify({modelTopology: saved.modelTopology, weightsManifest}), [...new Uint8Array(saved.weightData)]];
    }"""
    text, weights = stock.evaluate(tmp_path, "cpu", save)
    # As Keras nests a model. TF.js then runs the orthogonal initialiser, which needs methods that its core lacks.
    document = json.loads(text)
    embedding, lstm = document["modelTopology"]["config"]["layers"]
    lstm["config"]["recurrent_initializer"] = {"class_name": "Orthogonal", "config": {}}
    nested = {"class_name": "Sequential", "config": {"name": "inner", "layers": [embedding, lstm]}}
    document["modelTopology"]["config"]["layers"] = [nested]
    (tmp_path / "my.json").write_text(json.dumps(document))
    (tmp_path / "my.weights.bin").write_bytes(bytes(weights))
    done = tensorlap(
        "bench", tmp_path / "my.json", bundle, "--backends", "wasm", "--trials", 1, "--json", tmp_path / "r.json"
    )
    rows = [line for line in done.stdout.splitlines() if line.startswith(("TF.js WASM  ", "tensorlap WASM  "))]
    assert [row.split()[0] for row in rows] == ["TF.js", "tensorlap"]  # as each would be shipped
    assert ["TF.js files, layers" in rows[0], "cpu backend" in rows[0], "cpu backend" in rows[1]] == [True, True, False]
    assert "It gives the cpu backend's answers. There is no reference from Python." in done.stdout
    assert [
        run["summary"]["worst_check"]["against"] for run in json.loads((tmp_path / "r.json").read_bytes())["runs"]
    ] == ["cpu", "python"]


@pytest.mark.thorough
def test_a_models_page_suggests_photos_only_where_an_input_could_be_one(page, tmp_path):
    bundles = [
        convert(keras.Sequential([keras.Input(shape), layers.Dense(2)], name=name), tmp_path / name).path
        for name, shape in (("grid", (4, 4, 3)), ("table", (4,)))
    ]
    with serve(*bundles) as server:
        for name, hints in (("grid", 1), ("table", 0)):
            page.goto(server.url)
            page.get_by_role("radio", name=name).check()
            page.get_by_role("link", name=f"Try and deploy {name}").click()
            expect(page.get_by_role("link", name="Download it to ship")).to_be_visible()
            expect(page.get_by_text("To try a classifier on photos")).to_have_count(hints)
