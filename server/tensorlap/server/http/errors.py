"""One JSON shape for every error."""

import errno
import logging
from collections.abc import Mapping

from flask import Response, request
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge

from tensorlap.common.errors import summary_of
from tensorlap.common.record import Record
from tensorlap.server.storage.database import IF_DAMAGED, DatabaseGone, is_damage

PROBLEMS_SHOWN = 3
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

log = logging.getLogger("tensorlap")


class ErrorDetail(Record):
    code: str
    message: str


class ErrorBody(Record):
    error: ErrorDetail


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers


def invalid(status: int, what: str, error: ValidationError) -> ApiError:
    problems = [
        f"{'.'.join(map(str, problem['loc'])) or what}: {problem['msg']}"[:300]
        for problem in error.errors()[:PROBLEMS_SHOWN]
    ]
    return ApiError(status, f"invalid_{what}", f"{'; '.join(problems)}. See /api/openapi.json.")


def as_json(error: Exception) -> Response:
    known = _as_api_error(error)
    body = ErrorBody(error=ErrorDetail(code=known.code, message=str(known)))
    response = Response(body.model_dump_json(), known.status, known.headers, mimetype="application/json")
    if methods := getattr(error, "valid_methods", None):
        response.allow.update(methods)
    return response


def _as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, RequestEntityTooLarge):
        advice = (
            "Send fewer samples" if request.is_json else "Quantise the model with `tensorlap convert`, and zip that"
        )
        limit = (request.max_content_length or 0) >> 20
        return ApiError(413, "too_large", f"The request is over the limit of {limit:,} MiB. {advice}.")
    if isinstance(error, NotFound):
        return ApiError(404, "not_found", "This server has nothing at that address. Check the link.")
    if isinstance(error, HTTPException):
        return ApiError(error.code or 500, error.name.lower().replace(" ", "_"), error.description or error.name)
    if isinstance(error, DatabaseGone) or is_damage(error):
        message = str(error) if isinstance(error, DatabaseGone) else f"The database is damaged. {IF_DAMAGED}."
        log.error("database_failed", extra={"fields": {"cause": message}})
        return ApiError(503, "storage", message)
    if isinstance(error, OperationalError | PoolTimeout):
        cause = summary_of(getattr(error, "orig", None) or error)
        log.error("database_failed", extra={"fields": {"cause": cause}})
        return ApiError(
            503, "storage", f"The database failed ({cause}). Check that it is running and has room, and try again."
        )
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        log.error("disk_full")
        return ApiError(507, "disk_full", "The server's disk is full, and nothing was stored. Delete some models.")
    log.error("unhandled_error", exc_info=error)
    return ApiError(500, "internal", "The server met a fault of its own. Its log has the details.")
