from uuid import UUID

from pydantic import Field
from werkzeug import Response

from tensorlap.common.errors import UserError
from tensorlap.common.record import Record
from tensorlap.server.analysis.results import Result
from tensorlap.server.exports.formats import MEDIA_TYPES, ExportFormat, export
from tensorlap.server.exports.visits import export_visits
from tensorlap.server.http.context import context
from tensorlap.server.http.errors import ApiError
from tensorlap.server.http.routing import api
from tensorlap.server.records.runs import Run
from tensorlap.server.storage.store import RunConflict, RunFilter, UnknownBundle

MAX_PAGE = 200


class RunQuery(RunFilter):
    limit: int = Field(50, ge=1, le=MAX_PAGE)
    before: int | None = Field(None, ge=1, lt=2**63, description="The `next` of the previous page.")


class RunList(Record):
    runs: list[Result]
    next: int | None


class ExportQuery(RunFilter):
    format: ExportFormat = "json"
    visits: bool = Field(False, description="Visitors' reports in place of runs, by `model` and `bundle` alone.")


@api.route("GET", "/api/runs", "run")
def list_runs(query: RunQuery) -> RunList:
    """Runs with their raw samples and figures, the latest arrivals first."""
    runs, following = context().store.page(query, query.limit, query.before)
    return RunList(runs=runs, next=following)


@api.route("POST", "/api/runs", "run", statuses=(201, 200))
def add_run(body: Run) -> tuple[Result, int]:
    """Store a run. Posting the same run again stores nothing, and answers 200."""
    try:
        result, is_new = context().store.add_run(body)
    except UnknownBundle as error:
        raise ApiError(404, "unknown_bundle", str(error)) from error
    except RunConflict as error:
        raise ApiError(409, "conflict", str(error)) from error
    return result, 201 if is_new else 200


@api.route("GET", "/api/runs/{run_id}", "run")
def get_run(run_id: UUID) -> Result:
    """One run."""
    if (result := context().store.result(run_id)) is None:
        raise _unknown(run_id)
    return result


@api.route("DELETE", "/api/runs/{run_id}", "manage", statuses=(204,))
def delete_run(run_id: UUID) -> None:
    """Delete one run."""
    if not context().store.delete_run(run_id):
        raise _unknown(run_id)


@api.route("GET", "/api/export", "run", gives=tuple(dict.fromkeys(MEDIA_TYPES.values())))
def export_runs(query: ExportQuery) -> Response:
    """Runs or visits as a file. The format html needs the id of one run."""
    try:
        store = context().store
        if query.visits:
            chunks = export_visits(store, query.model, query.bundle, query.format)
        else:
            chunks = export(store, query, query.format)
    except UserError as error:
        raise ApiError(400, "invalid_query", str(error)) from error
    ending = "trace.json" if query.format == "trace" else query.format
    subject = "visits" if query.visits else f"run-{query.id}" if query.id else "results"
    filename = f"tensorlap-{subject}.{ending}"
    return Response(
        chunks, mimetype=MEDIA_TYPES[query.format], headers={"Content-Disposition": f"attachment; filename={filename}"}
    )


def _unknown(run_id: UUID) -> ApiError:
    return ApiError(404, "not_found", f"This server has no run {run_id}. Check the link.")
