"""The verdict on one model's runs, in words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from tensorlap.common.terminal import format_factor, format_ms, format_share
from tensorlap.server.analysis.metrics import Metric, first_cache, trial_values
from tensorlap.server.analysis.statistics import CLEAR_LEAD, estimate, ratio
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import AnswerSource, Run, Verdict

Title = Callable[[Run], str]

BY_BACKEND: Title = attrgetter("backend_title")
WHOSE: dict[AnswerSource, str] = {
    "python": "Python's",
    "quantised": "the quantised model's",
    "cpu": "the cpu backend's",
    "javascript": "plain JavaScript's",
}
FATES: dict[Verdict, tuple[str, str]] = {
    "wrong": ("gives wrong answers", "give wrong answers"),
    "failed": ("failed", "failed"),
    "disturbed": ("was disturbed", "were disturbed"),
    "unavailable": ("is not available", "are not available"),
}


def headline(model: Model | None, runs: Sequence[Run]) -> str:
    """There is no model for the runs of an experiment."""
    ranked = [run for run in runs if run.outcome.verdict == "ok"]
    return " ".join(filter(None, [_speed(ranked), *_correctness(model, runs, ranked)]))


def leaders(groups: Sequence[tuple[Model, Sequence[Run]]]) -> list[str]:
    """For each backend of each runtime, which of several models runs fastest."""
    names = {model.id: model.name for model, _ in groups}
    if len(set(names.values())) < len(names):
        names = {model.id: f"{model.name} [{model.making}]" for model, _ in groups}
    if len(set(names.values())) < len(names):
        names = {model.id: f"{model.name} ({model.id[:8]})" for model, _ in groups}
    sentences = []
    ranked = [run for _, runs in groups for run in runs if run.outcome.verdict == "ok"]
    for pair in sorted({run.recipe.pair for run in ranked}, key=attrgetter("place")):
        runs = [run for run in ranked if run.recipe.pair == pair]
        if runs[1:]:
            steady = _rank(runs, "steady", lambda run: names[run.bundle])
            best = steady.best
            sentences.append(f"{best.backend_title}: {names[best.bundle]} is fastest ({steady.time}{steady.margin}).")
    return sentences


@dataclass(frozen=True)
class _Ranking:
    best: Run
    time: str
    margin: str  # over the next best, or else who cannot be told from the best


def _speed(runs: Sequence[Run]) -> str | None:
    if not runs:
        return None
    # A warm start is never ranked against a cold one.
    cold = [run for run in runs if run.measured and first_cache(run.measured) != "warm"]
    start, steady = _rank(cold or runs, "first"), _rank(runs, "steady")
    starter, time = start.best.backend_title, start.time + ("" if cold else " with warm caches")
    if len(runs) == 1:
        return f"{starter} gives its first result in {time}, then takes {steady.time} an inference."
    fastest = f"{steady.best.backend_title} is fastest to run ({steady.time}{steady.margin})."
    if cold and len(cold) < len(runs):
        return f"{fastest} Some started with warm caches and some without, so the first results are not ranked."
    runner = " and" if steady.best is start.best else f"; {steady.best.backend_title} is fastest"
    return f"{starter} is fastest to start ({time}{start.margin}){runner} to run ({steady.time}{steady.margin})."


def _rank(runs: Sequence[Run], metric: Metric, title: Title = BY_BACKEND) -> _Ranking:
    timed = [(run, trial_values(run.measured, metric)) for run in runs if run.measured]
    (best, best_values), *rest = sorted(timed, key=lambda pair: estimate(pair[1]).value)
    gaps = [(run, ratio(best_values, values)) for run, values in rest]
    margin = ""
    if tied := [run for run, gap in gaps if (gap.value < CLEAR_LEAD if gap.low is None else gap.low <= 1)]:
        margin = f", not clearly ahead of {_list(tied, title)}"
    elif gaps and metric == "steady":
        margin = f", {format_factor(gaps[0][1].value)} as fast as {title(gaps[0][0])}"
    return _Ranking(best, format_ms(estimate(best_values).value), margin)


def _correctness(model: Model | None, runs: Sequence[Run], ranked: Sequence[Run]) -> list[str]:
    sentences = []
    against: AnswerSource = model.manifest.reference.against if model else "javascript"
    answers = f"{WHOSE[against]} answers"
    is_mixed = len({run.recipe.runtime for run in runs}) > 1
    kind = "runs" if is_mixed or any(run.recipe.chain or run.lab for run in runs) else "backends"
    checks = [check for run in ranked if run.measured for check in run.measured.checks]
    if any(check.left_out for check in checks):
        answers += ", apart from near ties"
    if any((model and model.manifest.reference.proves_nothing) or check.proves_nothing for check in checks):
        whose = WHOSE["cpu" if against == "cpu" else "python"]
        sentences.append(f"The answers are unproven, because {whose} own outputs are constant or not finite.")
    elif len(ranked) == len(runs) > 1:
        sentences.append(f"{'Both' if len(runs) == 2 else f'All {len(runs)}'} {kind} give {answers}.")
    elif ranked:
        sentences.append(f"{'It gives' if len(ranked) == 1 else f'{_list(ranked)} give'} {answers}.")
    if known := [check.loss for check in checks if check.loss is not None]:
        sentences.append(f"Those are up to {format_share(max(known))} of the largest output from the original's.")
    elif ranked and against == "cpu":
        sentences.append("There is no reference from Python.")
    for verdict, (one, several) in FATES.items():
        if alike := [run for run in runs if run.outcome.verdict == verdict]:
            sentences.append(f"{_list(alike)} {one if len(alike) == 1 else several}.")
    return sentences


def _list(runs: Sequence[Run], title: Title = BY_BACKEND) -> str:
    *most, last = map(title, runs)
    return f"{', '.join(most)} and {last}" if most else last
