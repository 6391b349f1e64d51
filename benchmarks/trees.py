"""500 trees of depth 8 on our runtime and on ONNX Runtime Web, on one WASM thread. It needs the extra `classical`.

npm run benchmark -- trees
"""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import onnx
import skl2onnx
from playwright.sync_api import sync_playwright
from sklearn.ensemble import GradientBoostingRegressor

from benchmarks.stage import race, stage
from scripts.walk.stock import chromium
from tensorlap.common.terminal import format_ms
from tensorlap.converter import convert

ENTRANTS = {"tensorlap": "ours/model.json", "onnx": "model.onnx"}
ROUNDS = 3


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 30)).astype(np.float32)
    model = GradientBoostingRegressor(n_estimators=500, max_depth=8, max_features=3, subsample=0.6, random_state=0)
    model.fit(x, np.sin(x @ rng.normal(size=30) / 3) + rng.normal(0, 0.3, len(x)))
    onnx.save(skl2onnx.to_onnx(model, x[:1]), folder / "model.onnx")
    convert(folder / "model.onnx", folder / "ours", model_only=True)
    print("| Rows | Our runtime | ONNX Runtime Web |")
    with sync_playwright() as playwright, stage(folder) as address:
        for rows in (x[:1], x[:1000]):
            times: dict[str, list[float]] = {runtime: [] for runtime in ENTRANTS}
            for number in range(ROUNDS):
                for runtime, file in list(ENTRANTS.items())[:: -1 if number % 2 else 1]:
                    request = {"runtime": runtime, "backend": "wasm", "urls": [f"/models/{file}"]}
                    with chromium(playwright) as browser:
                        [trial] = race(browser, address, rows, **request, rounds=5, ms=700)
                    np.testing.assert_allclose(trial["answer"], model.predict(rows), atol=1e-4)
                    times[runtime].append(trial["steady"])
            print(f"| {len(rows):,} |", " | ".join(format_ms(median(each)) for each in times.values()), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
