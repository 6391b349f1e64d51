"""Whether a model pays for arriving by way of ONNX. It fetches two models from the Hugging Face hub.

npm run benchmark -- imported [resnet] [minilm]
"""

import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from keras import layers
from playwright.sync_api import Playwright, sync_playwright

from benchmarks.stage import race, stage
from scripts.walk.stock import chromium
from tensorlap.bundle.reading import REFERENCE_FILE, read_bundle
from tensorlap.common.terminal import format_ms
from tensorlap.converter import convert
from tensorlap.converter.demos.untrained import calibrate
from tensorlap.converter.differences import TOLERANCE, largest, relative_error

TOKENS, ROUNDS = 128, 2


def keras_resnet() -> Any:
    """ResNet-50 as PyTorch has it: the stride is in the 3×3 convolution, where Keras's own has it in the 1×1."""

    def conv(x: Any, filters: int, size: int, stride: int = 1) -> Any:
        x = layers.ZeroPadding2D(size // 2)(x) if size > 1 else x
        return layers.BatchNormalization()(layers.Conv2D(filters, size, stride, use_bias=False)(x))

    image = keras.Input((224, 224, 3))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(layers.ReLU()(conv(image, 64, 7, 2))))
    for filters, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and filters > 64 else 1
            y = layers.ReLU()(conv(layers.ReLU()(conv(x, filters, 1)), filters, 3, stride))
            x = layers.ReLU()(conv(y, 4 * filters, 1) + (x if block else conv(x, 4 * filters, 1, stride)))
    return keras.Model(image, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x)))


def check(found: dict[str, Any], bundle: Path) -> None:
    stored = read_bundle(bundle).manifest.reference.samples[0].outputs[0]
    expected = np.frombuffer((bundle / REFERENCE_FILE).read_bytes()[stored.offset : stored.end], np.float32)
    if relative_error(np.array(found["answer"]), expected, largest(expected)) > TOLERANCE:
        sys.exit(f"The answer of {bundle.name} is wrong.")


def resnet(playwright: Playwright, folder: Path) -> None:
    x = np.random.default_rng(0).normal(size=(1, 3, 224, 224)).astype(np.float32)
    model, shapes = keras_resnet(), [list(x.shape), [1, 224, 224, 3]]
    calibrate(model, np.random.default_rng(1).normal(size=(4, 224, 224, 3)).astype(np.float32))
    convert("hf:microsoft/resnet-50", folder / "pytorch", samples=x)
    convert(model, folder / "keras", samples=x.reshape(shapes[1]))
    urls = [f"/models/{name}/model.json" for name in ("pytorch", "keras")]
    for runtime, backend, rounds in (("tfjs", "wasm", 15), ("tensorlap", "webgpu", 5)):
        with stage(folder) as address, chromium(playwright) as browser:
            ours, theirs = race(
                browser, address, x, runtime=runtime, backend=backend, urls=urls, shapes=shapes, rounds=rounds, ms=0
            )
        check(ours, folder / "pytorch")
        check(theirs, folder / "keras")
        print(
            f"ResNet-50, {runtime} on {backend}: from PyTorch it takes {format_ms(ours['steady'])}, "
            f"{ours['steady'] / theirs['steady']:.2f} of the time from Keras"
        )


def minilm(playwright: Playwright, folder: Path) -> None:
    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "model.onnx")
    ids = np.random.default_rng(0).integers(1000, 30_000, (1, TOKENS))
    filled = {"attention_mask": 1, "token_type_ids": 0}
    samples = {"input_ids": ids, **{name: np.full_like(ids, value) for name, value in filled.items()}}
    convert(folder / "model.onnx", folder / "minilm", samples=samples)
    files = {"tensorlap": "minilm/model.json", "onnx": "model.onnx"}
    trials: dict[str, list[dict[str, Any]]] = {runtime: [] for runtime in files}
    for number in range(ROUNDS):
        for runtime, file in list(files.items())[:: -1 if number % 2 else 1]:
            with stage(folder) as address, chromium(playwright) as browser:
                trials[runtime] += race(
                    browser,
                    address,
                    ids,
                    runtime=runtime,
                    backend="webgpu",
                    urls=[f"/models/{file}"],
                    filled=filled,
                    rounds=2,
                    ms=0,
                )
            check(trials[runtime][-1], folder / "minilm")
    for figure in ("first", "steady"):
        ours, theirs = (median(trial[figure] for trial in each) for each in trials.values())
        print(
            f"MiniLM on webgpu, {figure}: our runtime takes {format_ms(ours)}, "
            f"and ONNX Runtime Web {theirs / ours:.1f} times that"
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["resnet", "minilm"]:
        with tempfile.TemporaryDirectory() as scratch, sync_playwright() as started:
            {"resnet": resnet, "minilm": minilm}[name](started, Path(scratch))
