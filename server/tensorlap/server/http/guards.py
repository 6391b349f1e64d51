"""Which sites may ask, and the headers and the log line of every answer."""

import logging
import time

from flask import Response, g, request

from tensorlap.server.http.context import context, host_name
from tensorlap.server.http.errors import ApiError

# TF.js's WASM backend starts its threads from blob: URLs, and hangs without them.
POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval' blob:; worker-src 'self' blob:; connect-src 'self'; "
    "style-src 'self'; img-src 'self'; frame-src 'self'; frame-ancestors 'self'; base-uri 'none'; form-action 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    # Together these two give the page threads and a fine clock.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

log = logging.getLogger("tensorlap")


def add_security_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def refuse_other_sites() -> None:
    """A foreign Host is how DNS rebinding arrives; a foreign Origin is another site's script."""
    host = request.headers.get("Host", "").lower()
    name = host_name(host)
    wildcard = "*." + name.partition(".")[2]
    if not context().hosts & {name, wildcard}:
        raise ApiError(403, "foreign_host", "This server does not answer to that name. Use the address it printed.")
    if request.endpoint == "api.add_visit":  # which holds the origin to its key's own list
        return
    origin = request.headers.get("Origin")
    if origin is not None and origin.lower() not in (f"{request.scheme}://{host}", context().public_origin):
        raise ApiError(403, "foreign_origin", "Requests from other sites are refused. Use this server's own page.")


def start_clock() -> None:
    g.started = time.monotonic()


def log_request(response: Response) -> Response:
    """By its route, since a path or a query may hold anything."""
    fields = {
        "method": request.method if request.url_rule else None,
        "route": request.url_rule and request.url_rule.rule,
        "status": response.status_code,
        "ms": round(1000 * (time.monotonic() - g.started), 1),
    }
    log.info("request", extra={"fields": fields})
    return response
