"""Who is asking, and what they may do."""

import hmac
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urlencode

from flask import g, redirect, request
from werkzeug import Response

from tensorlap.server.http.context import context
from tensorlap.server.http.errors import ApiError
from tensorlap.server.limits import BAD_TOKENS_PER_MINUTE
from tensorlap.server.storage.tokens import TokenKind, digest_of

Access = Literal["anyone", "run", "manage"]

COOKIE_SECONDS = 30 * 86_400
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
NEEDS: dict[Access, str] = {
    "run": "This server needs a token. Open the link that you were given, or make one with `tensorlap token create`.",
    "manage": "Adding and deleting need a token that manages. Open the link that `tensorlap serve` printed, or make "
    "one with `tensorlap token create NAME --manage`.",
}


@dataclass(frozen=True)
class Caller:
    key: str
    kind: TokenKind | None


def is_plain_loopback() -> bool:
    """A proxy that no one has told the server of makes the whole world look local."""
    exposed = context().for_guests or context().public_origin
    return not (exposed or any(name in request.headers for name in PROXY_HEADERS))


def caller() -> Caller:
    if "caller" not in g:
        secret = bearer() or request.cookies.get(_cookie_name(), "")
        kind = _kind_of(secret) if secret else None
        # A cookie may be left from an earlier start, but a program that sends a bad token should hear of it.
        is_local = is_plain_loopback() and not bearer()
        g.caller = Caller(digest_of(secret), kind) if kind else Caller("", "run" if is_local else None)
    found: Caller = g.caller
    return found


def require(access: Access) -> None:
    if access == "anyone":
        return
    asking = caller()
    if asking.kind is None or (access == "manage" and not asking.key):
        if asking.kind is None:
            context().rates.spend(BAD_TOKENS_PER_MINUTE, "requests with no good token", "")
        unknown = "That token is not known here, or has been revoked. Ask for a new one."
        raise ApiError(401, "no_token", unknown if bearer() else NEEDS[access], {"WWW-Authenticate": "Bearer"})
    context().rates.spend(context().limits.requests_per_minute, "requests", asking.key)
    if access == "manage" and asking.kind != "manage":
        raise ApiError(403, "guest", f"This token can only read, and add runs. {NEEDS['manage']}")


def bearer() -> str:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def token_from_link() -> Response | None:
    """Moves it to a cookie, so that it stays out of the address bar and of shared links."""
    if (secret := request.args.get("token")) is None:
        return None
    rest = urlencode([(key, value) for key, value in request.args.items(multi=True) if key != "token"])
    response = redirect(quote(request.path) + (f"?{rest}" if rest else ""), 303)
    return remember(response, secret) if _kind_of(secret) else response


def remember(response: Response, secret: str) -> Response:
    is_secure = request.is_secure or (context().public_origin or "").startswith("https:")
    response.set_cookie(_cookie_name(), secret, COOKIE_SECONDS, secure=is_secure, httponly=True, samesite="Lax")
    return response


def _kind_of(secret: str) -> TokenKind | None:
    digest = digest_of(secret)
    return "manage" if hmac.compare_digest(digest, context().owner or "") else context().store.tokens.kind_of(digest)


def _cookie_name() -> str:
    """Cookies ignore ports, and one computer may run several servers."""
    port = request.host.rpartition(":")[2]
    return f"tensorlap-{port if port.isdecimal() else 443}"
