"""What is decided about PyTorch's and Hugging Face's files before PyTorch starts."""

import json
import pickle
import sys
import zipfile
from collections import OrderedDict
from fractions import Fraction

import pytest

from tensorlap.converter import ConversionError
from tensorlap.converter.sources.detect import detect
from tensorlap.converter.sources.pytorch import installation
from tensorlap.converter.sources.pytorch.screening import write_screened
from tensorlap.converter.sources.table import importer_for


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"m/{name}", content if isinstance(content, str | bytes) else json.dumps(content))
    return path


def screen(path):
    source = detect(path)
    importer_for(source).screen(source, 2**20)


@pytest.mark.parametrize("weights", [OrderedDict(a=1), {"epoch": 3, "state_dict": {}}])
def test_a_state_dict_is_refused_with_the_lines_that_export_it(tmp_path, weights):
    with pytest.raises(ConversionError, match=r"(?s)state_dict.*load_state_dict.*\n.*export\.export.*\n.*export\.save"):
        detect(zipped(tmp_path / "m.pth", {"data.pkl": pickle.dumps(weights, 2)}))


@pytest.mark.parametrize(("more", "kind"), [({}, "torch_pickle"), ({"constants.pkl": ""}, "torchscript")])
def test_uploads_refuse_what_would_unpickle(tmp_path, more, kind):
    path = zipped(tmp_path / "m.pt", {"data.pkl": pickle.dumps(Fraction(1, 2), 2), **more})
    assert detect(path).format == kind
    with pytest.raises(ConversionError, match="can run any code"):
        screen(path)


@pytest.mark.parametrize(
    "members",
    [
        {"data/weights/model_weights_config.json": {"w": {"use_pickle": True}}},
        {"data/aotinductor/model/kernel.so": ""},
        {"models/model.json": {"target": "torch.ops.aten.from_file.default"}},
        {"models/model.json": {"target": "torch.serialization.load"}},
        {"models/model.json": {"expr_str": "Symbol('s').subs(1, 2)"}},
        {"models/model.json": {"expr_str": "Add('print(1)')"}},
        {"models/model.json": {"name": "x = print(1)"}},
        {"models/model.json": {"range_constraints": {"print(1)": {}}}},
        {
            "models/model.json": {
                "in_spec": json.dumps([1, {"type": "collections.defaultdict", "context": "", "children_spec": []}])
            }
        },
    ],
)
def test_a_pt2_that_could_run_code_needs_trust(tmp_path, members):
    with pytest.raises(ConversionError, match="--trust"):
        screen(zipped(tmp_path / "m.pt2", {"archive_format": "pt2", **members}))


def test_a_pt2_is_loaded_without_its_examples_and_guards(tmp_path):
    program = {"guards_code": ["print(1)"], "expr_str": "Mul(Integer(-2), Symbol('s1', positive=True))"}
    program["range_constraints"] = {"2*s1 + 1": {"min_val": 5, "max_val": 9}}
    path = zipped(
        tmp_path / "m.pt2", {"archive_format": "pt2", "models/model.json": program, "data/sample_inputs/model.pt": "x"}
    )
    write_screened(path, tmp_path / "safe.pt2")
    with zipfile.ZipFile(tmp_path / "safe.pt2") as safe:
        assert json.loads(safe.read("m/models/model.json")) == program | {"guards_code": []}
        assert safe.read("m/data/sample_inputs/model.pt") == b""


@pytest.mark.parametrize(
    ("weights", "config", "index", "words"),
    [
        ("pytorch_model.bin", {}, {}, "a pickle"),
        ("model.safetensors", {"auto_map": {"AutoModel": "own.Model"}}, {}, "Python code of its own"),
        ("model.safetensors", {"transformers_weights": "../other.safetensors"}, {}, "an upload may not"),
        ("model.safetensors", {}, {"weight_map": {"w": "../other.safetensors"}}, "weights that it does not hold"),
        ("model.safetensors", None, {}, "no config.json"),
    ],
)
def test_a_hugging_face_upload_names_no_code_and_no_other_file(tmp_path, weights, config, index, words):
    (tmp_path / weights).write_bytes(b"weights")
    (tmp_path / "config.json").write_text(json.dumps({} if config is None else {"model_type": "bert", **config}))
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(ConversionError, match=words):
        screen(tmp_path)


@pytest.mark.parametrize(
    ("module", "name", "settings", "words"),
    [
        ("own.Pooling", "unused.json", {}, "Python code of its own"),
        ("sentence_transformers.models.Dense", "2_Dense/pytorch_model.bin", {}, "a pickle"),
        ("sentence_transformers.models.Dense", "sentence_bert_config.json", {"tokenizer_name_or_path": "/"}, "may not"),
    ],
)
def test_nor_does_an_upload_of_sentence_transformers(tmp_path, module, name, settings, words):
    (tmp_path / "2_Dense").mkdir()
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    files = {
        "config.json": {"model_type": "bert"},
        "modules.json": [{"type": module, "path": "2_Dense"}],
        name: settings,
    }
    for path, content in files.items():
        (tmp_path / path).write_text(json.dumps(content))
    with pytest.raises(ConversionError, match=words):
        screen(tmp_path)


def test_a_missing_extra_is_named_or_installed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ConversionError, match=r"not installed: absent_package.*pip install '\.\[pytorch\]'"):
        installation.require_pytorch(("absent_package",))
    command = [sys.executable, "-c", "import sys; open(sys.argv[1], 'w')", str(tmp_path / "absent_package.py")]
    monkeypatch.setenv(installation.INSTALLER, json.dumps(command))
    installation.require_pytorch(("absent_package",))
