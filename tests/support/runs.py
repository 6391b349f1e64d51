"""Runs with chosen samples."""

import uuid
from datetime import UTC, datetime

from tensorlap.server.analysis.results import analyse
from tensorlap.server.records.runs import Run

BUNDLE = "0" * 20
DEVICE = {
    "browser": "Chromium",
    "browser_version": "140.0.1",
    "os": "Linux",
    "cores": 8,
    "gpu": "Iris",
    "software": False,
}
ENGINE = {"tfjs": "4.22.0", "software": False, "precision": 32, "clock_ms": 0.005, "flags": {}}


def trial(steady=10.0, first=100.0, error=1e-6, **changes):
    return {
        "visit": "first",
        "http_cache": "cold",
        "shader_cache": "cold",
        "backend_ms": first * 0.2,
        "download_ms": first * 0.1,
        "load_ms": first * 0.1,
        "first_ms": first * 0.6,
        "warmup_ms": [12.0, 11.0],
        "settled": True,
        "steady_ms": steady if isinstance(steady, list) else [steady] * 20,
        "checks": [{"when": when, "output": "y", "error": error, "tolerance": 1e-3} for when in ("first", "last")],
        **changes,
    }


def trials(steady=10.0, first=100.0):
    return [trial(steady * luck, first * luck) for luck in (0.99, 1.0, 1.01, 0.995, 1.005)]


def run(bundle=BUNDLE, backend="wasm", taken=None, verdict="ok", engine=None, extras=None, **changes):
    outcome = {"verdict": verdict, "engine": ENGINE | (engine or {}), "trials": taken or trials(), **(extras or {})}
    if verdict in ("failed", "unavailable"):
        outcome = {"verdict": verdict, "cause": "missing" if verdict == "unavailable" else "lost", "reason": "Gone"}
    if verdict == "wrong":
        outcome["trials"] = [trial(0.1, 1.0, error=0.5)]
    return {
        "format": 1,
        "id": str(uuid.uuid4()),
        "benchmark": str(uuid.uuid4()),
        "bundle": bundle,
        "recipe": {"backend": backend},
        "started_at": "2026-01-02T03:04:05Z",
        "preset": "quick",
        "page_version": "0.1.0",
        "device": DEVICE,
        "outcome": outcome,
        **changes,
    }


def result(model_name="m", **options):
    return analyse(Run.model_validate(run(**options)), model_name, datetime.now(UTC))


def stored(store, model, **options):
    document = Run.model_validate(run(model.id, **options))
    store.add_run(document)
    return store.result(document.id)
