from collections.abc import Iterator
from itertools import chain, islice
from typing import Literal

from tensorlap.common.errors import UserError
from tensorlap.server.analysis.results import Result
from tensorlap.server.exports.csv_file import csv_chunks
from tensorlap.server.exports.html_report import html_report
from tensorlap.server.exports.markdown import markdown_table
from tensorlap.server.exports.results_file import results_file_chunks
from tensorlap.server.exports.tables import export_table
from tensorlap.server.exports.trace import trace_chunks
from tensorlap.server.storage.store import RunFilter, Store

ROWS_PER_TABLE = 1000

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
    result = next(results, None) if wanted.id else None
    model = store.model(result.bundle) if result else None
    if result is None or model is None:
        raise UserError("An HTML report is of one run. Give its id: --run ID, or id= in the address.")
    return iter([html_report(model, result)])


def _markdown_chunks(results: Iterator[Result]) -> Iterator[str]:
    """A table's columns depend on all its rows, so a long one is cut into several."""
    yield markdown_table(export_table(islice(results, ROWS_PER_TABLE)))
    while (table := export_table(islice(results, ROWS_PER_TABLE))).rows:
        yield f"\n{markdown_table(table)}"
