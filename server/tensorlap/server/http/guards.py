"""Who may ask, and the headers on every answer."""

import hmac
import re
from urllib.parse import quote, urlencode

from flask import Response, redirect, request
from werkzeug import Response as BaseResponse

from tensorlap.server.http.context import context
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
OPEN_TO_ALL = {"files.page", "files.asset", "api.health"}
GUEST_WRITES = {"api.add_run", "api.continue_tuning"}
COOKIE_SECONDS = 30 * 86_400


def add_security_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def refuse_other_sites() -> None:
    """A foreign Host is how DNS rebinding arrives; a foreign Origin is another site's script."""
    host = request.headers.get("Host", "").lower()
    name = re.sub(r":\d+$", "", host)
    wildcard = "*." + name.partition(".")[2]
    if not context().hosts & {name, wildcard}:
        raise ApiError(403, "foreign_host", "This server does not answer to that name. Use the address it printed.")
    origin = request.headers.get("Origin")
    if origin is not None and origin.lower() != f"{request.scheme}://{host}":
        raise ApiError(403, "foreign_origin", "Requests from other sites are refused. Use this server's own page.")


def admit_guest() -> BaseResponse | None:
    invitation = context().invitation
    if not (invitation and context().for_guests):
        return None

    def is_token(offered: str) -> bool:
        return hmac.compare_digest(offered.encode(errors="replace"), invitation.token.encode())

    # Cookies ignore ports, and one computer may run several servers.
    cookie = f"tensorlap-{invitation.port}"
    if request.endpoint == "files.page" and is_token(request.args.get("token", "")):
        # The token moves to a cookie, so that it stays out of the address bar and of shared links.
        rest = urlencode([(key, value) for key, value in request.args.items(multi=True) if key != "token"])
        response = redirect(quote(request.path) + (f"?{rest}" if rest else ""), 303)
        response.set_cookie(cookie, invitation.token, COOKIE_SECONDS, secure=True, httponly=True, samesite="Lax")
        return response
    if request.endpoint in OPEN_TO_ALL:
        return None
    bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if not (is_token(bearer) or is_token(request.cookies.get(cookie, ""))):
        raise ApiError(401, "no_token", "Open the link or scan the QR code that `tensorlap serve --lan` shows.")
    if request.method not in ("GET", "HEAD") and request.endpoint not in GUEST_WRITES:
        raise ApiError(403, "guest", "This link can read models and runs and add runs. Use the server's own computer.")
    return None
