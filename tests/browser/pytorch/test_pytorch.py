"""PyTorch's and Hugging Face's models. This process has TensorFlow, so whatever imports PyTorch runs in another."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.differences import TOLERANCE, largest, relative_error
from tensorlap.server import bench
from tests.support.classifiers import photo_folder
from tests.support.commands import ROOT, python, serve, tensorlap, until
from tests.support.sites import static_site

pytestmark = pytest.mark.pytorch

NETWORK = """
import numpy as np, torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.SiLU(), nn.Dropout())
        self.norm, self.head = nn.GroupNorm(2, 8), nn.Linear(8, 4)

    def forward(self, image, shift):
        features = self.norm(self.stem(image))
        return {"scores": self.head(features.mean((2, 3))) + shift, "map": features}
"""
SAVE = """
from network import *
torch.manual_seed(0)
net, example = Net().eval(), (torch.randn(2, 3, 6, 6), torch.randn(2, 4))
torch.export.save(torch.export.export(net, example, dynamic_shapes=[{0: torch.export.Dim.AUTO}] * 2), "net.pt2")
class InOrder(Net):
    def forward(self, image, shift):
        return tuple(super().forward(image, shift).values())

(in_order := InOrder().eval()).load_state_dict(net.state_dict())
torch.jit.trace(in_order, example).save("traced.pt")
torch.save(net, "whole.pt")
torch.save(net.state_dict(), "weights.pt")
torch.save(net.state_dict(), "old.pt", _use_new_zipfile_serialization=False)
other = {"image": torch.randn(3, 3, 6, 6), "shift": torch.randn(3, 4)}
np.savez("inputs.npz", **other)
np.savez("outputs.npz", **{name: y.detach() for name, y in net(**other).items()})
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pytorch")
    (folder / "network.py").write_text(NETWORK)
    python(SAVE, folder)
    return folder


def assert_runs(stock, report, feed, expected, backends=("wasm", "tensorlap:software")):
    for backend in backends:
        [found] = stock.run(report, backend, [feed])
        for ours, theirs in zip(found, expected, strict=True):
            assert relative_error(ours, theirs, largest(theirs)) < TOLERANCE


@pytest.mark.parametrize("name", ["net.pt2", "traced.pt", "whole.pt"])
def test_each_kind_of_file_gives_pytorchs_answers(stock, files, tmp_path, name):
    options = {}
    if name != "net.pt2":
        with pytest.raises(ConversionError, match="--trust"):
            convert(files / name, tmp_path)
        options = {"trust": True} | (
            {"imports": [str(files / "network.py")], "samples": files / "inputs.npz"} if name == "whole.pt" else {}
        )
    report = convert(files / name, tmp_path, **options)
    assert list(map(str, report.inputs)) == ["image float32[?, 3, 6, 6]", "shift float32[?, 4]"]
    assert [port.name for port in report.outputs] == (
        ["output_0", "output_1"] if name == "traced.pt" else ["scores", "map"]
    )
    assert report.native_framework == "PyTorch"
    assert "torch" not in sys.modules
    assert name == "traced.pt" or {"stem.0", "stem.2", "norm", "head"} <= set(read_bundle(tmp_path).manifest.layers)
    assert_runs(stock, report, dict(np.load(files / "inputs.npz")), np.load(files / "outputs.npz").values())


def uploaded(server, path):
    job = server.ask("POST", f"/api/conversions?filename={path.name}", data=path.read_bytes()).json()

    def ended():
        state = server.ask("GET", f"/api/conversions/{job['id']}").json()
        return state if state["state"] in ("done", "failed") else None

    return until(ended)


def test_an_upload_may_be_a_pt2_and_not_torchscript(server, files):
    assert uploaded(server, files / "net.pt2")["state"] == "done"
    assert "can run any code" in uploaded(server, files / "traced.pt")["message"]


def test_pytorchs_process_never_starts_tensorflow(tmp_path):
    modules = "tensorlap.converter.sources.hugging_face.pretrained, tensorlap.converter.sources.pytorch.saved"
    assert python(f"import sys, {modules}; print('tensorflow' in sys.modules)", tmp_path) == "False\n"


def test_weights_alone_are_recognised(files, tmp_path):
    for name in ("weights.pt", "old.pt"):
        with pytest.raises(ConversionError, match="state_dict"):
            convert(files / name, tmp_path)


