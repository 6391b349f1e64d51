"""Budgets such as `first=2s,steady=30ms,wasm.p90=40ms,size=5MB`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import format_bytes, format_ms
from tensorlap.server.analysis.results import Result
from tensorlap.server.analysis.statistics import SAMPLES_NEEDED
from tensorlap.server.analysis.summary import Summary
from tensorlap.server.records.backends import GPU_BACKENDS
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Unmeasured
from tensorlap.server.records.runtimes import RUNTIMES, Pair

TIME_UNITS = {"us": 0.001, "µs": 0.001, "μs": 0.001, "ms": 1.0, "s": 1000.0}
SIZE_UNITS = {"B": 1.0, "kB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30}
RUN_FIGURES: dict[str, Callable[[Summary], float | None]] = {
    "first": lambda summary: summary.first.value,
    "steady": lambda summary: summary.steady.value,
    "p90": lambda summary: summary.p90,
    "p99": lambda summary: summary.p99,
    "memory": lambda summary: summary.gpu_bytes,
}
MODEL_FIGURES: dict[str, Callable[[Model], float]] = {
    "size": lambda model: model.download_bytes,
    "gzip": lambda model: model.gzip_bytes,
}
IN_BYTES = {"memory", *MODEL_FIGURES}
EXAMPLE = "as in first=2s,steady=30ms,wasm.p90=40ms,size=5MB"
ITEM = re.compile(
    rf"(?:(?P<runtime>{'|'.join(RUNTIMES)})\.)?(?:(?P<backend>\w+)\.)?(?P<figure>\w+)"
    r"\s*=\s*(?P<number>\d+\.?\d*|\.\d+)\s*(?P<unit>[^\W\d]*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Budget:
    backend: str | None
    figure: str
    limit: float
    runtime: str | None = None

    @property
    def narrowness(self) -> tuple[bool, bool]:
        """Of the budgets for one figure that fit a run, the narrowest holds."""
        return self.runtime is not None, self.backend is not None

    def fits(self, pair: Pair) -> bool:
        return self.runtime in (None, pair.runtime) and self.backend in (None, pair.backend)


@dataclass(frozen=True)
class Spending:
    subject: str
    measured: str
    limit: str
    met: bool


def parse_budgets(text: str, pairs: Sequence[Pair]) -> list[Budget]:
    if decimal_comma := re.search(r"\d,\d\w*", text):
        raise UserError(f"The budget has {decimal_comma[0]!r}. Write decimals with a point, {EXAMPLE}.")
    budgets = [_parse(item.strip(), pairs) for item in re.split(r"[,;\n]", text) if item.strip()]
    if not budgets:
        raise UserError(f"The budget is empty. Give limits, {EXAMPLE}.")
    if len({(budget.runtime, budget.backend, budget.figure) for budget in budgets}) < len(budgets):
        raise UserError("The budget limits one figure twice. Keep one of the two.")
    return budgets


def check_budgets(budgets: Sequence[Budget], model: Model, results: Sequence[Result]) -> list[Spending]:
    spendings = []
    for budget in budgets:
        show = format_bytes if budget.figure in IN_BYTES else format_ms
        if budget.figure in MODEL_FIGURES:
            size = MODEL_FIGURES[budget.figure](model)
            spendings.append(Spending(budget.figure, show(size), show(budget.limit), size <= budget.limit))
            continue
        covered = [result for result in results if _covers(budget, result, budgets)]
        if not covered and not any(any(other.narrowness) and other.figure == budget.figure for other in budgets):
            spendings.append(Spending(budget.figure, "not measured on any backend", show(budget.limit), False))
        for result in covered:
            subject = f"{result.backend_name} {budget.figure}"
            if result.summary is None or result.outcome.verdict != "ok":
                spendings.append(Spending(subject, result.outcome.verdict, show(budget.limit), False))
            elif (value := RUN_FIGURES[budget.figure](result.summary)) is None:
                needed = SAMPLES_NEEDED[int(budget.figure[1:])]
                why = f"withheld: {result.summary.samples} of {needed} samples; add --trials"
                spendings.append(Spending(subject, why, show(budget.limit), False))
            else:
                spendings.append(Spending(subject, show(value), show(budget.limit), value <= budget.limit))
    return spendings


def _covers(budget: Budget, result: Result, budgets: Sequence[Budget]) -> bool:
    pair, outcome = result.recipe.pair, result.outcome
    fitting = [other for other in budgets if other.figure == budget.figure and other.fits(pair)]
    if budget not in fitting or any(other.narrowness > budget.narrowness for other in fitting):
        return False
    if budget.figure == "memory" and pair.backend not in GPU_BACKENDS:
        return False
    # What a budget names must run. What it only takes in may be missing.
    if isinstance(outcome, Unmeasured) and outcome.verdict == "unavailable":
        is_only_backend = budget.runtime is not None and len(RUNTIMES[pair.runtime].backends) == 1
        is_named = budget.runtime if outcome.cause == "unsupported" else budget.backend or is_only_backend
        if not is_named:
            return False
    return not (budget.backend and result.recipe.chain)


def _parse(item: str, pairs: Sequence[Pair]) -> Budget:
    if (found := ITEM.fullmatch(item)) is None:
        raise UserError(f"The budget {item!r} is not FIGURE=LIMIT, {EXAMPLE}.")
    backend, figure = found["backend"] and found["backend"].lower(), found["figure"].lower()
    runtime = found["runtime"] and found["runtime"].lower()
    backends = list(dict.fromkeys(pair.backend for pair in pairs if runtime in (None, pair.runtime)))
    if figure not in RUN_FIGURES and figure not in MODEL_FIGURES:
        raise UserError(
            f"The budget {item!r} names no figure. Choose from {', '.join([*RUN_FIGURES, *MODEL_FIGURES])}."
        )
    if (backend or runtime) and figure in MODEL_FIGURES:
        named = "a backend" if backend else "a runtime"
        raise UserError(f"The budget {item!r} names {named}, but {figure} is the same on all. Leave it out.")
    if not backends:
        raise UserError(f"The budget {item!r} is for the runtime {runtime}, which is not run. Add it to --runtimes.")
    if backend and backend not in backends:
        raise UserError(f"The budget {item!r} is for {backend}, but the backends to run are {', '.join(backends)}.")
    if figure == "memory" and not set(GPU_BACKENDS).intersection([backend] if backend else backends):
        raise UserError(f"The budget {item!r} is for GPU memory, which only webgpu and webgl use.")
    units = SIZE_UNITS if figure in IN_BYTES else TIME_UNITS
    factor = {unit.lower(): factor for unit, factor in units.items()}.get(found["unit"].lower())
    if factor is None:
        examples = "kB or MB" if figure in IN_BYTES else "ms or s"
        raise UserError(f"The budget {item!r} needs a unit such as {examples}.")
    return Budget(backend, figure, float(found["number"]) * factor, runtime)
