"""ONNX models give ONNX Runtime's answers in a browser, at other sizes than their samples'."""

import json

import onnxruntime
import pytest

from scripts.walk.comparison import BACKENDS, Example, Outcome, compare
from scripts.walk.stock import OWN_RUNTIME
from tests.support.commands import tensorlap
from tests.support.onnx_models import MODELS, RESIDUAL, feed_for, saved

QUICK = ("wasm", OWN_RUNTIME[0])
OTHERS = pytest.param([each for each in BACKENDS if each not in QUICK], marks=pytest.mark.thorough)


@pytest.mark.parametrize("backends", [QUICK, OTHERS], ids=["quick", "others"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_matches(stock, tmp_path, name, backends):
    path = saved(MODELS[name], tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(path)
    feeds = [feed_for(path, 1, n=2, batch=2, t=5, h=6, w=7), feed_for(path, 2, n=3, batch=3, t=4, h=9, w=4)]

    def run(*inputs):
        return session.run(None, {key: x.numpy() for key, x in zip(feeds[0], inputs, strict=True)})

    assert compare(stock, Example(path, run, [list(feed.values()) for feed in feeds]), backends) == Outcome("matches")


def test_bench_names_onnx_runtime_and_sees_new_external_data(tmp_path):
    path = saved(RESIDUAL, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)

    def bench():
        tensorlap("bench", path, "--backends", "wasm", "--trials", 1, "--json", tmp_path / "results.json")
        return json.loads((tmp_path / "results.json").read_text())["models"][0]

    first = bench()
    assert first["manifest"]["native"]["framework"] == "ONNX Runtime"
    (tmp_path / "m.data").write_bytes(bytes(4) + (tmp_path / "m.data").read_bytes()[4:])
    assert bench()["id"] != first["id"]
