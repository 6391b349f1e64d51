"""ONNX files that ONNX Runtime's own tools have quantised."""

import logging

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnxruntime import quantization

from tensorlap.bundle.reading import read_bundle
from tensorlap.converter import convert
from tests.support.graphs import floats, refusal
from tests.support.quantised import cases_of, encoded_nodes

TEXT = """g (int64[n,12] ids, float[n,128,5,5] x) => (float[n,12,96] y, float[n,96,3,3] z) {
  rows = Gather(Table, ids)
  hidden = MatMul(rows, First)
  active = Tanh(hidden)
  y = MatMul(active, Second)
  filtered = Conv(x, Filter, Bias)
  z = Relu(filtered)
}"""
SHAPES = {"Table": (300, 256), "First": (256, 512), "Second": (512, 96), "Filter": (96, 128, 3, 3), "Bias": (96,)}


def saved(path, text=TEXT, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>{text}')
    arrays = weights or {name: floats(*shape, seed=len(name)) / 12 for name, shape in SHAPES.items()}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    onnx.save(model, path)
    return path


class Feeds(quantization.CalibrationDataReader):
    def __init__(self):
        self._feeds = ({"ids": np.arange(300).reshape(-1, 12), "x": floats(25, 128, 5, 5, seed=x)} for x in range(2))

    def get_next(self):
        return next(self._feeds, None)


QUANTISERS = {
    "dynamic": quantization.quantize_dynamic,
    "dynamic by channel": lambda *paths: quantization.quantize_dynamic(*paths, ["MatMul", "Gather"], per_channel=True),
    "dynamic unsigned": lambda *paths: quantization.quantize_dynamic(*paths, weight_type=quantization.QuantType.QUInt8),
    "qdq": lambda *paths: quantization.quantize_static(*paths, Feeds(), per_channel=True),
}


def assert_kept(path, folder, kinds):
    report = convert(path, folder)
    assert [node["attrs"]["kind"] for node in encoded_nodes(folder)] == kinds
    assert read_bundle(folder).download_bytes <= 1.1 * path.stat().st_size
    session = onnxruntime.InferenceSession(path)
    for inputs, outputs, quantised in cases_of(folder):
        feed = {name: x.astype("int64") if x.dtype.kind == "i" else x for name, x in inputs.items()}
        for (name, y), expected in zip(outputs.items(), session.run(None, feed), strict=True):
            assert np.abs(y - expected).max() <= 0.02 * np.abs(expected).max()  # its quicker products saturate
            assert np.linalg.norm(quantised[name] - y) < 0.04 * np.linalg.norm(y)
    return report


@pytest.mark.parametrize("way", QUANTISERS)
def test_eight_bits_stay_eight_bits(way, tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    QUANTISERS[way](saved(tmp_path / "floats.onnx"), path := tmp_path / "model.onnx")
    report = assert_kept(path, tmp_path / "out", ["int8"] * (3 if way == "dynamic by channel" else 4))
    assert ("The file rounds each layer's input" in "".join(report.quantisation.notes)) == (way != "qdq")
    if way == "dynamic":
        assert convert(path, tmp_path / "tfjs", quantize="float16").tfjs_backends["wasm"].verdict == "ok"


@pytest.mark.parametrize(("block", "has_zeros", "level"), [(32, True, 0), (16, False, 0), (128, True, 4)])
def test_four_bits_stay_four_bits(block, has_zeros, level, tmp_path):
    depth, columns, rng = 1000, 131, np.random.default_rng(0)
    blocks = -(-depth // block)
    weights = {
        "B": rng.integers(0, 256, (columns, blocks, block // 2), "uint8"),
        "S": rng.uniform(-1, 1, columns * blocks).astype("float32"),
        **({"Z": rng.integers(0, 256, columns * -(-blocks // 2), "uint8")} if has_zeros else {}),
    }
    settings = f"K={depth}, N={columns}, bits=4, block_size={block}, accuracy_level={level}"
    text = f"g (float[n,3,{depth}] x) => (float[n,3,{columns}] y) {{ y = com.microsoft.MatMulNBits<{settings}>(x, {', '.join(weights)}) }}"
    assert_kept(saved(tmp_path / "model.onnx", text, **weights), tmp_path / "out", ["int4"])
    assert encoded_nodes(tmp_path / "out")[0]["attrs"]["block"] == block


def test_a_file_that_its_own_rounding_ruins_is_refused(tmp_path):
    text = """g (float[n,64] x) => (float[n,64] y) {
      spiked = Mul(x, Spike)
      y = MatMul(spiked, W)
    }"""
    matrix = floats(64, 64)
    matrix[0] = 0
    source = saved(tmp_path / "floats.onnx", text, Spike=np.float32([3000] + [1] * 63), W=matrix)
    quantization.quantize_dynamic(source, path := tmp_path / "model.onnx")
    assert "Convert the model that it was made from, with --quantize int8" in refusal(path, tmp_path)
