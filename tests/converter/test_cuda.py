import os
import sys

import pytest
import tensorflow as tf

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tests.support.graphs import floats, function_of


@pytest.mark.parametrize(
    ("device", "visible", "warns"), [("auto", "0", True), ("cpu", "0", False), ("auto", "-1", False)]
)
def test_a_gpu_that_goes_unused_is_named(device, visible, warns, tmp_path, monkeypatch):
    (tmp_path / ("nvidia-smi.exe" if sys.platform == "win32" else "nvidia-smi")).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    report = convert(function_of(lambda x: x * 2, floats(1, 3)), tmp_path / "out", device=device)
    is_unused = not tf.config.list_physical_devices("GPU")
    assert any("TensorFlow found no GPU" in warning for warning in report.warnings) == (warns and is_unused)
    assert read_bundle(report.path).manifest.warnings == []
