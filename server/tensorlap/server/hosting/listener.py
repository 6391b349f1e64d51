"""Run an app on cheroot, a production WSGI server, in a thread."""

import errno
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cheroot import wsgi
from cheroot.server import HTTPConnection, HTTPRequest
from cheroot.ssl import Adapter
from flask import Flask

from tensorlap.common.errors import UserError, summary_of

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
THREADS, MOST_THREADS, BACKLOG = 12, 256, 128
LARGEST_DRAINED_BYTES, SHUTDOWN_SECONDS = 2**22, 2


class _Request(HTTPRequest):
    def send_headers(self) -> None:
        # To keep the connection, cheroot would read all of a refused upload into memory first.
        if getattr(self.rfile, "remaining", 0) > LARGEST_DRAINED_BYTES or (self.chunked_read and not self.rfile.closed):
            self.close_connection = True
        super().send_headers()


class _Connection(HTTPConnection):
    RequestHandlerClass = _Request


class _Server(wsgi.Server):
    ConnectionClass = _Connection
    max_request_header_size = 2**16

    def process_conn(self, conn: HTTPConnection) -> None:
        # A request holds its thread while its body arrives, and others must not wait for a slow one.
        pool: Any = self.requests
        if pool.idle <= pool.qsize:
            pool.grow(1)
        super().process_conn(conn)

    def error_log(self, msg: str = "", level: int = 20, traceback: bool = False) -> None:
        # Browsers drop connections all the time, most of all over a certificate that they have not accepted yet.
        if traceback and not isinstance(sys.exception(), OSError):
            logging.getLogger("tensorlap").error("connection_fault", exc_info=True)


def require_free_port(host: str, port: int) -> None:
    try:
        with socket.create_server((host, port)):
            pass
    except OSError as error:
        raise _unusable(port, error) from error


@contextmanager
def hosted(app: Flask, host: str = LOOPBACK, port: int = 0, tls: Adapter | None = None) -> Iterator[int]:
    """Yields the port; 0 asks for any free one."""
    server: Any = _Server(
        (host, port), app, THREADS, max=MOST_THREADS, request_queue_size=BACKLOG, shutdown_timeout=SHUTDOWN_SECONDS
    )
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
    cause = (
        "is in use, perhaps by another tensorlap" if error.errno == errno.EADDRINUSE else f"failed: {summary_of(error)}"
    )
    return UserError(f"Port {port} {cause}. Choose another with --port, or any free one with --port 0.")