IN_MEMORY = """
import sys
from network import *
from tensorlap.converter import ConversionError, convert

net = Net()
report = convert(net, "web", samples=(torch.randn(1, 3, 6, 6), torch.randn(1, 4)), shapes={"image": [None, 3, None, None]})
print(*report.inputs, report.native_framework, net.stem[3].training, "tensorflow" in sys.modules, sep="; ")

class Fixed(nn.Module):
    def forward(self, x):
        return x.view(3, 4).tanh()

print(*convert(Fixed(), "fixed", samples=torch.randn(3, 4)).inputs)

class Counting(nn.Module):
    def forward(self, x):
        return x.reshape(len(x), -1).tanh() * (2 if x.shape[2] == 1 else 3)

report = convert(Counting(), "counting", samples=torch.randn(1, 2, 1), shapes={"x": [None, None, None]})
print(*report.inputs, *(warning.partition(",")[0] for warning in report.warnings))

class Unfaithful(nn.Module):
    def forward(self, x):
        return x * (2 if torch.compiler.is_exporting() else 3)

class Branching(nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x

for module, samples in ((Unfaithful(), torch.ones(2, 3)), (Branching(), torch.ones(2, 3)), (net, None)):
    try:
        convert(module, "refused", samples=samples)
    except ConversionError as error:
        print(error)
"""


def test_a_module_in_memory_is_left_as_it_was_and_is_its_own_reference(tmp_path):
    (tmp_path / "network.py").write_text(NETWORK)
    converted, fixed, counting, unfaithful, branching, unexampled = python(IN_MEMORY, tmp_path).splitlines()
    assert converted == "image float32[?, 3, ?, ?]; shift float32[?, 4]; PyTorch; True; False"
    assert (fixed, counting) == ("x float32[3, 4]", "x float32[1, ?, 1] x.shape[2] is fixed at 1")
    assert "differs from the model's own" in unfaithful
    assert "PyTorch cannot export the model" in branching
    assert "samples=x" in unexampled


BERT = """
import numpy as np, torch, transformers
torch.manual_seed(0)
config = transformers.BertConfig(vocab_size=50, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32,
    initializer_range=0.5, id2label={0: "no", 1: "yes", 2: "<maybe>"})
model = transformers.BertForSequenceClassification(config).eval()
model.save_pretrained("bert")
given = {"input_ids": torch.randint(50, (3, 9)), "attention_mask": (torch.arange(9) < torch.tensor([[9], [4], [1]])).long(), "token_type_ids": torch.randint(2, (3, 9))}
np.savez("inputs.npz", **given)
np.save("logits.npy", model(**given).logits.detach())
"""


def test_a_text_model_has_free_sizes_and_its_own_labels_as_an_upload_too(stock, page, tmp_path):
    python(BERT, tmp_path)
    report = convert(tmp_path / "bert", tmp_path / "web")
    assert (read_bundle(report.path).manifest.labels, report.warnings) == (["no", "yes", "<maybe>"], [])
    assert_runs(stock, report, dict(np.load(tmp_path / "inputs.npz")), [np.load(tmp_path / "logits.npy")])
    with serve(report.path) as server:
        state = uploaded(server, Path(shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "bert")))
        page.goto(f"{server.url}/models/{state['bundle']}")
        expect(page.get_by_text("PyTorch takes")).to_be_visible()


SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REVIEWS = ["A gorgeous, WITTY film 😀", "Cliché after cliché…\u00a0I left  early.", "dull " * 600]
PIPELINE = f"""
import json, transformers
print(json.dumps(transformers.pipeline("sentiment-analysis", {SENTIMENT!r})({REVIEWS!r}, truncation=True)))
"""


