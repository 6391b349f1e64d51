import json
from typing import Literal

from werkzeug import Response

from tensorlap.common.record import Record
from tensorlap.server.http.context import context
from tensorlap.server.http.openapi import document
from tensorlap.server.http.routing import JSON, api


class Health(Record):
    status: Literal["ok"] = "ok"


@api.route("GET", "/healthz", "anyone")
def health() -> Health:
    """Whether the server is up."""
    context().store.database.require_present()
    return Health()


@api.route("GET", "/api/openapi.json", "run", gives=(JSON,))
def openapi() -> Response:
    """This document."""
    return Response(json.dumps(document(api)), mimetype=JSON)
