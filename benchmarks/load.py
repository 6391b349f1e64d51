"""A server under load, on loopback: python benchmarks/load.py [--runs 100000] [--devices 300] [--database URL]

It stores runs through the API, and times the views with a tenth of the runs and with all of them.
"""

import argparse
import http.client
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from tensorlap.bundle.reading import read_bundle
from tensorlap.server.storage.store import Store

BUNDLE = Path(__file__).parents[1] / "tests/fixtures/format-1/bundle"
CLIENTS, LOOKS, MODELS, VERSIONS = 16, 100, 2, 3
TRIALS, SAMPLES, WARMUPS = 5, 30, 15
VIEWS = {
    "matrix and history": "/api/page/overview?model=model-0",
    "list": "/api/runs",
    "list, filtered": "/api/runs?model=model-0&backend=webgl&verdict=failed",
    "list, with no match": "/api/runs?model=model-0&backend=cpu&verdict=ok",
    "list of wrong runs, with none": "/api/runs?model=model-0&verdict=wrong",
    "list of one version, with no match": f"/api/runs?bundle={0:020x}&verdict=wrong",
}


def add_models(store: Store) -> list[str]:
    first = store.add_bundle(read_bundle(BUNDLE))
    models = [
        first.model_copy(
            update={
                "id": f"{number:020x}",
                "manifest": first.manifest.model_copy(update={"name": f"model-{number % MODELS}"}),
            }
        )
        for number in range(MODELS * VERSIONS)
    ]
    store.add_all(models, [])
    return [model.id for model in models]


def outcome(rng: random.Random) -> str:
    def trial() -> dict[str, Any]:
        times = [round(rng.lognormvariate(2, 0.1), 3) for _ in range(WARMUPS + SAMPLES)]
        return {
            "visit": "first",
            **dict.fromkeys(("http_cache", "shader_cache"), "cold"),
            **{f"{phase}_ms": rng.uniform(50, 60) for phase in ("backend", "download", "load", "first")},
            "warmup_ms": times[:WARMUPS],
            "settled": True,
            "steady_ms": times[WARMUPS:],
            "checks": [{"when": when, "output": "y", "error": 1e-6, "tolerance": 1e-3} for when in ("first", "last")],
        }

    if rng.random() < 0.02:
        return json.dumps({"verdict": "failed", "cause": "lost", "reason": "The WebGL context was lost"})
    flags = {f"WEBGL_FLAG_{number}": True for number in range(30)}
    engine = {"tfjs": "4.22.0", "software": False, "precision": 32, "clock_ms": 0.005, "flags": flags}
    return json.dumps({"verdict": "ok", "engine": engine, "trials": [trial() for _ in range(TRIALS)]})


def post(port: int, bundles: list[str], devices: int, count: int, seed: int) -> None:
    rng = random.Random(seed)
    outcomes = [outcome(rng) for _ in range(50)]  # made beforehand, to leave the cores to the server
    for _ in range(count):
        run = {
            "format": 1,
            "id": str(uuid.uuid4()),
            "benchmark": str(uuid.uuid4()),
            "bundle": rng.choice(bundles),
            "recipe": {"backend": rng.choice(["webgpu", "webgl", "wasm"])},
            "started_at": datetime.now(UTC).isoformat(),
            "preset": "quick",
            "page_version": "0.1.0",
            "device": {
                "browser": "Chrome",
                "browser_version": "140",
                "os": "Android",
                "model": f"Phone {rng.randrange(devices)}",
                "software": False,
            },
        }
        ask(port, "/api/runs", f'{json.dumps(run)[:-1]}, "outcome": {rng.choice(outcomes)}}}')


def ask(port: int, path: str, body: str | None = None) -> int:
    """Returns the answer's size."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
        connection.request(
            "POST" if body else "GET", path, body and body.encode(), {"Content-Type": "application/json"}
        )
        answer = connection.getresponse()
        assert answer.status < 300, answer.read()
        return sum(map(len, iter(partial(answer.read, 2**20), b"")))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@contextmanager
def server(*options: str) -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "tensorlap.server", "serve", str(BUNDLE), "--no-open", "--port", "0", *options]
    with subprocess.Popen([*command, "--rate-limit", "1000000"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.findall(r":(\d+)/", next(iter(process.stdout or ())))[0]), psutil.Process(process.pid)
        finally:
            process.terminate()


def megabytes(process: psutil.Process) -> float:
    return float(process.memory_info().rss / 1e6)


def export_growth(port: int, process: psutil.Process, file_format: str) -> str:
    before = peak = megabytes(process)
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        size = pool.submit(ask, port, f"/api/export?format={file_format}")
        size.add_done_callback(lambda _: done.set())
        while not done.wait(0.05):
            peak = max(peak, megabytes(process))
    return f"{file_format} of {size.result() / 1e6:,.0f} MB adds {peak - before:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--devices", type=int, default=300)
    parser.add_argument("--database", help="An empty PostgreSQL database.")
    parser.add_argument("--exports", default="json", help="From json,csv,md.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store(Path(folder), given.database)) as store:
            bundles = add_models(store)
        options = ["--data", folder, *(["--database", given.database] if given.database else [])]
        stored, earlier = 0, dict[str, float]()
        for total in (given.runs // 10, given.runs):
            with server(*options) as (port, process), ThreadPoolExecutor(CLIENTS) as pool:
                client = partial(post, port, bundles, given.devices, (total - stored) // CLIENTS)
                took = seconds(partial(list, pool.map(client, range(stored, stored + CLIENTS))))
                print(f"\nUp to {total:,} runs: {(total - stored) / took:.0f} stored a second, from {CLIENTS} clients")
                stored = total
            with server(*options) as (port, process):
                print(f"  Idle after a start: {megabytes(process):.0f} MB")
                for view, path in VIEWS.items():
                    first, *times = (1000 * seconds(partial(ask, port, path)) for _ in range(1 + LOOKS))
                    p95 = statistics.quantiles(times, n=20)[-1]
                    ratio = f", {p95 / earlier[view]:.2f} times that with a tenth" if view in earlier else ""
                    print(f"  {view}: p95 {p95:.1f} ms{ratio}; the first {first:.0f} ms", flush=True)
                    earlier[view] = p95
                print(f"  Idle after those: {megabytes(process):.0f} MB")
                print(f"  Export: {'; '.join(export_growth(port, process, each) for each in given.exports.split(','))}")


if __name__ == "__main__":
    main()
