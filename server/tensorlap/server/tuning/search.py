"""What to measure next, from what has been measured. It keeps no state.

Each runtime's defaults get one trial on each backend. From the most promising on, each knob is then tried on top of
the best recipe so far, and kept if it helps. One trial proves little, and picking the best of many flatters it, so the
winner meets the defaults again in fresh trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean
from typing import Literal

from pydantic import Field

from tensorlap.common.record import Record
from tensorlap.server.analysis.results import Result, analyse, named_apart
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Recipe, Run
from tensorlap.server.records.runtimes import RUNTIMES, pairs_of, shipped_pairs
from tensorlap.server.records.tunings import Goal, Tuning
from tensorlap.server.tuning.knobs import knobs_for

WORTH_KEEPING = 0.95
WITHIN_REACH = 4  # knobs seldom close a wider gap between two backends
FEWEST_TRIALS, USUAL_TRIALS, MOST_TRIALS = 3, 5, 8


class Step(Record):
    title: str
    recipes: list[Recipe]
    trials: int
    confirms: bool


class Attempt(Record):
    result: Result
    change: str
    outcome: Literal["defaults", "kept", "no gain", "wrong", "failed", "unavailable", "disturbed"]
    counts: bool = Field(description="Whether its answers matched, at the model's own tolerance.")


@dataclass(frozen=True)
class Progress:
    attempts: list[Attempt]
    contenders: list[
        Recipe
    ]  # the first that works as it comes, the winner's backend as it comes, and the winner; each once
    untried: int
    step: Step | None


def figure(result: Result, goal: Goal) -> float | None:
    if result.summary is None:
        return None
    return {
        "first": result.summary.first.value,
        "steady": result.summary.steady.value,
        "memory": result.summary.gpu_bytes,
    }[goal]


def matches(model: Model, result: Result) -> bool:
    """Half precision passes a run at a wider tolerance. Here it gets none."""
    if result.measured is None or result.outcome.verdict != "ok":
        return False
    errors = [check.error or 0 for check in result.measured.checks if check.when != "answer"]
    return max(errors) <= model.manifest.reference.tolerance


def results_of(model: Model, runs: Sequence[Run]) -> dict[str, Result]:
    results = named_apart([analyse(run, model.name, datetime.now(UTC)) for run in runs])
    return {str(result.recipe): result for result in results}


def progress(model: Model, can_precompile: bool, tuning: Tuning) -> Progress:
    goal, known = tuning.goal, results_of(model, tuning.tried)
    attempts: list[Attempt] = []

    def score(result: Result) -> float:
        value = figure(result, goal) if matches(model, result) else None
        return float("inf") if value is None else value

    def note(result: Result, change: str, outcome: Literal["defaults", "kept", "no gain"]) -> None:
        verdict, counts = result.outcome.verdict, matches(model, result)
        fault = "wrong" if verdict == "ok" else verdict
        attempts.append(Attempt(result=result, change=change, outcome=outcome if counts else fault, counts=counts))

    def trial(recipe: Recipe, change: str) -> Progress:
        step = Step(title=f"{recipe.pair.title}: {change}", recipes=[recipe], trials=1, confirms=False)
        return Progress(attempts, [], 0, step)

    named = pairs_of((name for name in RUNTIMES if name in tuning.runtimes), tuning.backends)
    for pair in shipped_pairs(tuning.backends) if tuning.as_shipped else named:
        if tuning.as_shipped and str(pair) in known and known[str(pair)].is_declined:
            pair = pair._replace(runtime="tfjs")
        if str(pair) not in known:
            return trial(Recipe(runtime=pair.runtime, backend=pair.backend), "the defaults")
        note(known[str(pair)], "the defaults", "defaults")
    usable = [attempt.result for attempt in attempts if score(attempt.result) < float("inf")]
    if not usable:
        return Progress(attempts, [], 0, None)

    clock, leader, untried = _Clock(tuning), min(usable, key=score), 0

    def contenders() -> list[Result]:
        return list({each.id: each for each in (usable[0], known[str(leader.recipe.pair)], leader)}.values())

    for defaults in sorted(usable, key=score):
        best = defaults
        for knob in (
            knobs_for(defaults, goal, can_precompile) if score(defaults) <= WITHIN_REACH * score(leader) else ()
        ):
            recipe = knob.turned(best.recipe)
            if str(recipe) not in known:
                if not tuning.confirmation and clock.has_time_for(best, contenders()):
                    return trial(recipe, knob.title)
                untried += 1
                continue
            helps = score(known[str(recipe)]) < WORTH_KEEPING * score(best)
            note(known[str(recipe)], f"+ {knob.title}", "kept" if helps else "no gain")
            best = known[str(recipe)] if helps else best
            leader = min(leader, best, key=score)

    recipes = [each.recipe for each in contenders()]
    if tuning.confirmation or len(recipes) == 1:
        return Progress(attempts, recipes, untried, None)
    trials = FEWEST_TRIALS if goal == "memory" else clock.trials_left(contenders())
    return Progress(attempts, recipes, untried, Step(title="Confirming", recipes=recipes, trials=trials, confirms=True))


class _Clock:
    def __init__(self, tuning: Tuning) -> None:
        self._budget, self._left = tuning.budget_seconds, tuning.budget_seconds - tuning.spent_seconds
        self._overhead = max(
            tuning.spent_seconds / len(tuning.tried) - fmean(map(_measured_seconds, tuning.tried)), 0.1
        )

    def has_time_for(self, like: Run, contenders: Sequence[Run]) -> bool:
        """For one more trial, with enough left over to confirm the winner."""
        one_round = self._cost(contenders if contenders[1:] else [like, like])
        reserve = min(USUAL_TRIALS * one_round, max(FEWEST_TRIALS * one_round, self._budget / 2))
        return self._cost([like]) + reserve <= self._left

    def trials_left(self, contenders: Sequence[Run]) -> int:
        return min(max(int(self._left / self._cost(contenders)), FEWEST_TRIALS), MOST_TRIALS)

    def _cost(self, runs: Sequence[Run]) -> float:
        return sum(_measured_seconds(run) + self._overhead for run in runs)


def _measured_seconds(run: Run) -> float:
    trials = run.measured.trials if run.measured else []
    return sum(trial.first_result_ms + sum(trial.warmup_ms) + sum(trial.steady_ms) for trial in trials) / 1000
