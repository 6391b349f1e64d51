"""The sites from which a package may report its visitors' times."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from tensorlap.common.errors import UserError
from tensorlap.server.records.visits import MOST_ORIGINS, Origin

USUAL_PORTS = {"http": 80, "https": 443}


def reporting_origins(url: str | None, sites: Sequence[str]) -> list[str]:
    """From --report-to and --report-from."""
    if url is None and sites:
        raise UserError("--report-from needs --report-to, with the address of your tensorlap server.")
    origins = list(dict.fromkeys(_origin_of(site) for each in sites for site in each.split(",")))
    if url is not None and not 0 < len(origins) <= MOST_ORIGINS:
        raise UserError(f"Name 1 to {MOST_ORIGINS} sites that may report, as in --report-from https://app.example.com.")
    return origins


def _origin_of(site: str) -> str:
    """As a browser spells it."""
    try:
        parts = urlsplit(site.strip().lower())
        host = (parts.hostname or "").encode("idna").decode()
        port = "" if parts.port in (None, USUAL_PORTS.get(parts.scheme)) else f":{parts.port}"
        return TypeAdapter(Origin).validate_python(f"{parts.scheme}://{host}{port}")
    except ValueError:
        raise UserError(
            f"--report-from has {site!r}, which is no site's address. Give one like https://example.com, with no *."
        ) from None
