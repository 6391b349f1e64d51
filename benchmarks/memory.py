"""Peak memory of a conversion above TensorFlow's own, as a multiple of the weights. Linux and macOS.

python benchmarks/memory.py [MEGABYTES ...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = """
import sys, keras
side = round((int(sys.argv[1]) * 1e6 / 4 / 4) ** 0.5)
model = keras.Sequential([keras.Input((side,)), *(keras.layers.Dense(side, "relu") for _ in range(4))])
model.save(sys.argv[2] + "/model.keras")
model.export(sys.argv[2] + "/saved", verbose=False)

from onnx import TensorProto, helper, numpy_helper, save
weights = [numpy_helper.from_array(layer.kernel.numpy(), f"w{at}") for at, layer in enumerate(model.layers)]
nodes = [helper.make_node("Gemm", [f"x{at}", f"w{at}"], [f"x{at + 1}"], transB=1) for at in range(4)]
ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", side])] for name in ("x0", "x4")]
graph = helper.make_graph(nodes, "model", *ports, weights)
save(helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)]), sys.argv[2] + "/model.onnx")
"""
WAYS = {
    ".keras": ["model.keras"],
    "SavedModel": ["saved"],
    ".onnx": ["model.onnx"],
    "--layout layers": ["model.keras", "--layout", "layers"],
    "--quantize uint8": ["model.keras", "--quantize", "uint8"],
    "--max-error 0.01": ["model.keras", "--max-error", "0.01"],
}


def peak_bytes(*arguments: str, folder: str) -> int:
    if sys.platform == "win32":
        sys.exit("This benchmark needs Linux or macOS.")
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(arguments)}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main(sizes: list[int]) -> None:
    for megabytes in sizes:
        with tempfile.TemporaryDirectory() as folder:
            own = peak_bytes("-c", "import keras, tensorflow as tf; tf.ones(1)", folder=folder)
            peak_bytes("-c", BUILD, str(megabytes), folder, folder=folder)
            print(f"{megabytes} MB of weights; TensorFlow alone takes {own / 1e6:.0f} MB")
            for title, (source, *options) in WAYS.items():
                command = ["-m", "tensorlap.converter", "convert", source, str(Path(folder, "out")), *options]
                print(f"  {title:18}{(peak_bytes(*command, folder=folder) - own) / (megabytes * 1e6):.1f}", flush=True)


if __name__ == "__main__":
    main([int(argument) for argument in sys.argv[1:]] or [100, 1000])
