"""Our runtime and our conversion against TF.js's own, LiteRT.js and ONNX Runtime Web. Prints a Markdown table.

    npm run benchmark -- [MODEL ...] [--backends webgpu,wasm,webgl] [--rounds 3]

Every trial has a new browser and cold shaders, the entrants take turns, and each answer is checked against Python's.
"""

import argparse
import math
import os
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from playwright.sync_api import Error, Playwright, sync_playwright

from benchmarks.exporting import export_all
from benchmarks.models import BUILDERS, FULL_SIZE, build, example
from benchmarks.stage import race, rates, stage
from scripts.walk.stock import chromium
from tensorlap.common.terminal import format_ms
from tensorlap.converter.arrays import Array
from tensorlap.converter.differences import TOLERANCE, largest, relative_error

TWO_THREADS = "tensorlap, two threads"
# Each one's runtime in runtimes.js, its file, and its backends.
ENTRANTS = {
    "tensorlap": ("tensorlap", "tensorlap/model.json", ("webgpu", "wasm", "webgl")),
    TWO_THREADS: ("tensorlap", "tensorlap/model.json", ("wasm",)),
    "TF.js, our conversion": ("tfjs", "tensorlap/model.json", ("webgpu", "wasm", "webgl")),
    "TF.js, the official one": ("tfjs", "tensorflowjs/model.json", ("webgpu", "wasm", "webgl")),
    "LiteRT.js": ("litert", "model.tflite", ("webgpu", "wasm")),
    "ONNX Runtime Web": ("onnx", "model.onnx", ("webgpu", "wasm")),
}
TrialOrReason = dict[str, Any] | str  # or why there is none


def trial(playwright: Playwright, folder: Path, entrant: str, backend: str, x: Array, expected: Array) -> TrialOrReason:
    runtime, file, backends = ENTRANTS[entrant]
    if backend not in backends:
        return "–"
    if not (folder / file).exists():
        return "refused"
    with stage(folder) as address, chromium(playwright) as browser:
        try:
            threads, urls = 2 if entrant == TWO_THREADS else 1, [f"/models/{file}"]
            [found] = race(
                browser, address, x, runtime=runtime, backend=backend, threads=threads, urls=urls, rounds=3, ms=1500
            )
        except Error as error:
            print(f"Note: {entrant} on {backend}: {error.message.splitlines()[0][:160]}")
            return "fails"
    return (
        found
        if relative_error(np.array(found["answer"]), expected.ravel(), largest(expected)) <= TOLERANCE
        else "wrong"
    )


def cell(trials: list[TrialOrReason], ours: list[TrialOrReason]) -> str:
    def figure(taken: list[TrialOrReason], name: str) -> float:
        return float(median(each[name] for each in taken if isinstance(each, dict)))

    if faults := [each for each in trials if isinstance(each, str)]:
        return faults[0]
    if trials is ours or any(isinstance(each, str) for each in ours):
        return " / ".join(format_ms(figure(trials, name)) for name in ("first", "steady"))
    return " / ".join(f"{figure(trials, name) / figure(ours, name):.2f}" for name in ("first", "steady"))


def arithmetic(playwright: Playwright, folder: Path, x: Array) -> str:
    with stage(folder) as address, chromium(playwright) as browser:
        ours, peak = rates(browser, address, x, "/models/tensorlap/model.json")
    return "not counted" if math.isnan(ours) else f"{ours:.0f} of {peak:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(FULL_SIZE), help=", ".join(BUILDERS))
    parser.add_argument("--backends", default="webgpu,wasm,webgl")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    rows = [["Model", "Backend", *ENTRANTS, "Our GFLOP/s, of the peak"], ["---"] * (3 + len(ENTRANTS))]
    for name in options.models:
        model = build(name)
        x = example(model)
        with tempfile.TemporaryDirectory() as scratch:
            export_all(model, x, Path(scratch))
            with sync_playwright() as playwright:
                for backend in options.backends.split(","):
                    trials: dict[str, list[TrialOrReason]] = {entrant: [] for entrant in ENTRANTS}
                    for number in range(options.rounds):
                        for entrant, taken in list(trials.items())[:: -1 if number % 2 else 1]:
                            if all(isinstance(each, dict) for each in taken):
                                taken.append(trial(playwright, Path(scratch), entrant, backend, x, model(x).numpy()))
                    ours = next(trials[entrant] for entrant, (*_, backends) in ENTRANTS.items() if backend in backends)
                    rate = arithmetic(playwright, Path(scratch), x) if backend == "wasm" else "–"
                    rows.append([name, backend, *(cell(taken, ours) for taken in trials.values()), rate])
                    print(*rows[-1], sep="; ", flush=True)
    print("\nFirst result / steady time. Later cells are multiples of a row's first: above 1, ours is faster.\n")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
