"""Budgets such as `first=2s,steady=30ms,wasm.p90=40ms,size=5MB`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import format_bytes, format_ms, format_rate, format_score
from tensorlap.server.analysis.agreement import Agreement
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
    "first_token": lambda summary: summary.pace.first_token.value if summary.pace.first_token else None,
    "prompt_rate": lambda summary: summary.pace.prompt_rate,
    "answer_rate": lambda summary: summary.pace.answer_rate,
    "real_time": lambda summary: summary.pace.real_time_factor,
}
MODEL_FIGURES: dict[str, Callable[[Model], float]] = {
    "size": lambda model: model.download_bytes,
    "gzip": lambda model: model.gzip_bytes,
}
IN_BYTES = {"memory", "total", *MODEL_FIGURES}
SHARES, RATES = ("accuracy", "agreement"), ("prompt_rate", "answer_rate")  # these are limited from below
# For the figures that are plain numbers, what of.
PLAIN = {
    "error": "in the output's own units",
    "real_time": "as a share of the sound's length",
    **dict.fromkeys(RATES, "of tokens a second"),
}
FIGURES = (*RUN_FIGURES, *MODEL_FIGURES, "total", *SHARES, "error")
NO_SCORE = "not measured: give --sample with its truth"
EXAMPLE = "as in first=2s,steady=30ms,wasm.p90=40ms,size=5MB"
ITEM = re.compile(
    rf"(?:(?P<runtime>{'|'.join(RUNTIMES)})\.)?(?:(?P<backend>\w+)\.)?(?P<figure>\w+)"
    r"\s*=\s*(?P<number>\d+\.?\d*|\.\d+)\s*(?P<unit>%|[^\W\d]*)",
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

    def show(self, value: float) -> str:
        if self.figure in (*SHARES, "error"):
            return format_score("mean_error" if self.figure == "error" else "accuracy", value)
        if self.figure in PLAIN:
            return format_rate(value) if self.figure in RATES else f"{value:.3g}"
        return format_bytes(value) if self.figure in IN_BYTES else format_ms(value)

    def judge(self, subject: str, value: float | str) -> "Spending":
        """`value` may be why there is none."""
        if isinstance(value, str):
            return Spending(subject, value, self.show(self.limit), False)
        is_met = value >= self.limit - 1e-12 if self.figure in (*SHARES, *RATES) else value <= self.limit
        return Spending(subject, self.show(value), self.show(self.limit), is_met)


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


def check_budgets(
    budgets: Sequence[Budget], model: Model, results: Sequence[Result], agreements: Sequence[Agreement] = ()
) -> list[Spending]:
    spendings = []
    for budget in budgets:
        if budget.figure in MODEL_FIGURES:
            spendings.append(budget.judge(budget.figure, MODEL_FIGURES[budget.figure](model)))
            continue
        covered = [result for result in results if _covers(budget, result, budgets, results)]
        if not covered and not any(any(other.narrowness) and other.figure == budget.figure for other in budgets):
            spendings.append(budget.judge(budget.figure, "not measured on any backend"))
        for result in covered:
            value = _figure_of(budget.figure, model, result, agreements)
            spendings.append(budget.judge(f"{result.backend_name} {budget.figure}", value))
    return spendings


def _figure_of(figure: str, model: Model, result: Result, agreements: Sequence[Agreement]) -> float | str:
    """Or else why there is none."""
    if result.summary is None or result.measured is None or result.outcome.verdict != "ok":
        return result.outcome.verdict
    if figure == "total":
        runtime_bytes = result.measured.engine.runtime_bytes
        return "not measured" if runtime_bytes is None else model.gzip_bytes + runtime_bytes
    if figure == "agreement":
        return next((each.share for each in agreements if each.run == result.id), "not measured")
    if figure in ("accuracy", "error"):
        # A run that is ok gives the converted model's answers, so that model's score in Python holds for it.
        own, python = result.measured.score, model.manifest.score
        score, value = (own, own.value) if own else (python, python.converted if python else None)
        if score is None or value is None:
            return NO_SCORE
        is_asked = (score.metric == "accuracy") == (figure == "accuracy")
        return value if is_asked else f"not measured: limit its {'error' if figure == 'accuracy' else 'accuracy'}"
    if (value := RUN_FIGURES[figure](result.summary)) is not None:
        return value
    if figure in ("p90", "p99"):
        return f"withheld: {result.summary.samples} of {SAMPLES_NEEDED[int(figure[1:])]} samples; add --trials"
    return "not measured for this kind of model"


def _covers(budget: Budget, result: Result, budgets: Sequence[Budget], results: Sequence[Result]) -> bool:
    pair, outcome = result.recipe.pair, result.outcome
    fitting = [other for other in budgets if other.figure == budget.figure and other.fits(pair)]
    if budget not in fitting or any(other.narrowness > budget.narrowness for other in fitting):
        return False
    if budget.figure == "memory" and pair.backend not in GPU_BACKENDS:
        return False
    # What a budget names must run. What it only takes in may be missing.
    if isinstance(outcome, Unmeasured) and outcome.verdict == "unavailable":
        has_run = any(other.measured and other.recipe.runtime == pair.runtime for other in results)
        is_named = (
            budget.runtime if outcome.cause == "unsupported" else budget.backend or (budget.runtime and not has_run)
        )
        if not is_named:
            return False
    return not (budget.backend and result.recipe.chain)


def _parse(item: str, pairs: Sequence[Pair]) -> Budget:
    if (found := ITEM.fullmatch(item)) is None:
        raise UserError(f"The budget {item!r} is not FIGURE=LIMIT, {EXAMPLE}.")
    backend, figure = found["backend"] and found["backend"].lower(), found["figure"].lower()
    runtime = found["runtime"] and found["runtime"].lower()
    backends = list(dict.fromkeys(pair.backend for pair in pairs if runtime in (None, pair.runtime)))
    if figure not in FIGURES:
        raise UserError(f"The budget {item!r} names no figure. Choose from {', '.join(FIGURES)}.")
    if (backend or runtime) and figure in MODEL_FIGURES:
        named = "a backend" if backend else "a runtime"
        raise UserError(f"The budget {item!r} names {named}, but {figure} is the same on all. Leave it out.")
    if not backends:
        raise UserError(f"The budget {item!r} is for the runtime {runtime}, which is not run. Add it to --runtimes.")
    if backend and backend not in backends:
        raise UserError(f"The budget {item!r} is for {backend}, but the backends to run are {', '.join(backends)}.")
    if figure == "memory" and not set(GPU_BACKENDS).intersection([backend] if backend else backends):
        raise UserError(f"The budget {item!r} is for GPU memory, which only webgpu and webgl use.")
    if figure in SHARES:
        share = float(found["number"]) / (100 if found["unit"] else 1)
        if found["unit"] not in ("", "%") or share > 1:
            raise UserError(f"The budget {item!r} needs a share, as in {figure}=0.98 or {figure}=98%.")
        return Budget(backend, figure, share, runtime)
    if figure in PLAIN:
        if found["unit"]:
            raise UserError(f"The budget {item!r} needs a plain number, {PLAIN[figure]}.")
        return Budget(backend, figure, float(found["number"]), runtime)
    units = SIZE_UNITS if figure in IN_BYTES else TIME_UNITS
    factor = {unit.lower(): factor for unit, factor in units.items()}.get(found["unit"].lower())
    if factor is None:
        examples = "kB or MB" if figure in IN_BYTES else "ms or s"
        raise UserError(f"The budget {item!r} needs a unit such as {examples}.")
    return Budget(backend, figure, float(found["number"]) * factor, runtime)
