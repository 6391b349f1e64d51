"""Run a search in headless browsers. web/src/pages/tune/tuner.ts does the same for a visitor."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from tensorlap.bundle.reading import read_bundle
from tensorlap.server.analysis.results import Result
from tensorlap.server.benchmarking.headless.browsers import Browser
from tensorlap.server.benchmarking.headless.driver import benchmarks
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.models import Model
from tensorlap.server.records.runtimes import RUNTIMES, Runtime
from tensorlap.server.records.tunings import Goal, Tuning
from tensorlap.server.storage.store import RunFilter, Store
from tensorlap.server.tuning.outcome import Outcome, conclude
from tensorlap.server.tuning.search import Attempt, progress


def run_tuning(
    store: Store,
    model: Model,
    browser: Browser,
    goal: Goal,
    runtimes: Sequence[Runtime] | None,
    backends: Sequence[Backend],
    budget_seconds: float,
    timeout_seconds: int,
    announce: Callable[[str], None],
) -> tuple[list[Attempt], Outcome]:
    """With no `runtimes`, each backend has the one that a package uses. Only the confirming runs are stored."""
    started, title = time.monotonic(), "Starting"
    tried: list[Result] = []
    confirmation: list[Result] = []
    with store.scratch() as folder, closing(Store(folder)) as scratch:
        scratch.add_bundle(read_bundle(store.bundle_folder(model.id)))
        with benchmarks(scratch, browser, timeout_seconds, lambda step: announce(f"{title}. {step}")) as run:
            while True:
                tuning = Tuning(
                    bundle=model.id,
                    goal=goal,
                    backends=list(backends),
                    runtimes=list(runtimes or RUNTIMES),
                    as_shipped=runtimes is None,
                    budget_seconds=budget_seconds,
                    spent_seconds=time.monotonic() - started,
                    tried=[*tried],
                    confirmation=[*confirmation],
                )
                found = progress(model, not store.needs_async(model), tuning)
                if (step := found.step) is None:
                    break
                title, recipes = step.title, list(map(str, step.recipes))
                benchmark = run(
                    {"model": model.id, "recipe": recipes, "trials": step.trials, "timeout": timeout_seconds}
                )
                (confirmation if step.confirms else tried).extend(scratch.results(RunFilter(benchmark=benchmark)))
    store.add_all([], confirmation)
    return found.attempts, conclude(model, tuning, found)
