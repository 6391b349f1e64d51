"""Writes each model in every runtime's format, with an input and Python's answer.

python -m benchmarks.exporting FOLDER [MODEL ...]
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import tensorflow as tf
import tf2onnx

from benchmarks.models import FULL_SIZE, build, example
from tensorlap.converter import ConversionError, convert
from tensorlap.converter.arrays import Array

CASE_FILE = "case.json"


def export_all(model: Any, x: Array, folder: Path) -> None:
    convert(model, folder / "tensorlap")
    try:
        convert(model, folder / "tensorflowjs", engine="tensorflowjs")
    except ConversionError as error:
        print(f"Note: {error}")
    spec = [tf.TensorSpec(x.shape, x.dtype, "x")]
    model.export(folder / "saved", input_signature=spec, verbose=False)
    (folder / "model.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved")).convert())
    tf2onnx.convert.from_function(
        tf.function(lambda x: model(x, training=False)), spec, 17, output_path=str(folder / "model.onnx")
    )
    shutil.rmtree(folder / "saved")
    given = {"input": x.ravel().tolist(), "shape": x.shape, "isWhole": x.dtype.kind == "i"}
    (folder / CASE_FILE).write_text(json.dumps({"given": given, "expected": model(x).numpy().ravel().tolist()}))


if __name__ == "__main__":
    for name in sys.argv[2:] or FULL_SIZE:
        if not (folder := Path(sys.argv[1], name)).joinpath(CASE_FILE).exists():
            print(f"Building {name}.", flush=True)
            export_all(model := build(name), example(model), folder)
