"""What went wrong with a run, or makes its figures doubtful, each with a next step."""

from collections.abc import Iterator
from operator import attrgetter
from statistics import median
from typing import Literal

from tensorlap.common.record import Record
from tensorlap.common.terminal import format_ms, format_slowdown
from tensorlap.server.analysis.statistics import trend
from tensorlap.server.analysis.summary import Summary
from tensorlap.server.records.runs import AnswerSource, Cause, Measured, Run, Unmeasured

WIDE_INTERVAL = 1.2
DRIFT, MIN_SAMPLES_FOR_DRIFT = 1.15, 10
THROTTLING = 1.15
MIN_CLOCK_TICKS = 10

NEXT_STEPS: dict[Cause, str] = {
    "missing": "Use another backend, or another browser.",
    "unsupported": "Use the other runtime for this model.",
    "timeout": "Try a smaller input, or a longer time-out: `--timeout`, or on the page under More options.",
    "lost": "The GPU was reset or ran out of memory. Try a smaller model or input, with other tabs closed.",
    "shader": "This backend cannot run one of the model's ops at this shape. Use another backend.",
    "memory": "Try a smaller model or input, with other tabs closed.",
    "download": "Check that the server is running and can be reached, then run it again.",
    "crash": "A tab usually crashes for lack of memory. Try a smaller model or input, or another backend.",
    "unsteady": "Make a bundle with real inputs, as in `tensorlap convert model.json OUT --sample FILE`, and run that.",
    "error": "Use another backend, or replace the layer that the message names.",
}
WRONG_NEXT_STEPS: dict[AnswerSource, str] = {
    "python": "If every backend is wrong, convert the model again; otherwise keep off this backend.",
    "quantised": "Quantising is not the cause: that is against the quantised model. Keep off this backend.",
    "cpu": "That is against the cpu backend, for want of Python's answers. Keep off this backend.",
    "javascript": "That is against the same sums in plain JavaScript. Keep off this backend.",
}


class Caution(Record):
    code: Literal[
        "spread",
        "drift",
        "clock",
        "unsettled",
        "leak",
        "throttling",
        "precision",
        "no_shaders",
        "no_profile",
        "cut_short",
        "near_ties",
    ]
    message: str


def explain(run: Run, summary: Summary | None) -> str | None:
    """Why a run is not `ok`."""
    if isinstance(run.outcome, Unmeasured):
        is_fixed = run.lab and run.outcome.cause == "timeout"  # the lab has no such setting
        return (
            f"{run.outcome.reason.rstrip('.')}. {'Use another backend.' if is_fixed else NEXT_STEPS[run.outcome.cause]}"
        )
    if run.outcome.verdict == "disturbed":
        return "The tab was hidden for a time, and browsers slow hidden tabs. Run it again with the tab in view."
    if run.outcome.verdict == "ok" or summary is None:
        return None
    check = summary.worst_check
    if check.when == "answer":
        fault = check.problem or f"is off by {check.error or 0:.2g}, where {check.tolerance:g} is allowed"
        return f"The answer to {check.output} {fault}. {WRONG_NEXT_STEPS['python']}"
    fault = (
        check.problem or f"is off by {check.error or 0:.2g} of its largest value, where {check.tolerance:g} is allowed"
    )
    moment = "on the first inference" if check.when == "first" else "after the last timed inference"
    text = f"The output {check.output} {fault}, {moment}. {WRONG_NEXT_STEPS[check.against]}"
    can_trace = not (run.outcome.divergence or run.lab or run.recipe.chain)
    return f"{text} A profile finds the first node that goes wrong." if can_trace else text


def cautions(outcome: Measured, summary: Summary, has_longer_preset: bool) -> list[Caution]:
    return [*_on_timing(outcome, summary, has_longer_preset), *_on_running(outcome, summary), *_on_near_ties(outcome)]


def _on_near_ties(outcome: Measured) -> Iterator[Caution]:
    left_out = max(filter(None, (check.left_out for check in outcome.checks)), key=attrgetter("total"), default=None)
    if left_out is None or outcome.verdict == "wrong":
        return
    void = ", ".join(str(position + 1) for position in left_out.void_samples)
    which = f"samples {void}, which prove" if left_out.void_samples[1:] else f"sample {void}, which proves"
    yield Caution(
        code="near_ties",
        message="The answers differ from the cpu backend's only where rounding decides, as between scores that nearly "
        f"tie. {left_out.values:,} of {left_out.total:,} values were left out for that, and the rest match. "
        + (f"That is most of an output for {which} nothing. " if void else "")
        + "Expect those values to vary between devices.",
    )


def _on_timing(outcome: Measured, summary: Summary, has_longer_preset: bool) -> Iterator[Caution]:
    steady, clock = summary.steady, outcome.engine.clock_ms
    calmer, longer = "Close other programs, and plug the device in.", "It may get faster still in long use."
    if has_longer_preset:
        calmer = "Close other programs, plug the device in, or use the thorough preset."
        longer = "The thorough preset warms up for longer."
    if steady.low and steady.high and steady.high / steady.value > WIDE_INTERVAL:
        yield Caution(code="spread", message=f"The trials disagree widely. {calmer}")
    trends = [trend(t.steady_ms, clock) for t in outcome.trials if len(t.steady_ms) >= MIN_SAMPLES_FOR_DRIFT]
    if trends and median(trends) > DRIFT:
        yield Caution(code="drift", message="Times rose during the trials. Let the device cool, and run it again.")
    elif trends and median(trends) < 1 / DRIFT:
        yield Caution(code="drift", message=f"Times still fell after warm-up. {longer}")
    if 2 * sum(trial.settled for trial in outcome.trials) < len(outcome.trials):
        yield Caution(code="unsettled", message=f"Warm-up reached its cap before times settled. {longer}")
    if steady.value < MIN_CLOCK_TICKS * clock:
        yield Caution(
            code="clock",
            message=f"An inference is close to the clock's step of {format_ms(clock)}, so its time is coarse. "
            "Give the model a larger input, or read it as too fast to matter.",
        )


def _on_running(outcome: Measured, summary: Summary) -> Iterator[Caution]:
    if outcome.cut_short:
        count = len(outcome.trials)
        yield Caution(
            code="cut_short",
            message=f"It ended early, after {count} good trial{'s' * (count > 1)}. {outcome.cut_short.rstrip('.')}. "
            "For more, reload the page and run it again.",
        )
    if summary.leaked_tensors:
        yield Caution(
            code="leak",
            message=f"TF.js leaked {summary.leaked_tensors:,} tensors in one trial, so memory grows with use. "
            "Try another backend, or reload the model now and then.",
        )
    if summary.sustained_ratio and summary.sustained_ratio > THROTTLING:
        yield Caution(
            code="throttling",
            message=f"Under sustained load an inference became {format_slowdown(summary.sustained_ratio)}, as on a hot "
            "device. Plan for the slower time, or run the model less often.",
        )
    if outcome.engine.precision == 16:
        yield Caution(
            code="precision",
            message=f"This backend stores values in half precision here, so errors up to "
            f"{summary.worst_check.tolerance:g} were allowed. Use WASM if you need more digits.",
        )
    if summary.shaders == 0:
        yield Caution(
            code="no_shaders",
            message="No shader ran: work this small is done on the CPU. These times say nothing about the GPU.",
        )
    if outcome.profile_failure:
        yield Caution(
            code="no_profile",
            message=f"The profile failed: {outcome.profile_failure.rstrip('.')}. It needs more memory and time than "
            "an inference, so try a smaller input. The trials are not affected.",
        )
