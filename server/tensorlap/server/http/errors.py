"""One JSON shape for every error."""

from flask import Response, current_app
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from tensorlap.converter.errors import gist
from tensorlap.converter.manifest import Record

PROBLEMS_SHOWN = 3


class ErrorDetail(Record):
    code: str
    message: str


class ErrorBody(Record):
    error: ErrorDetail


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def invalid(status: int, what: str, error: ValidationError) -> ApiError:
    problems = [
        f"{'.'.join(map(str, problem['loc'])) or what}: {problem['msg']}"[:300]
        for problem in error.errors()[:PROBLEMS_SHOWN]
    ]
    return ApiError(status, f"invalid_{what}", f"{'; '.join(problems)}. See /api/openapi.json.")


def as_json(error: Exception) -> Response:
    known = _as_api_error(error)
    body = ErrorBody(error=ErrorDetail(code=known.code, message=str(known)))
    response = Response(body.model_dump_json(), known.status, mimetype="application/json")
    if methods := getattr(error, "valid_methods", None):
        response.allow.update(methods)
    return response


def _as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, RequestEntityTooLarge):
        limit = current_app.config["MAX_CONTENT_LENGTH"] // 2**20
        return ApiError(413, "too_large", f"The request is over the limit of {limit} MiB. Send fewer samples.")
    if isinstance(error, HTTPException):
        return ApiError(error.code or 500, error.name.lower().replace(" ", "_"), error.description or error.name)
    if isinstance(error, OperationalError):
        return ApiError(503, "storage", f"The database failed: {gist(error.orig or error)}. Try again later.")
    current_app.logger.error("Unhandled error", exc_info=error)
    return ApiError(500, "internal", "The server met a fault of its own. Its terminal shows the details.")
