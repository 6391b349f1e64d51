"""What a request can reach, and who may make one."""

import re
from dataclasses import dataclass, field
from typing import cast
from urllib.parse import urlsplit

from flask import current_app

from tensorlap.common.errors import UserError
from tensorlap.server.conversions.queue import Queue
from tensorlap.server.http.lan import Invitation
from tensorlap.server.http.rates import Rates
from tensorlap.server.limits import Limits
from tensorlap.server.storage.store import Store

LOOPBACK_HOSTS = frozenset({"localhost", "127.0.0.1", "[::1]"})
DEFAULT_PORTS = {"https": 443, "http": 80}


@dataclass(frozen=True)
class Context:
    queue: Queue
    limits: Limits = field(default_factory=Limits)
    owner: str | None = None  # the hash of a token that manages, and lasts as long as this process
    public_origin: str | None = None
    invitation: Invitation | None = None
    for_guests: bool = False  # true of the listener that other devices reach with --lan
    rates: Rates = field(default_factory=Rates)

    @property
    def store(self) -> Store:
        return self.queue.store

    @property
    def hosts(self) -> frozenset[str]:
        invited = self.invitation.hosts if self.invitation and self.for_guests else frozenset()
        return LOOPBACK_HOSTS | invited | {host_name(urlsplit(self.public_origin or "//localhost").netloc)}


def context() -> Context:
    return cast(Context, current_app.extensions["tensorlap"])


def host_name(host: str) -> str:
    return re.sub(r":\d+$", "", host)


def origin_of(public_url: str) -> str:
    """As a browser spells it."""
    try:
        parts = urlsplit(public_url.strip().lower())
        name, port = host_name(parts.netloc), parts.port
    except ValueError:
        parts, name, port = urlsplit(""), "", None
    is_secure = parts.scheme == "https" or (parts.scheme == "http" and name in LOOPBACK_HOSTS)
    if not (is_secure and name) or parts.path.strip("/") or parts.query or parts.fragment or "@" in name:
        raise UserError(
            "The public URL must look like https://models.example.com, with no path. "
            "Browsers give WebGPU and threads only to HTTPS."
        )
    return f"{parts.scheme}://{name}" + ("" if port in (None, DEFAULT_PORTS[parts.scheme]) else f":{port}")
