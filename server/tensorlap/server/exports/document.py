"""What `bench` and `compare` report, as blocks that the terminal and Markdown each lay out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tensorlap.common.terminal import format_bytes, format_ms, format_score
from tensorlap.server.analysis.budget import Spending
from tensorlap.server.analysis.comparison import Comparison
from tensorlap.server.analysis.encodings import Trade
from tensorlap.server.analysis.findings import handover
from tensorlap.server.analysis.headline import headline, leaders
from tensorlap.server.analysis.results import Result
from tensorlap.server.exports.tables import (
    SCORE_TITLES,
    Table,
    budget_table,
    comparison_table,
    encodings_table,
    models_table,
    runs_table,
    tuning_table,
)
from tensorlap.server.records.models import Model
from tensorlap.server.records.tunings import Goal
from tensorlap.server.tuning.outcome import GOAL_TITLES, Outcome
from tensorlap.server.tuning.search import Attempt


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    lines: Sequence[str]


Block = Heading | Table | Note | str


def model_blocks(title: str, model: Model, results: Sequence[Result]) -> Iterator[Block]:
    yield Heading(title)
    yield runs_table(results)
    yield from _verdict_blocks(model, results)


def side_by_side_blocks(groups: Sequence[tuple[Model, Sequence[Result]]]) -> Iterator[Block]:
    yield models_table(groups)
    if leads := leaders(groups):
        yield Note(leads)
    for model, results in groups:
        yield Heading(f"{model.name} (version {model.id[:8]}, by {model.making})")
        yield from _verdict_blocks(model, results)


def _verdict_blocks(model: Model, results: Sequence[Result]) -> Iterator[Block]:
    yield headline(model, results)
    native = model.manifest.native
    subjects: dict[str, list[str]] = {}
    for result in results:
        expected = model.manifest.backends.get(str(result.recipe.pair))
        cautions = [*(expected.reasons if expected else ()), *(caution.message for caution in result.cautions)]
        for message in filter(None, [result.problem, *cautions]):
            subjects.setdefault(message, []).append(result.backend_name)
    yield Note(
        [
            *handover(results),
            *(f"{', '.join(backends)}: {message}" for message, backends in subjects.items()),
            *model.manifest.warnings,
            *(
                [f"{native.framework} itself takes {format_ms(model.native_ms or 0)} ({native.device_name})."]
                if native
                else ()
            ),
            *_task_times(results),
            *_score_in_python(model),
            f"The model is {format_bytes(model.download_bytes)}, or {format_bytes(model.gzip_bytes)} compressed: "
            f"about {format_ms(model.mobile_ms)} at {model.mobile_connection}.",
            *_whole_downloads(model, results),
        ]
    )


def _task_times(results: Sequence[Result]) -> Iterator[str]:
    if times := next((each.summary.task_times for each in results if each.summary and each.summary.task_times), None):
        yield f"Prepare and Finish are what `answer` adds to an inference, for {times.input}."


def _score_in_python(model: Model) -> Iterator[str]:
    if score := model.manifest.score:
        figures = [("the original", score.original), ("the converted model", score.converted)]
        said = [f"{format_score(score.metric, value)} for {name}" for name, value in figures if value is not None]
        yield f"{SCORE_TITLES[score.metric]} in Python, on {score.samples:,} samples: {', and '.join(said)}."


def _whole_downloads(model: Model, results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        if result.measured and (size := result.measured.engine.runtime_bytes):
            yield (
                f"On {result.backend_name.replace(' (software)', '')} a visitor downloads "
                f"{format_bytes(model.gzip_bytes + size)} in total, compressed: "
                f"{format_bytes(model.gzip_bytes)} of model and {format_bytes(size)} of runtime."
            )


def method_blocks(results: Sequence[Result]) -> Iterator[Block]:
    summaries = [result.summary for result in results if result.summary]
    trials = max((sum(t.visit == "first" for t in r.measured.trials) for r in results if r.measured), default=0)
    text = f"{results[0].device_name}."
    if summaries:
        http = summaries[0].http_cache
        shader = next((summary.shader_cache for summary in summaries if summary.shaders), http)
        caches = f"caches {http}" if http == shader else f"HTTP cache {http}, shader cache {shader}"
        text += f" {trials} trials, {caches}; ± is the 95% interval." if trials > 1 else f" One trial, {caches}."
    yield text


def tuning_blocks(model: Model, goal: Goal, attempts: Sequence[Attempt], outcome: Outcome) -> Iterator[Block]:
    yield Heading(f"{model.name}, tuned for its {GOAL_TITLES[goal]}: one trial each")
    yield tuning_table(attempts, goal)
    if outcome.confirmation:
        yield Heading("In fresh trials")
        yield runs_table(outcome.confirmation)
    yield from method_blocks(outcome.confirmation or [attempt.result for attempt in attempts])
    yield Heading(outcome.headline)
    if outcome.notes:
        yield Note(outcome.notes)


def encodings_blocks(name: str, trade: Trade, results: Sequence[Result]) -> Iterator[Block]:
    yield Heading(f"{name}, in {len(trade.rows)} encodings")
    yield encodings_table(trade)
    yield from method_blocks(results)
    yield Heading(trade.advice)


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    yield Heading("Against the baseline")
    if comparison.changes:
        yield comparison_table(comparison)
    yield comparison.verdict
    if comparison.warnings:
        yield Note(comparison.warnings)


def budget_blocks(title: str, spendings: Sequence[Spending]) -> Iterator[Block]:
    missed = sum(not spending.met for spending in spendings)
    yield Heading(title)
    yield budget_table(spendings)
    yield f"{missed} of {len(spendings)} missed." if missed else "Every budget is met."
