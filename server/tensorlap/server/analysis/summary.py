"""A run's figures."""

from statistics import fmean, median

from pydantic import Field

from tensorlap.common.record import Record
from tensorlap.server.analysis.metrics import PACES, first_cache, trial_values
from tensorlap.server.analysis.statistics import Estimate, clock_error, estimate, outliers, percentile, trend
from tensorlap.server.records.runs import Cache, Check, Measured, TaskTimes, Trial

SUSTAINED_PARTS = 5


class Phases(Record):
    """A first visit's time to its first result, split by the phases' mean shares; and the warm-up after it."""

    backend_ms: float
    download_ms: float
    load_ms: float
    first_ms: float
    warmup_ms: float


class PaceSummary(Record):
    """Each is null where it does not apply."""

    first_token: Estimate | None = Field(description="In milliseconds, once the model is warm.")
    prompt_rate: float | None = Field(description="Tokens a second.")
    answer_rate: float | None
    real_time_factor: float | None = Field(description="The time that a sound takes, over its own length.")


class Summary(Record):
    first: Estimate = Field(description="Milliseconds to the first result, on a first visit.")
    first_cache: Cache = Field(description="Warm if any of the browser's caches was, and cold if all are known to be.")
    repeat: Estimate | None = Field(description="The same on a repeat visit.")
    steady: Estimate = Field(description="The median inference, in milliseconds.")
    p90: float | None
    p99: float | None
    samples: int
    outliers: list[list[int]] = Field(description="For each trial, positions in its steady_ms.")
    phases: Phases
    warmup_inferences: int
    http_cache: Cache
    shader_cache: Cache
    gpu_bytes: int | None
    gpu_peak_bytes: int | None
    wasm_bytes: int | None
    shaders: int | None
    leaked_tensors: int
    worst_check: Check
    task_times: TaskTimes | None
    pace: PaceSummary
    loss: float | None = Field(description="How far a quantised model's answers were from Python's.")
    blocking_first_ms: float | None
    blocking_steady_ms: float | None
    sustained_ratio: float | None = Field(description="The end of a sustained run over its start.")


def summarise(outcome: Measured) -> Summary:
    trials, clock = outcome.trials, outcome.engine.clock_ms
    first_visits = [trial for trial in trials if trial.visit == "first"]
    steady = [sample for trial in trials for sample in trial.steady_ms]
    first, repeats = estimate(trial_values(outcome, "first")), trial_values(outcome, "repeat")
    medians = trial_values(outcome, "steady")
    sustained = [stretch.median_ms for stretch in outcome.sustained or ()]
    return Summary(
        first=first,
        first_cache=first_cache(outcome),
        repeat=estimate(repeats) if repeats else None,
        steady=estimate(medians, rounding=clock_error(medians, clock)),
        p90=percentile(steady, 90),
        p99=percentile(steady, 99),
        samples=len(steady),
        outliers=[outliers(trial.steady_ms, clock) for trial in trials],
        phases=_phases(first_visits, first.value),
        warmup_inferences=round(median(len(trial.warmup_ms) for trial in first_visits)),
        http_cache=_shared({trial.http_cache for trial in first_visits}),
        shader_cache=_shared({trial.shader_cache for trial in first_visits}),
        gpu_bytes=max((trial.gpu_bytes for trial in trials if trial.gpu_bytes is not None), default=None),
        gpu_peak_bytes=max((t.gpu_peak_bytes for t in trials if t.gpu_peak_bytes is not None), default=None),
        wasm_bytes=max((trial.wasm_bytes for trial in trials if trial.wasm_bytes is not None), default=None),
        shaders=max((trial.shaders for trial in trials if trial.shaders is not None), default=None),
        leaked_tensors=max(trial.leaked_tensors for trial in trials),
        worst_check=max(outcome.checks, key=_badness),
        task_times=trials[0].task_times,
        pace=_pace(outcome),
        loss=max((check.loss for check in outcome.checks if check.loss is not None), default=None),
        blocking_first_ms=outcome.blocking.first_ms if outcome.blocking else None,
        blocking_steady_ms=median(outcome.blocking.steady_ms) if outcome.blocking else None,
        sustained_ratio=trend(sustained, clock, SUSTAINED_PARTS) if sustained else None,
    )


def _pace(outcome: Measured) -> PaceSummary:
    first, prompt, token, sound = (estimate(x) if (x := trial_values(outcome, each)) else None for each in PACES)
    return PaceSummary(
        first_token=first,
        prompt_rate=prompt and 1000 / prompt.value,
        answer_rate=token and 1000 / token.value,
        real_time_factor=sound and sound.value / 1000,
    )


def _phases(trials: list[Trial], total_ms: float) -> Phases:
    scale = total_ms / (fmean(trial.first_result_ms for trial in trials) or 1)
    return Phases(
        backend_ms=scale * fmean(trial.backend_ms for trial in trials),
        download_ms=scale * fmean(trial.download_ms for trial in trials),
        load_ms=scale * fmean(trial.load_ms for trial in trials),
        first_ms=scale * fmean(trial.first_ms for trial in trials),
        warmup_ms=median(sum(trial.warmup_ms) for trial in trials),
    )


def _shared(states: set[Cache]) -> Cache:
    return states.pop() if len(states) == 1 else "unknown"


def _badness(check: Check) -> float:
    return float("inf") if check.error is None else check.error / check.tolerance
