"""The built page, and bundles."""

import re
from pathlib import Path

from flask import Blueprint, request, send_from_directory
from werkzeug import Response
from werkzeug.exceptions import NotFound

from tensorlap.server.http.access import require, token_from_link
from tensorlap.server.http.context import context
from tensorlap.server.http.errors import as_json
from tensorlap.server.page_files import PAGE_FOLDER

YEAR_SECONDS = 365 * 86_400
# Python takes its own table from the registry on Windows, where .js is often text/plain.
MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
    ".json": "application/json",
}

blueprint = Blueprint("files", __name__)


@blueprint.get("/")
@blueprint.get("/<any(draw, tune, results, compare, lab, device, upload):view>")
@blueprint.get("/lab/<record>")
@blueprint.get("/<any(runs, benchmarks, tunings):view>/<uuid:record>")
@blueprint.get("/models/<string(length=20):record>")
def page(**_: object) -> Response:
    """The page's own files hold no data, and must load for it to ask for a token."""
    return token_from_link() or send_from_directory(PAGE_FOLDER, "index.html", mimetype=MEDIA_TYPES[".html"])


@blueprint.app_errorhandler(NotFound)
def not_found(error: NotFound) -> Response:
    """Someone who mistyped an address gets the page, which says so. A program gets the usual JSON."""
    wants_a_page = MEDIA_TYPES[".html"] in request.accept_mimetypes.values()
    if request.url_rule or request.path.startswith("/api/") or not wants_a_page:
        return as_json(error)
    return Response((PAGE_FOLDER / "index.html").read_bytes(), 404, mimetype=MEDIA_TYPES[".html"])


@blueprint.get("/frame.html")
def frame() -> Response:
    return send_from_directory(PAGE_FOLDER, "frame.html", mimetype=MEDIA_TYPES[".html"])


@blueprint.get("/assets/<path:name>")
def asset(name: str) -> Response:
    return _immutable(PAGE_FOLDER / "assets", name)


@blueprint.get("/bundles/<bundle_id>/<path:name>")
def bundle_file(bundle_id: str, name: str) -> Response:
    require("run")
    if not re.fullmatch("[0-9a-f]{20}", bundle_id):
        raise NotFound
    return _immutable(context().store.bundle_folder(bundle_id), name)


def _immutable(folder: Path, name: str) -> Response:
    media_type = MEDIA_TYPES.get(Path(name).suffix, "application/octet-stream")
    response = send_from_directory(folder, name, mimetype=media_type)
    response.headers["Cache-Control"] = f"private, max-age={YEAR_SECONDS}, immutable"
    return response
