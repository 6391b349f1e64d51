"""The server for gunicorn or any other WSGI server: `gunicorn "tensorlap.server.wsgi:app()"`.

Its settings are the environment variables of `tensorlap serve`. Conversions need a `tensorlap worker` beside it.
"""

import functools
import os
import sys
from pathlib import Path
from typing import cast, get_args

from flask import Flask

from tensorlap.common.errors import UserError
from tensorlap.server.conversions.queue import Queue
from tensorlap.server.hosting.expiry import start_expiring
from tensorlap.server.hosting.logs import LogLevel, start_logging
from tensorlap.server.http.app import create_app
from tensorlap.server.http.context import Context, origin_of
from tensorlap.server.limits import Limits
from tensorlap.server.page_files import require_page
from tensorlap.server.storage.store import Store

GUNICORN_GIVES_UP = 4  # on any other status it starts the process again, for ever


def app() -> Flask:
    try:
        context = _context()
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(GUNICORN_GIVES_UP)

    @functools.cache
    def on_first_request() -> None:
        """No sooner, since a thread does not outlast the fork that follows --preload."""
        start_expiring(context.store)

    application = create_app(context)
    application.before_request(on_first_request)
    return application


def _context() -> Context:
    if not (public_url := _setting("PUBLIC_URL")):
        raise UserError("Set TENSORLAP_PUBLIC_URL to the address at which people reach this server.")
    if (level := _setting("LOG_LEVEL") or "info") not in get_args(LogLevel):
        raise UserError("TENSORLAP_LOG_LEVEL must be error, warning or info.")
    start_logging(cast(LogLevel, level))
    require_page()
    origin = origin_of(public_url)
    limits = Limits(_count("MAX_UPLOAD", Limits.upload_mib), _count("RATE_LIMIT", Limits.requests_per_minute))
    data = _setting("DATA")
    queue = Queue(Store(Path(data) if data else None, _setting("DATABASE")), _setting("QUEUE"))
    queue.check()
    queue.store.close()  # with --preload the process forks next, and connections must not be shared
    return Context(queue, limits, public_origin=origin)


def _setting(name: str) -> str | None:
    return os.environ.get(f"TENSORLAP_{name}") or None


def _count(name: str, default: int) -> int:
    text = (_setting(name) or str(default)).strip()
    if not (text.isdecimal() and int(text)):
        raise UserError(f"TENSORLAP_{name} must be a whole number above 0.")
    return int(text)
