"""Arranges for a package to report its visitors' times to the owner's server."""

import os
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from tensorlap.common.errors import UserError
from tensorlap.server.benchmarking.remote import Remote
from tensorlap.server.records.models import Model
from tensorlap.server.records.visits import MOST_ORIGINS, Origin

USUAL_PORTS = {"http": 80, "https": 443}


def registrar(url: str | None, sites: Sequence[str]) -> Callable[[Model], str] | None:
    """It asks the server at once, so that a wrong address or token is found before a long conversion."""
    if url is None and sites:
        raise UserError("--report-from needs --report-to, with the address of your tensorlap server.")
    if url is None:
        return None
    origins = origins_of(sites)
    if not 0 < len(origins) <= MOST_ORIGINS:
        raise UserError(
            f"Name up to {MOST_ORIGINS} sites that may report, as in --report-from https://app.example.com."
        )
    remote = Remote(url, os.environ.get("TENSORLAP_TOKEN"), "--report-to")
    remote.require_managing()
    return lambda model: remote.reporting_address(model, origins)


def origins_of(sites: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(_origin_of(site) for each in sites for site in each.split(",")))


def _origin_of(site: str) -> str:
    """As a browser spells it."""
    try:
        parts = urlsplit(site.strip().lower())
        host = parts.hostname or ""
        host = f"[{host}]" if ":" in host else host.encode("idna").decode()
        port = "" if parts.port in (None, USUAL_PORTS.get(parts.scheme)) else f":{parts.port}"
        return TypeAdapter(Origin).validate_python(f"{parts.scheme}://{host}{port}")
    except ValueError:
        raise UserError(
            f"--report-from has {site!r}, which is no site's address. Give one like https://example.com, with no *."
        ) from None
