from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal
from uuid import UUID

from tensorlap.common.errors import UserError
from tensorlap.server.analysis.model_results import by_model
from tensorlap.server.analysis.results import Result
from tensorlap.server.exports.csv_file import csv_chunks
from tensorlap.server.exports.html_report import Remark, benchmarks_report, run_report
from tensorlap.server.exports.markdown import markdown_table
from tensorlap.server.exports.results_file import results_file_chunks
from tensorlap.server.exports.tables import export_table
from tensorlap.server.exports.trace import trace_chunks
from tensorlap.server.storage.store import RunFilter, Store

ROWS_PER_TABLE = 1000
MOST_BENCHMARKS = 20  # in one HTML report

ExportFormat = Literal["json", "csv", "md", "html", "trace"]

MEDIA_TYPES: dict[ExportFormat, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "md": "text/markdown",
    "html": "text/html",
    "trace": "application/json",
}


def export(store: Store, wanted: RunFilter, file_format: ExportFormat) -> Iterator[str]:
    """Raises before the first chunk, if it is going to."""
    if wanted.id and store.result(wanted.id) is None:
        raise UserError(f"There is no run {wanted.id}. The CSV export lists the ids.")
    results = store.results(wanted)
    if file_format == "json":
        is_everything = not any(wanted.model_dump(include=set(RunFilter.model_fields)).values())
        return results_file_chunks(results, store.model, [model.id for model in store.models() if is_everything])
    if file_format == "csv":
        return csv_chunks(results)
    if file_format == "md":
        return _markdown_chunks(results)
    if file_format == "trace":
        profiled = (result for result in results if result.breakdown)
        if (first := next(profiled, None)) is None:
            raise UserError("None of those runs has a profile. Take one with `tensorlap bench --profile`.")
        return trace_chunks(chain([first], profiled))
    if wanted.id and (result := next(results, None)):
        return iter([run_report(store.model(result.bundle), result)])
    return iter([_latest_benchmarks(store, results)])


def _latest_benchmarks(store: Store, results: Iterator[Result]) -> str:
    """The lab's experiments have charts of their own, on the page."""
    benchmarks: dict[UUID, list[Result]] = {}
    is_cut = False
    for result in (each for each in results if not each.lab):
        benchmarks.setdefault(result.benchmark, []).append(result)
        if len(benchmarks) > MOST_BENCHMARKS:
            is_cut = bool(benchmarks.pop(next(iter(benchmarks))))
    if not benchmarks:
        raise UserError("There are no runs of a model to report. Take some with `tensorlap bench`.")
    reports = [each for runs in reversed(benchmarks.values()) for each in by_model(runs, store.model)]
    return benchmarks_report(reports, [Remark(f"These are the latest {MOST_BENCHMARKS} benchmarks.")] if is_cut else [])


def _markdown_chunks(results: Iterator[Result]) -> Iterator[str]:
    """A table's columns depend on all its rows, so a long one is cut into several."""
    yield markdown_table(export_table(islice(results, ROWS_PER_TABLE)))
    while (table := export_table(islice(results, ROWS_PER_TABLE))).rows:
        yield f"\n{markdown_table(table)}"
