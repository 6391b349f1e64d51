"""Each task of a Hugging Face model, from a raw input to Python's answer, in a browser."""

import json
import shutil

import onnx
import pytest
from playwright.sync_api import expect

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tensorlap.server import bench
from tests.support.answers import answers_of, as_blob, assert_same_answer, shipped
from tests.support.browser import serious_axe_findings
from tests.support.commands import python
from tests.support.graphs import refusal
from tests.support.sites import static_site

pytestmark = pytest.mark.pytorch

# Each model's task, and what its page shows.
MODELS = {
    "multi_label": ("text-classification", ".classes li"),
    "zero_shot": ("zero-shot-classification", ".classes li:has-text('cooking')"),
    "reranker": ("text-classification", ".classes li:has-text('Plums')"),
    "embedding": ("feature-extraction", ".classes li:has-text('Plums')"),
    "entities": ("token-classification", ".marked mark"),
    "question": ("question-answering", ".marked mark"),
    "fill_mask": ("fill-mask", ".classes li"),
    "image_classes": ("image-classification", ".classes li"),
    "image_vector": ("feature-extraction", ".classes li:has-text('Likeness to wide.jpg')"),
    "detector": ("object-detection", ".boxes"),
    "padded_detector": ("object-detection", ".boxes"),
    "segmenter": ("image-segmentation", "canvas.painted"),
    "depth": ("depth-estimation", "canvas.painted"),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_raw_input_gets_the_pipelines_answer(page, models, name, tmp_path):
    folder, (task, shown) = models / name, MODELS[name]
    report = convert(folder, tmp_path / "bundle")
    assert (report.task.name, read_bundle(report.path).manifest.reference.cases > 1) == (task, True)
    calls, site = json.loads((folder / "calls.json").read_text()), shipped(report.path)
    files = [folder / given["file"] for given, *_ in calls if isinstance(given, dict) and "file" in given]
    for call, file in zip(calls, files, strict=False):
        call[0] = as_blob(file.read_bytes())
    for backend in ("wasm", "webgpu"):
        assert_same_answer(answers_of(page, site, calls, backend), [expected for *_, expected in calls])
    assert (results := bench(report.path, backends="wasm", trials=1)), results

    with static_site(site) as address:
        page.goto(address)
        if files:
            page.locator("input[type=file]").set_input_files(files)
        elif name == "multi_label":
            page.get_by_label("Your text").fill("the ferry")
        expect(page.locator(shown).first).to_be_attached()
        assert serious_axe_findings(page) == []


def test_predict_takes_pairs_and_has_the_heads_own_activation(page, models, tmp_path):
    site = shipped(convert(models / "multi_label", tmp_path / "bundle").path)
    [(inputs, _, answers), _] = json.loads((models / "multi_label/calls.json").read_text())
    pair, expected = inputs[-1], [{"label": x["label"], "probability": x["score"]} for x in answers[-1]]
    use = """async ({text, text_pair}) => {
      const model = await (await import("./index.js")).load(), forms = [[[text, text_pair]], {text, text_pair}, [{text, text_pair}], {text: [text], text_pair: [text_pair]}];
      return Promise.all(forms.map((form) => model.predict(form).then(({logits}) => [logits.shape, logits.classes])));
    }"""
    with static_site(site) as address:
        page.goto(address + "package.json")
        assert_same_answer(page.evaluate(use, pair), [[[1, 3], expected]] * 4)
    refused = answers_of(page, site, [([["a", "b", "c"]], {}), (7, {}), ("a", {"topK": 0}), ("a", {"top_k": 1})])
    causes = ["must be a string", "must be a string", "topK is 0", "no option top_k"]
    assert [cause in message for cause, message in zip(causes, refused, strict=True)] == [True] * 4


def changed(folder, copy, name, **settings):
    shutil.copytree(folder, copy)
    (copy / name).write_text(json.dumps(json.loads((copy / name).read_text()) | settings))
    return copy


def test_what_cannot_be_reproduced_is_refused_by_name(models, tmp_path):
    donut = {"image_processor_type": "DonutImageProcessor", "size": {"height": 32, "width": 32}}
    source = changed(models / "image_classes", tmp_path / "donut", "preprocessor_config.json", **donut)
    assert "do_thumbnail" in refusal(source, tmp_path)
    assert convert(source, tmp_path / "alone", task="none").image is None
    source = changed(models / "embedding", tmp_path / "prompt", "1_Pooling/config.json", include_prompt=False)
    assert "sets include_prompt" in refusal(source, tmp_path)
    assert "is for fill-mask, and --task is tabular" in refusal(models / "fill_mask", tmp_path, task="tabular")


EXPORT = """
import torch, transformers
model = transformers.AutoModelForTokenClassification.from_pretrained(".", attn_implementation="eager").eval()
example = {"input_ids": torch.ones(2, 5, dtype=torch.int64), "attention_mask": torch.tensor([[1] * 5, [1] * 4 + [0]])}
free = dict.fromkeys(example, {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO})
torch.onnx.export(model, (), "model.onnx", kwargs=example, dynamic_shapes=free, output_names=["logits"])
"""


def test_an_exported_text_model_takes_the_tokenizer_and_config_beside_it(page, models, tmp_path):
    python(EXPORT, folder := shutil.copytree(models / "entities", tmp_path / "exported"))
    report = convert(folder / "model.onnx", tmp_path / "bundle", task="token-classification")
    calls = json.loads((folder / "calls.json").read_text())
    assert_same_answer(answers_of(page, shipped(report.path), calls), [expected for *_, expected in calls])


def test_an_exported_multi_label_model_gets_the_sigmoid_of_its_config(models, tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17]> head (int64[batch, length] input_ids) => (float[batch, 3] logits) {
      weights = Constant<value = float[1, 3] {0.1, -0.2, 0.3}>()
      ids = Cast<to = 1>(input_ids)
      mean = ReduceMean<axes = [1]>(ids)
      logits = MatMul(mean, weights)
    }"""
    folder = shutil.copytree(models / "multi_label", tmp_path / "exported")
    onnx.save(onnx.parser.parse_model(text), folder / "model.onnx")
    manifest = read_bundle(convert(folder / "model.onnx", tmp_path / "out", task="text-classification").path).manifest
    assert (manifest.task.activation, manifest.labels) == ("sigmoid", ["spam", "rude", "urgent"])
