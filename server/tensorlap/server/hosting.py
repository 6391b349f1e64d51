"""Run an app on cheroot, a production WSGI server, in a thread."""

import errno
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cheroot import wsgi
from cheroot.ssl import Adapter
from flask import Flask

from tensorlap.converter.errors import UserError, gist

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
THREADS, BACKLOG = 12, 128


class _Server(wsgi.Server):
    def error_log(self, msg: str = "", level: int = 20, traceback: bool = False) -> None:
        # Browsers drop connections all the time, most of all over a certificate that they have not accepted yet.
        if traceback and not isinstance(sys.exception(), OSError):
            super().error_log(msg, level, traceback)


def require_free_port(host: str, port: int) -> None:
    try:
        with socket.create_server((host, port)):
            pass
    except OSError as error:
        raise _unusable(port, error) from error


@contextmanager
def hosted(app: Flask, host: str = LOOPBACK, port: int = 0, tls: Adapter | None = None) -> Iterator[int]:
    """Yields the port; 0 asks for any free one."""
    server: Any = _Server((host, port), app, THREADS, request_queue_size=BACKLOG, shutdown_timeout=1)
    server.ssl_adapter = tls
    server.expiration_interval = 0.1  # also how long it takes to notice a request to stop
    try:
        server.prepare()
    except OSError as error:
        raise _unusable(port, error) from error
    thread = threading.Thread(target=server.serve, daemon=True)
    thread.start()
    try:
        yield server.bind_addr[1]
    finally:
        server.stop()
        thread.join()


def _unusable(port: int, error: OSError) -> UserError:
    cause = "is in use, perhaps by another tensorlap" if error.errno == errno.EADDRINUSE else f"failed: {gist(error)}"
    return UserError(f"Port {port} {cause}. Choose another with --port, or any free one with --port 0.")