@pytest.mark.timeout(600)
def test_a_sentiment_model_from_the_hub_is_shipped_and_takes_raw_text(page, tmp_path):
    expected = json.loads(python(PIPELINE, tmp_path))
    report = convert(f"hf:{SENTIMENT}", tmp_path / "bundle")
    assert bench(report.path, backends="wasm", runtimes="tensorlap", trials=1)
    tensorlap("ship", report.path, tmp_path / "site")
    with static_site(tmp_path / "site") as address:
        page.goto(address)
        expect(page.get_by_role("status").first).to_contain_text("Ready", timeout=120_000)
        page.get_by_label("Your text").fill(REVIEWS[1])
        expect(page.locator(".classes li").first).to_contain_text(f"NEGATIVE{expected[1]['score']:.1%}")
        use = """async (texts) => {
          const model = await (await import("./index.js")).load(), best = [];
          for (const text of texts) best.push((await model.predict(text)).logits.classes[0]);
          return [best, (await model.predict(texts.slice(0, 2))).logits.labels];
        }"""
        best, together = page.evaluate(use, REVIEWS)
    assert best == [{"label": x["label"], "probability": pytest.approx(x["score"], abs=1e-4)} for x in expected]
    assert together == ["POSITIVE", "NEGATIVE"]


def test_the_tutorials_pytorch_model_is_shipped_and_takes_a_photo(page, tmp_path):
    [export] = re.findall(r"```py\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), re.S)
    [photo] = (photo_folder(tmp_path / "photos", 3, (32, 32)) / "red").iterdir()
    answer = f"import numpy, PIL.Image\nx = torch.tensor(numpy.array(PIL.Image.open({str(photo)!r}))).permute(2, 0, 1)[None] / 255"
    expected = float(
        python(
            f"import torch\ntorch.manual_seed(0)\n{export}\n{answer}\nprint(model(x).softmax(1).max().item())", tmp_path
        )
    )
    tensorlap("ship", "colours.pt2", "site", "--sample", "photos", "--image-range", "0,1", cwd=tmp_path)
    with static_site(tmp_path / "site") as address:
        page.goto(address)
        page.locator("input[type=file]").set_input_files(photo)
        expect(page.locator(".classes li").first).to_contain_text(f"{expected:.1%}")


TOKENIZERS = """
import sys, transformers
for name in ("google-bert/bert-base-cased", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"):
    config = transformers.AutoConfig.from_pretrained(name, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8, initializer_range=0.5)
    for part in (transformers.AutoModel.from_config(config), transformers.AutoTokenizer.from_pretrained(name)):
        part.save_pretrained(name.partition("/")[2])
"""


@pytest.mark.timeout(600)
def test_word_pieces_byte_pairs_and_unigrams_give_pythons_tokens(tmp_path):
    python(TOKENIZERS, tmp_path)
    for name, shapes in (("bert-base-cased", {"input_ids": [1, 12]}), ("roberta-base", {}), ("xlm-roberta-base", {})):
        shapes = shapes and dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), shapes["input_ids"])
        report = convert(tmp_path / name, tmp_path / "out", shapes=shapes)
        assert all(sample.texts for sample in read_bundle(report.path).manifest.reference.samples)
        assert (results := bench(report.path, backends="wasm", runtimes="tensorlap", trials=1)), results


def test_a_timm_model_from_the_hub_is_benchmarked_with_its_own_settings(tmp_path):
    tensorlap(
        "bench", "hf:timm/resnet18.a1_in1k", "--backends", "wasm", "--trials", 1, "--json", tmp_path / "results.json"
    )
    manifest = json.loads((tmp_path / "results.json").read_text())["models"][0]["manifest"]
    assert (manifest["name"], len(manifest["labels"])) == ("resnet18.a1_in1k", 1000)
    assert [manifest["image"][key] for key in ("range", "height", "channels_first")] == ["torch", 224, True]


FLAX = """
import numpy as np
from flax import nnx

rngs = nnx.Rngs(0)
model = nnx.Sequential(nnx.Conv(1, 4, (3, 3), rngs=rngs), nnx.gelu, lambda x: x.mean((1, 2)), nnx.Linear(4, 3, rngs=rngs))
np.save("x.npy", x := np.random.default_rng(0).normal(size=(3, 28, 28, 1)).astype("float32"))
np.save("y.npy", model(x))
"""


def test_the_documented_route_from_flax_works(stock, tmp_path):
    page = (ROOT / "docs/pytorch.md").read_text(encoding="utf-8").partition("## JAX")[2]
    python(FLAX + page.partition("```py\n")[2].partition("```")[0], tmp_path)
    report = convert(tmp_path / "model.onnx", tmp_path / "web")
    assert_runs(stock, report, {report.inputs[0].name: np.load(tmp_path / "x.npy")}, [np.load(tmp_path / "y.npy")])
