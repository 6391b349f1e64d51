"""Whisper-tiny on our runtime and on ONNX Runtime Web, on one WASM thread. It needs the program espeak-ng.

npm run benchmark -- speech [FOLDER]        # a folder keeps the models for the next run
"""

import json
import shutil
import subprocess
import sys
import tempfile
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median
from typing import Any

import transformers
from huggingface_hub import hf_hub_download
from playwright.sync_api import sync_playwright

from benchmarks.stage import ship, stage, trial_of
from scripts.walk.stock import chromium
from tensorlap.common.terminal import format_ms
from tensorlap.converter.samples.sounds import read_sound

NAME, THEIRS, RATE, ROUNDS = "openai/whisper-tiny", "Xenova/whisper-tiny", 16_000, 3
SPOKEN = (
    "The weather is good today, and we will walk to the station. The train leaves at ten, so there is time for a cup "
    "of coffee. My sister will meet us in the city, and after lunch we are going to visit the museum by the river."
)
ENTRANTS = {
    "Ours, int8": {"site": "int8"},
    "Ours, float32": {"site": "float32"},
    "ONNX Runtime Web, int8": {"encoder": "_quantized", "decoder": "_quantized"},
    "ONNX Runtime Web, int8 decoder": {"encoder": "", "decoder": "_quantized"},
    "ONNX Runtime Web, float32": {"encoder": "", "decoder": ""},
}


def prepare(folder: Path) -> dict[str, Any]:
    """The rival has the files that Transformers.js loads. Its spectrogram is made here, and so is not timed."""
    for site, encoding in {"int8": "int8", "float32": None}.items():
        if not (folder / site).exists():
            ship(NAME, folder / site, encoding)
    for part in ("encoder_model", "decoder_model_merged"):
        for name in (f"{part}.onnx", f"{part}_quantized.onnx"):
            shutil.copyfile(hf_hub_download(THEIRS, f"onnx/{name}"), folder / name)
    subprocess.run(["espeak-ng", "-s", "140", "-w", folder / "speech.wav", SPOKEN], check=True)
    sound = read_sound(folder / "speech.wav", RATE)[0]
    extractor = transformers.AutoFeatureExtractor.from_pretrained(NAME)
    features = extractor(sound, sampling_rate=RATE, return_tensors="pt").input_features
    sound.tofile(folder / "sound.bin")
    features.numpy().tofile(folder / "features.bin")
    model = transformers.WhisperForConditionalGeneration.from_pretrained(NAME)
    [tokens] = model.generate(features, language="en", num_beams=1, return_dict_in_generate=True).sequences.tolist()
    config = json.loads(model.generation_config.to_json_string())
    start = tokens.index(config["no_timestamps_token_id"]) + 1
    return {"config": config, "prompt": tokens[:start], "tokens": tokens[start:-1], "seconds": len(sound) / RATE}


def race(folder: Path) -> None:
    given = prepare(folder)
    trials: dict[str, list[dict[str, Any]]] = {title: [] for title in ENTRANTS}
    with sync_playwright() as playwright, stage(folder) as address:
        for number in range(ROUNDS):
            for title, entrant in list(ENTRANTS.items())[:: -1 if number % 2 else 1]:
                with chromium(playwright) as browser:
                    trials[title].append(trial_of(browser, address, "speech.js", "trial", given | entrant))
    print(f"{given['seconds']:.0f} s of speech, {len(given['tokens'])} tokens")
    print("| Entrant | Load and transcribe | Transcribe | Real-time factor | Tokens as Python's |")
    for title, taken in trials.items():
        first, steady = (median(trial[figure] for trial in taken) for figure in ("first", "steady"))
        likeness = SequenceMatcher(None, taken[0]["tokens"], given["tokens"]).ratio()
        factor = steady / 1000 / given["seconds"]
        print(f"| {title} | {format_ms(first)} | {format_ms(steady)} | {factor:.2g} | {likeness:.0%} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (kept := Path(*sys.argv[1:2] or [scratch]).absolute()).mkdir(exist_ok=True)
        race(kept)
