from typing import IO, cast
from uuid import UUID

from flask import request
from werkzeug.exceptions import ClientDisconnected
from werkzeug.wsgi import LimitedStream

from tensorlap.common.errors import UserError
from tensorlap.common.record import Record
from tensorlap.server.conversions.queue import LABELS_STEM, UPLOAD_FILE
from tensorlap.server.http.access import caller
from tensorlap.server.http.context import context
from tensorlap.server.http.errors import ApiError
from tensorlap.server.http.routing import api
from tensorlap.server.limits import UPLOADS_PER_MINUTE, WAITING_JOBS
from tensorlap.server.records.conversions import Conversion, ConversionRequest

LISTED = 50


class UploadQuery(ConversionRequest, extra="forbid"):
    """A misspelt option would otherwise give another model than the one that was asked for."""


class ConversionList(Record):
    conversions: list[Conversion]


@api.route("POST", "/api/conversions", "manage", statuses=(202,), takes="application/octet-stream")
def upload_model(query: UploadQuery) -> Conversion:
    """Convert a model. The body is its file, or an archive of a SavedModel, a TF.js model or a bundle.

    To give labels too, send a multipart form with the files `model` and `labels`.
    """
    try:
        query.options()
    except UserError as error:
        raise ApiError(400, "invalid_query", str(error)) from error
    if not (request.content_length or "Transfer-Encoding" in request.headers):
        raise ApiError(400, "invalid_body", f"{query.filename} is empty (0 bytes). Copy or save the model again.")
    request.max_content_length = context().limits.upload_mib * 2**20
    content = request.stream  # refuses one that says it is too large, before any of it is read
    context().rates.spend(UPLOADS_PER_MINUTE, "uploads", caller().key)
    if len(context().store.jobs.unfinished()) >= WAITING_JOBS:
        message = f"{WAITING_JOBS} conversions are waiting, which is the limit. Try again when some have ended."
        raise ApiError(429, "too_many", message, {"Retry-After": "60"})
    is_form = request.mimetype.startswith("multipart/")
    try:
        return context().queue.submit(query, _files_of_form() if is_form else {UPLOAD_FILE: _whole(content)})
    except ClientDisconnected as error:
        raise ApiError(400, "invalid_body", "Only a part of the file arrived. Send it again.") from error


def _whole(content: IO[bytes]) -> IO[bytes]:
    """Raises if less arrives than was declared, which a WSGI server takes for the end of the body."""
    return cast(IO[bytes], LimitedStream(content, request.content_length)) if request.content_length else content


def _files_of_form() -> dict[str, IO[bytes]]:
    if "model" not in request.files or request.form or request.files.keys() - {"model", "labels"}:
        message = "Send the file itself as the body, or a whole form of no more than the files `model` and `labels`."
        raise ApiError(415, "not_a_file", message)
    files = {UPLOAD_FILE: request.files["model"].stream}
    if labels := request.files.get("labels"):
        is_json = (labels.filename or "").lower().endswith(".json")
        files[f"{LABELS_STEM}.{'json' if is_json else 'txt'}"] = labels.stream
    return files


@api.route("GET", "/api/conversions", "manage")
def list_conversions() -> ConversionList:
    """The latest 50 uploads, newest first."""
    context().queue.recover()
    return ConversionList(conversions=context().store.jobs.newest(LISTED))


@api.route("GET", "/api/conversions/{conversion_id}", "manage")
def get_conversion(conversion_id: UUID) -> Conversion:
    """How far one has got."""
    context().queue.recover()
    return _found(context().store.jobs.get(conversion_id), conversion_id)


@api.route("POST", "/api/conversions/{conversion_id}/cancel", "manage")
def cancel_conversion(conversion_id: UUID) -> Conversion:
    """Stop one. If it has ended already, it stays as it is."""
    return _found(context().queue.cancel(conversion_id), conversion_id)


def _found(conversion: Conversion | None, conversion_id: UUID) -> Conversion:
    if conversion is None:
        raise ApiError(404, "not_found", f"This server has no conversion {conversion_id}. Check the id.")
    return conversion
