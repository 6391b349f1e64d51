"""Reports from the visitors of shipped packages. Only `add_visit` may be asked from another site."""

from datetime import UTC, datetime

from flask import request
from pydantic import ValidationError
from werkzeug import Response

from tensorlap.bundle.names import usable_name
from tensorlap.common.record import Record
from tensorlap.server.analysis.visits import VisitSummary, summarise
from tensorlap.server.http.context import context
from tensorlap.server.http.errors import ApiError, invalid
from tensorlap.server.http.routes.models import get_model
from tensorlap.server.http.routing import api
from tensorlap.server.limits import VISIT_BYTES, VISITS_PER_MINUTE
from tensorlap.server.records.fields import BundleId
from tensorlap.server.records.models import Model
from tensorlap.server.records.visits import Key, Origins, ReceivedVisit, ReportKey, Visit

MOST_SUMMARISED = 20_000


class KeyRequest(Record):
    model: Model
    origins: Origins


class KeyList(Record):
    keys: list[ReportKey]


@api.route("POST", "/api/report-keys", "manage")
def issue_report_key(body: KeyRequest) -> ReportKey:
    """Record a version of a model, and give the key with which its package reports. `ship --report-to` asks this."""
    store = context().store
    with store.database.writing() as connection:
        store.insert_model(connection, body.model)
        return store.visits.issue_key(connection, usable_name(body.model.name), body.origins)


@api.route("GET", "/api/report-keys", "manage")
def list_report_keys() -> KeyList:
    """Each model's key, with the origins that may use it."""
    return KeyList(keys=context().store.visits.find_keys())


@api.route("DELETE", "/api/report-keys/{key}", "manage", statuses=(204,))
def revoke_report_key(key: Key) -> None:
    """Refuse every later report with this key."""
    if not context().store.visits.revoke_key(key):
        raise _unknown_key()


@api.route("POST", "/api/visits/{key}", "anyone", statuses=(204,), takes="text/plain")
def add_visit(key: Key) -> Response:
    """Store a package's report of one load, which is JSON sent as plain text."""
    store, origin = context().store, request.headers.get("Origin", "")
    if not (found := next(iter(store.visits.find_keys(key=key)), None)):
        raise _unknown_key()
    if origin not in found.origins:
        raise ApiError(403, "foreign_origin", "This site may not report. Ship again with it in --report-from.")
    context().rates.spend(VISITS_PER_MINUTE, "reports", key)
    if not 0 < (request.content_length or 0) <= VISIT_BYTES:
        raise ApiError(413, "too_large", f"A report must state its length, and have at most {VISIT_BYTES:,} bytes.")
    try:
        visit = Visit.model_validate_json(request.get_data(), strict=True)
    except ValidationError as error:
        raise invalid(400, "body", error) from error
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    with store.database.writing() as connection:
        if store.name_of(connection, visit.bundle) != found.model:
            raise ApiError(403, "other_model", "The key is not for that version of a model. Ship it again.")
        store.visits.add(connection, [ReceivedVisit(**visit.model_dump(), received_at=hour)])
    return Response(status=204, headers={"Access-Control-Allow-Origin": origin, "Vary": "Origin"})


@api.route("GET", "/api/models/{model_id}/visits", "run")
def summarise_visits(model_id: BundleId) -> VisitSummary:
    """The times, fallbacks and failures of a version's latest 20,000 visits."""
    return summarise(context().store.visits.latest(get_model(model_id).id, MOST_SUMMARISED))


def _unknown_key() -> ApiError:
    return ApiError(404, "unknown_key", "That key is not known here, or has been revoked. Ship the model again.")
