"""Published files that need the extra `pytorch`."""

import subprocess
import sys

import numpy as np
import pytest

from tensorlap.converter import convert
from tests.support.answers import answers_of, shipped
from tests.support.graphs import refusal

pytestmark = pytest.mark.pytorch

SCRIPTED = """
import sys, torch
class Detector(torch.nn.Module):
    def forward(self, x: torch.Tensor, sr: int):
        return x.tanh() * (sr / 16000)
torch.jit.save(torch.jit.script(Detector()), sys.argv[1])
"""


def test_a_repository_of_onnx_files_comes_with_its_tokenizer_and_its_task(page, tmp_path):
    report = convert("hf:Xenova/all-MiniLM-L6-v2", tmp_path / "bundle")
    assert (report.name, report.task.name) == ("all-MiniLM-L6-v2", "feature-extraction")
    texts = ["The ferry leaves at dawn.", "A boat departs early in the morning.", "Plums ripen in August."]
    vectors = np.array(answers_of(page, shipped(report.path), [(text, {}) for text in texts]))
    _, alike, unlike = np.corrcoef(vectors)[0]
    assert (vectors.shape, alike > 0.5, unlike < 0.2) == ((3, 384), True, True)
    assert "hf:Xenova/all-MiniLM-L6-v2/onnx/model" in refusal("hf:Xenova/all-MiniLM-L6-v2/other.onnx", tmp_path)


def test_torchscripts_plain_argument_takes_a_pin(tmp_path):
    (tmp_path / "save.py").write_text(SCRIPTED)
    subprocess.run([sys.executable, tmp_path / "save.py", path := tmp_path / "m.pt"], check=True)
    options = {"trust": True, "shapes": {"x": [None, 8]}}
    assert "--pin sr=VALUE" in refusal(path, tmp_path, **options)
    assert [port.name for port in convert(path, tmp_path / "bundle", pins={"sr": "16000"}, **options).inputs] == ["x"]
