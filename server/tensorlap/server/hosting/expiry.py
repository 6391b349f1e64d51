"""Deletes visitors' old reports, whether or not any more arrive."""

import threading
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from tensorlap.common.errors import UserError
from tensorlap.server.storage.store import Store

EVERY_SECONDS = 600


def start_expiring(store: Store) -> Callable[[], None]:
    """At once, and then every so often. Returns how to stop."""
    stopped = threading.Event()

    def expire() -> None:
        with suppress(SQLAlchemyError, UserError):  # requests report a database that is away
            store.visits.expire()

    def keep_expiring() -> None:
        while not stopped.wait(EVERY_SECONDS):
            expire()

    expire()
    threading.Thread(target=keep_expiring, daemon=True).start()
    return stopped.set
