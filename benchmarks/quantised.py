"""Our int8 against ONNX Runtime Web's, on one WASM thread. It fetches three models from the Hugging Face hub.

npm run benchmark -- quantised [FOLDER]        # a folder keeps the models for the next run
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from playwright.sync_api import Playwright, sync_playwright

from benchmarks.stage import race, rates, stage
from scripts.walk.stock import chromium
from tensorlap.common.terminal import format_ms
from tensorlap.converter.arrays import Array

ROUNDS = 3
TEXT = "The night train was late again, so we waited in the station café and shared the last slice of plum cake. "
# Each one's runtime in runtimes.js, and its file.
ENTRANTS = {
    "int8": ("tensorlap", "int8/model.json"),
    "float32": ("tensorlap", "float32/model.json"),
    "theirs": ("onnx", "theirs.onnx"),
}
Prepared = tuple[Array, dict[str, int]]  # the first input, and the value that fills each other one


def minilm(folder: Path, length: int) -> Prepared:
    """The rival is the hub's own 8-bit file, which Transformers.js loads by default."""
    for theirs, ours in {"model.onnx": "model.onnx", "model_quantized.onnx": "theirs.onnx"}.items():
        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{theirs}"), folder / ours)
    tokenizer = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    ids = tokenizer(TEXT * 8, max_length=length, truncation=True, return_tensors="np").input_ids
    return ids, {"attention_mask": 1, "token_type_ids": 0}


def of_pictures(folder: Path, name: str) -> Prepared:
    """The rival has integer products and float convolutions, since its integer convolutions are slower."""
    model = transformers.AutoModel.from_pretrained(name)
    patches = torch.randn((1, 3, 10, 10), generator=torch.Generator().manual_seed(0))
    x = torch.nn.functional.interpolate(patches, 224, mode="bicubic")
    torch.onnx.export(model, (x,), folder / "model.onnx", dynamo=False)
    quantize_dynamic(folder / "model.onnx", folder / "theirs.onnx", ["MatMul"], True, weight_type=QuantType.QInt8)
    return x.numpy(), {}


# Each one's folder, and what fills that.
MODELS: dict[str, tuple[str, Callable[[Path], Prepared]]] = {
    "MiniLM, 16 tokens": ("minilm", lambda folder: minilm(folder, 16)),
    "MiniLM, 128 tokens": ("minilm", lambda folder: minilm(folder, 128)),
    "DINOv2-small": ("dinov2", lambda folder: of_pictures(folder, "facebook/dinov2-small")),
    "ResNet-50": ("resnet50", lambda folder: of_pictures(folder, "microsoft/resnet-50")),
}


def convert_both(folder: Path) -> None:
    # PyTorch is in this process, so TensorFlow cannot be.
    command = [sys.executable, "-m", "tensorlap.converter", "convert", str(folder / "model.onnx"), "--model-only"]
    for name, flags in {"float32": [], "int8": ["--quantize", "int8"]}.items():
        if not (folder / name).exists():
            subprocess.run([*command, str(folder / name), *flags], check=True, capture_output=True)


def row_of(playwright: Playwright, folder: Path, x: Array, filled: dict[str, int]) -> list[str]:
    original = onnxruntime.InferenceSession(folder / "model.onnx")
    feed = {original.get_inputs()[0].name: x, **{name: np.full_like(x, value) for name, value in filled.items()}}
    expected = original.run(None, feed)[0].ravel()

    trials: dict[str, list[dict[str, Any]]] = {entrant: [] for entrant in ENTRANTS}
    with stage(folder) as address:
        for number in range(ROUNDS):
            for entrant, (runtime, file) in list(ENTRANTS.items())[:: -1 if number % 2 else 1]:
                request = {"runtime": runtime, "backend": "wasm", "urls": [f"/models/{file}"], "filled": filled}
                with chromium(playwright) as browser:
                    trials[entrant] += race(browser, address, x, **request, rounds=5, ms=1500)
        with chromium(playwright) as browser:
            ours, peak = rates(browser, address, x, "/models/int8/model.json", filled=filled, isInteger=True)

    def figures(entrant: str) -> list[float]:
        return [median(trial[name] for trial in trials[entrant]) for name in ("first", "steady")]

    def against(entrant: str) -> str:
        return " / ".join(f"{other / own:.1f}" for other, own in zip(figures(entrant), figures("int8"), strict=True))

    def error(entrant: str) -> str:
        return f"{np.linalg.norm(trials[entrant][0]['answer'] - expected) / np.linalg.norm(expected):.2g}"

    times = " / ".join(map(format_ms, figures("int8")))
    errors = f"{error('int8')}, {error('theirs')}"
    return [times, against("float32"), against("theirs"), errors, f"{ours:.0f} of {peak:.0f}"]


if __name__ == "__main__":
    print("| Model | Ours, int8 | Ours, float32 | Theirs, int8 | Error: ours, theirs | GOP/s, of the peak |")
    with tempfile.TemporaryDirectory() as scratch:
        for title, (folder_name, prepare) in MODELS.items():
            (kept := Path(*sys.argv[1:2] or [scratch], folder_name).absolute()).mkdir(parents=True, exist_ok=True)
            prepared = prepare(kept)
            convert_both(kept)
            with sync_playwright() as started:
                print("|", " | ".join([title, *row_of(started, kept, *prepared)]), "|", flush=True)
