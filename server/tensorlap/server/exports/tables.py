"""Tables as plain text cells, which the terminal and Markdown both show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tensorlap.common.terminal import format_bytes, format_ms, format_rate, format_ratio, format_score
from tensorlap.server.analysis.budget import Spending
from tensorlap.server.analysis.comparison import Comparison
from tensorlap.server.analysis.encodings import Trade
from tensorlap.server.analysis.metrics import METRIC_TITLES
from tensorlap.server.analysis.results import Result
from tensorlap.server.analysis.statistics import Estimate
from tensorlap.server.analysis.summary import PaceSummary
from tensorlap.server.records.models import Model
from tensorlap.server.records.tunings import Goal
from tensorlap.server.tuning.search import Attempt, figure

Row = Mapping[str, str | None]

SCORE_TITLES = {"accuracy": "Accuracy", "mean_error": "Mean error"}
NO_PACE = PaceSummary(first_token=None, prompt_rate=None, answer_rate=None, real_time_factor=None)
TRADE_OFFS, BAR = ("First result", "Steady", "GPU memory"), 14
FIGURE_COLUMNS = {
    "First result", "Repeat visit", "Steady", "p90", "GPU memory", "Blocks", "Sustained", "Base", "New", "Limit",
    "Quantising loss", "Download", "Time", "Share", "Memory", "Calls", "Items", "One at a time", "Queued", "Batched",
    "Accuracy", "Mean error", "Prepare", "Finish", "First token", "Prompt", "Answer", "Real-time factor",
}  # fmt: skip


@dataclass(frozen=True)
class Table:
    rows: Sequence[Row]

    @property
    def columns(self) -> list[str]:
        """Those that have something to show."""
        titles = dict.fromkeys(title for row in self.rows for title in row)
        return [title for title in titles if any(row.get(title) for row in self.rows)]

    @property
    def cells(self) -> list[list[str]]:
        columns = self.columns
        return [[row.get(title) or "" for title in columns] for row in self.rows]


def runs_table(results: Iterable[Result]) -> Table:
    return Table([_run_row(result) for result in results])


def models_table(groups: Sequence[tuple[Model, Sequence[Result]]]) -> Table:
    """Several models' runs, with those of one backend next to each other."""
    pairs = [(model, run) for model, runs in groups for run in runs]
    is_mixed = len({model.making for model, _ in groups}) > 1
    return Table(
        [
            {
                "Backend": None,
                "Model": f"{model.name} ({model.id[:8]})",
                "Converted by": model.making if is_mixed else None,
                **_run_row(run),
                "Download": format_bytes(model.download_bytes),
            }
            for model, run in sorted(pairs, key=lambda pair: pair[1].recipe.pair.place)
        ]
    )


def export_table(results: Iterable[Result]) -> Table:
    return Table(
        [
            {
                "Date": f"{result.started_at:%Y-%m-%d}",
                "Model": f"{result.model} ({result.bundle[:8]})",
                "Device": result.device_name,
                "Label": result.label,
                **_run_row(result),
            }
            for result in results
        ]
    )


def tuning_table(tried: Sequence[Attempt], goal: Goal) -> Table:
    """With a bar for the goal's figure. A recipe that builds on another lists only what it adds."""
    figures = [figure(attempt.result, goal) if attempt.counts else None for attempt in tried]
    longest = max(filter(None, figures), default=1)
    return Table(
        [
            {
                "Backend": attempt.result.backend_name.removesuffix(" with a recipe"),
                "Tried": attempt.change,
                "Outcome": attempt.outcome,
                **{key: text for key, text in _run_row(attempt.result).items() if key in TRADE_OFFS},
                " ": "█" * max(round(BAR * value / longest), 1) if value else None,
            }
            for attempt, value in zip(tried, figures, strict=True)
        ]
    )


