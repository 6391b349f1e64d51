"""Clients on a bad line."""

import socket
import ssl
from contextlib import ExitStack, contextmanager

STALL_SECONDS = 8  # just under the time after which the server drops a silent client


@contextmanager
def stalled_posts(port, path, count, certificate=None):
    """Each has sent its headers and the start of its body."""
    head = (
        f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: application/json\r\nContent-Length: 999\r\n"
    )
    with ExitStack() as connections:
        for _ in range(count):
            connection = socket.create_connection(("127.0.0.1", port))
            if certificate:
                connection = ssl.create_default_context(cafile=certificate).wrap_socket(
                    connection, server_hostname="127.0.0.1"
                )
            connections.enter_context(connection).sendall(f"{head}\r\n{{".encode())
        yield
