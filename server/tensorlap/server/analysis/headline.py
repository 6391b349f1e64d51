"""The verdict on one model's runs, in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from tensorlap.converter.terminal import format_ms
from tensorlap.server.analysis.metrics import Metric, trial_values
from tensorlap.server.analysis.statistics import estimate, ratio
from tensorlap.server.models import Model
from tensorlap.server.runs import Run, Verdict

CLEAR_LEAD = 1.25  # stands in for an interval where there is one trial
FATES: dict[Verdict, tuple[str, str]] = {
    "wrong": ("gives wrong answers", "give wrong answers"),
    "failed": ("failed", "failed"),
    "disturbed": ("was disturbed", "were disturbed"),
    "unavailable": ("is not available", "are not available"),
}


def headline(model: Model, runs: Sequence[Run]) -> str:
    ranked = [run for run in runs if run.outcome.verdict == "ok"]
    return " ".join(filter(None, [_speed(ranked), *_correctness(model, runs, ranked)]))


@dataclass(frozen=True)
class _Ranking:
    best: Run
    time: str
    margin: str  # over the next best, or else who cannot be told from the best


def _speed(runs: Sequence[Run]) -> str | None:
    if not runs:
        return None
    start, steady = _rank(runs, "first"), _rank(runs, "steady")
    starter = start.best.backend_title
    if len(runs) == 1:
        return f"{starter} gives its first result in {start.time}, then takes {steady.time} an inference."
    runner = " and" if steady.best is start.best else f"; {steady.best.backend_title} is fastest"
    return f"{starter} is fastest to start ({start.time}{start.margin}){runner} to run ({steady.time}{steady.margin})."


def _rank(runs: Sequence[Run], metric: Metric) -> _Ranking:
    timed = [(run, trial_values(run.measured, metric)) for run in runs if run.measured]
    (best, best_values), *rest = sorted(timed, key=lambda pair: estimate(pair[1]).value)
    gaps = [(run, ratio(best_values, values)) for run, values in rest]
    margin = ""
    if tied := [run for run, gap in gaps if (gap.value < CLEAR_LEAD if gap.low is None else gap.low <= 1)]:
        margin = f", not clearly ahead of {_list(tied)}"
    elif gaps and metric == "steady":
        margin = (
            f", {gaps[0][1].value:.{1 if gaps[0][1].value > 2 else 2}f} times as fast as {gaps[0][0].backend_title}"
        )
    return _Ranking(best, format_ms(estimate(best_values).value), margin)


def _correctness(model: Model, runs: Sequence[Run], ranked: Sequence[Run]) -> list[str]:
    sentences = []
    if ranked and model.manifest.reference.proves_nothing:
        sentences.append("The answers are unproven, because Python's own outputs are constant or not finite.")
    elif len(ranked) == len(runs) > 1:
        sentences.append(f"{'Both' if len(runs) == 2 else f'All {len(runs)}'} backends give Python's answers.")
    elif ranked:
        sentences.append(f"{'It gives' if len(ranked) == 1 else f'{_list(ranked)} give'} Python's answers.")
    for verdict, (one, several) in FATES.items():
        if alike := [run for run in runs if run.outcome.verdict == verdict]:
            sentences.append(f"{_list(alike)} {one if len(alike) == 1 else several}.")
    return sentences


def _list(runs: Sequence[Run]) -> str:
    *most, last = (run.backend_title for run in runs)
    return f"{', '.join(most)} and {last}" if most else last
