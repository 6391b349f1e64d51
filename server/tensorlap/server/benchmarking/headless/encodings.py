"""Measure a model's encodings side by side, for `tune`."""

from collections.abc import Sequence

from tensorlap.common.errors import UserError
from tensorlap.common.progress import Announce
from tensorlap.server.analysis.encodings import Trade, encoding_of, trade_between
from tensorlap.server.analysis.results import Result
from tensorlap.server.benchmarking.choices import parse_list
from tensorlap.server.benchmarking.headless.browsers import Browser
from tensorlap.server.benchmarking.headless.driver import benchmarks
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.models import Model
from tensorlap.server.records.runtimes import Runtime, pairs_of
from tensorlap.server.storage.store import RunFilter, Store

ENCODINGS = ("float32", "float16", "int8", "int4")  # the others are for TF.js, which expands them as they arrive
TRIALS = 3


def parse_encodings(
    text: str | None, runtimes: Sequence[Runtime] | None, backends: Sequence[Backend]
) -> tuple[str, ...]:
    if text is None:
        return ()
    if (runtimes and "tensorlap" not in runtimes) or not pairs_of(["tensorlap"], backends):
        raise UserError("--encodings are compared on the runtime tensorlap. Allow that, on wasm or webgpu.")
    return ENCODINGS if text.strip().lower() == "all" else parse_list("--encodings", text, ENCODINGS)


def choose_encoding(
    store: Store,
    models: Sequence[Model],
    browser: Browser,
    backends: Sequence[Backend],
    timeout_seconds: int,
    announce: Announce,
) -> tuple[Trade, list[Result]]:
    """A model that gains nothing from an encoding stays as it was, and is then measured once."""
    firsts: dict[str, Model] = {}
    for model in models:
        firsts.setdefault(encoding_of(model), model)
    distinct = list(firsts.values())
    settings = {
        "model": [model.id for model in distinct],
        "recipe": list(map(str, pairs_of(["tensorlap"], backends))),
        "trials": TRIALS,
        "timeout": timeout_seconds,
    }
    with benchmarks(store, browser, timeout_seconds, announce) as run:
        results = list(store.results(RunFilter(benchmark=run(settings))))
    return trade_between(distinct, results), results
