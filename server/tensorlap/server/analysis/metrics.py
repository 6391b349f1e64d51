"""The times by which runs are ranked and compared, as one number for each trial."""

from statistics import median
from typing import Literal

from tensorlap.server.records.runs import Cache, Measured

Metric = Literal["first", "repeat", "steady", "first_token", "prompt", "token", "sound"]

PACES: tuple[Metric, ...] = ("first_token", "prompt", "token", "sound")
METRIC_TITLES: dict[Metric, str] = {
    "first": "first result",
    "repeat": "repeat visit",
    "steady": "steady inference",
    "first_token": "first token",
    "prompt": "each token of the prompt",
    "token": "each token of the answer",
    "sound": "each second of sound",
}
CACHE_TITLES: dict[Cache, str] = {"cold": "cold", "unknown": "probably cold", "warm": "warm"}


def first_cache(outcome: Measured) -> Cache:
    states = {x for trial in outcome.trials if trial.visit == "first" for x in (trial.http_cache, trial.shader_cache)}
    return "warm" if "warm" in states else "unknown" if "unknown" in states else "cold"


def trial_values(outcome: Measured, metric: Metric) -> list[float]:
    if metric in PACES:  # the page has kept these above its clock's step
        return list(filter(None, (getattr(trial.pace, f"{metric}_ms", None) for trial in outcome.trials)))
    if metric == "steady":
        # A repeat visit shares a browser with the visit before it, so it counts only if there is nothing better.
        first_visits = [trial for trial in outcome.trials if trial.visit == "first"]
        values = [median(trial.steady_ms) for trial in (first_visits if len(first_visits) > 1 else outcome.trials)]
    else:
        values = [trial.first_result_ms for trial in outcome.trials if trial.visit == metric]
    # A time of zero only says that the clock did not tick.
    return [max(value, outcome.engine.clock_ms) for value in values]
