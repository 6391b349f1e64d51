"""What an LSTM of a free length pays on our runtime for a new length, and how long a very long one takes to start.

python -m benchmarks.loops [BACKEND ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.models import lstm
from benchmarks.stage import lengths, stage
from scripts.walk.stock import chromium
from tensorlap.common.terminal import format_ms
from tensorlap.converter import convert

USUAL, LONGEST, FEATURES, UNITS = 64, 4000, 40, 128


def main(backends: list[str]) -> None:
    print(f"| Backend | Known length | New length | Their ratio | Load and run {LONGEST:,} steps |")
    with tempfile.TemporaryDirectory() as scratch:
        convert(lstm(None, FEATURES, UNITS), Path(scratch, "lstm"))
        x = np.zeros((1, USUAL, FEATURES), "float32")
        with stage(Path(scratch)) as address, sync_playwright() as playwright, chromium(playwright) as browser:
            for backend in backends:
                ms = lengths(browser, address, x, url="/models/lstm/model.json", backend=backend, longest=LONGEST)
                known, fresh, start = (format_ms(ms[key]) for key in ("known", "fresh", "start"))
                print(f"| {backend} | {known} | {fresh} | {ms['fresh'] / ms['known']:.2f} | {start} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["wasm", "webgpu"])
