"""What a request can reach."""

from dataclasses import dataclass
from typing import cast

from flask import current_app

from tensorlap.server.demos import Demos
from tensorlap.server.lan import Invitation
from tensorlap.server.storage.store import Store

LOOPBACK_HOSTS = frozenset({"localhost", "127.0.0.1", "[::1]"})


@dataclass(frozen=True)
class Context:
    store: Store
    demos: Demos
    invitation: Invitation | None = None
    for_guests: bool = False  # true of the listener that other devices reach, where the token is needed

    @property
    def hosts(self) -> frozenset[str]:
        return LOOPBACK_HOSTS | self.invitation.hosts if self.invitation and self.for_guests else LOOPBACK_HOSTS


def context() -> Context:
    return cast(Context, current_app.extensions["tensorlap"])