def encodings_table(trade: Trade) -> Table:
    return Table(
        [
            {
                "Encoding": row.encoding,
                "Verdict": "wrong" if row.is_wrong else None,
                "Download": format_bytes(row.download_bytes),
                "Memory": format_bytes(row.memory_bytes) if row.memory_bytes else None,
                "First result": format_ms(row.first_ms) if row.first_ms else None,
                "Steady": format_ms(row.steady_ms) if row.steady_ms else None,
                "Fastest on": row.backend,
                "Loss": row.loss,
            }
            for row in trade.rows
        ]
    )


def comparison_table(comparison: Comparison) -> Table:
    return Table(
        [
            {
                "Backend": change.subject,
                "Figure": METRIC_TITLES[change.metric],
                "Base": format_ms(change.base_ms),
                "New": format_ms(change.new_ms),
                "New / base": _ratio(change.ratio),
                "Finding": change.words,
            }
            for change in comparison.changes
        ]
    )


def budget_table(spendings: Iterable[Spending]) -> Table:
    return Table(
        [
            {"Budget": s.subject, "Limit": s.limit, "Measured": s.measured, "Verdict": "met" if s.met else "missed"}
            for s in spendings
        ]
    )


def _run_row(result: Result) -> Row:
    # Only a run that is ok shows times, so that none is ranked by eye.
    summary = result.summary if result.outcome.verdict == "ok" else None
    return {
        "Backend": result.backend_name,
        "Verdict": result.outcome.verdict,
        "Against": "cpu backend" if result.summary and result.summary.worst_check.against == "cpu" else None,
        "Quantising loss": f"{summary.loss:.2g}" if summary and summary.loss is not None else None,
        **_score_cell(result),
        "First result": _time(summary.first) + " (warm)" * (summary.first_cache == "warm") if summary else None,
        "Repeat visit": _time(summary.repeat) if summary and summary.repeat else None,
        "Steady": _time(summary.steady) if summary else None,
        "p90": format_ms(summary.p90) if summary and summary.p90 else None,
        **_pace_cells(summary.pace if summary else NO_PACE),
        "Prepare": format_ms(summary.task_times.prepare_ms) if summary and summary.task_times else None,
        "Finish": format_ms(summary.task_times.finish_ms) if summary and summary.task_times else None,
        "GPU memory": _memory(summary.gpu_bytes, summary.gpu_peak_bytes) if summary else None,
        "Blocks": format_ms(summary.blocking_steady_ms) if summary and summary.blocking_steady_ms else None,
        "Sustained": f"{summary.sustained_ratio - 1:+z.0%}" if summary and summary.sustained_ratio else None,
    }


def _pace_cells(pace: PaceSummary) -> Row:
    return {
        "First token": _time(pace.first_token) if pace.first_token else None,
        "Prompt": format_rate(pace.prompt_rate) if pace.prompt_rate else None,
        "Answer": format_rate(pace.answer_rate) if pace.answer_rate else None,
        "Real-time factor": f"{pace.real_time_factor:.2g}" if pace.real_time_factor else None,
    }


def _score_cell(result: Result) -> Row:
    score = result.measured and result.measured.score
    cells: dict[str, str | None] = dict.fromkeys(SCORE_TITLES.values())
    return cells | {SCORE_TITLES[score.metric]: format_score(score.metric, score.value)} if score else cells


def _memory(held: int | None, peak: int | None) -> str | None:
    if not held:
        return None
    return format_bytes(held) + (
        f", peak {format_bytes(peak)}" if peak and format_bytes(peak) != format_bytes(held) else ""
    )


def _time(time: Estimate) -> str:
    if time.low is None or time.high is None:
        return format_ms(time.value)
    # Symmetric in ratio terms; the margin shown is the larger side.
    margin = time.high / time.value - 1
    return f"{format_ms(time.value)} ±{min(margin, 1):.0%}{'+' if margin > 1 else ''}"


def _ratio(ratio: Estimate) -> str:
    interval = f" ({format_ratio(ratio.low)} to {format_ratio(ratio.high)})" if ratio.low and ratio.high else ""
    return format_ratio(ratio.value) + interval
