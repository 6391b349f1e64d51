"""Visitors' reports as files: a results file that has no runs, a row for each in CSV, or their summary in Markdown."""

from collections.abc import Callable, Iterator

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import format_ms
from tensorlap.server.analysis.visits import Spread, VisitGroup, summarise
from tensorlap.server.exports.csv_file import csv_chunks
from tensorlap.server.exports.markdown import markdown_rows
from tensorlap.server.exports.results_file import results_file_chunks
from tensorlap.server.limits import VISITS_PER_VERSION
from tensorlap.server.records.models import Model
from tensorlap.server.records.visits import ReceivedVisit
from tensorlap.server.storage.store import Store

PLAIN_FIELDS = ("browser", "os", "form", "runtime", "backend", "load_ms", "first_ms", "steady_ms")
TITLES = ("Model", "Version", "Device", "Backend", "Visits", "Load", "First result", "Steady", "Fell back", "Failed")


def export_visits(store: Store, name: str | None, bundle: str | None, file_format: str) -> Iterator[str]:
    """Raises before the first chunk, if it is going to."""
    store.visits.expire()
    models = {model.id: model for model in store.models(name) if bundle in (None, model.id)}
    visits = store.visits.all(name, bundle)
    if file_format == "json":
        return results_file_chunks([], store.model, visits=visits)
    if file_format == "csv":
        return csv_chunks(visits, _columns(lambda visit: models[visit.bundle].name))
    if file_format != "md":
        raise UserError(f"Visits cannot be written as {file_format}. Choose json, csv or md.")
    rows = [
        _row(model, group)
        for model in models.values()
        for group in summarise(store.visits.latest(model.id, VISITS_PER_VERSION)).groups
    ]
    if not rows:
        return iter(["No visits.\n"])
    return iter([markdown_rows(TITLES, TITLES[4:], rows), "\nEach time is the median, and then the 95th percentile.\n"])


def _columns(name_of: Callable[[ReceivedVisit], str]) -> dict[str, Callable[[ReceivedVisit], object]]:
    def field(name: str) -> Callable[[ReceivedVisit], object]:
        return lambda visit: getattr(visit, name)

    return {
        "received_at": lambda visit: visit.received_at.isoformat(),
        "model": name_of,
        **{name: field(name) for name in ("bundle", *PLAIN_FIELDS)},
        "fallbacks": lambda visit: " ".join(f"{each.source}>{each.target}:{each.code}" for each in visit.fallbacks),
        "errors": lambda visit: " ".join(visit.errors),
    }


def _row(model: Model, group: VisitGroup) -> list[str]:
    def times(spread: Spread | None) -> str:
        return f"{format_ms(spread.median)}, {format_ms(spread.p95)}" if spread else ""

    backend = f"{group.runtime} {group.backend}" if group.backend else "did not load"
    figures = [f"{group.visits:,}", *map(times, (group.load, group.first, group.steady))]
    return [model.name, model.id[:8], group.device, backend, *figures, f"{group.fell_back:.1%}", f"{group.failed:.1%}"]
