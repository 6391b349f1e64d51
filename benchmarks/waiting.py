"""How long a user waits, in seconds and as a multiple of importing TensorFlow on the same machine.

python benchmarks/waiting.py
"""

import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
TENSORLAP = [sys.executable, "-m", "tensorlap.server"]
ROUNDS = 3


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


@contextmanager
def npm_start(data: str) -> Iterator[str]:
    if sys.platform == "win32":
        sys.exit("This benchmark needs Linux or macOS.")
    command = [shutil.which("npm") or "npm", "start", "--", "--no-open", "--port", "0", "--data", data]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            yield next(found[0] for line in process.stdout or () if (found := re.search(r"http://\S+", line)))
        finally:
            os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C would: npm passes no signal on through its shell
            process.communicate()


def models(address: str) -> Any:
    with urllib.request.urlopen(f"{address}api/models") as response:
        return json.load(response)["models"]


def one_round(data: str) -> dict[str, float]:
    times = {"import tensorflow": seconds([sys.executable, "-c", "import tensorflow"])}
    times["tensorlap --help"] = seconds([*TENSORLAP, "--help"])
    with npm_start(data) as address:
        start = time.perf_counter()
        while not (trained := models(address)):
            time.sleep(0.2)
        times["training the recogniser"] = time.perf_counter() - start
    start = time.perf_counter()
    with npm_start(data) as address:
        models(address)
        times["a second npm start"] = time.perf_counter() - start
    bundle = Path(data, "bundles", trained[0]["id"])
    times["quick preset, all backends"] = seconds(
        [*TENSORLAP, "bench", str(bundle), "--runtimes", "tfjs", "--data", data]
    )
    return times


def main() -> None:
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as data:
            rounds.append(one_round(data))
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    for name, median in medians.items():
        print(f"{name:30}{median:7.2f} s{median / medians['import tensorflow']:8.2f}×")


if __name__ == "__main__":
    main()
