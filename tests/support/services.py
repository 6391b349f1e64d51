"""A real PostgreSQL, Redis or nginx of a test's own, on loopback. One that is not installed fails the test."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.commands import free_port, until


def program(name):
    path = os.pathsep.join(
        [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]), os.environ["PATH"], "/usr/sbin"]
    )
    found = shutil.which(name, path=path)
    assert found, f"{name} is not installed. .ci/run shows how to install it."
    return found


def answers(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def running(command, port=None, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            until(lambda: port is None or answers(port) or process.poll() is not None)
            assert process.poll() is None, command
            yield process
        finally:
            process.terminate()


@contextmanager
def postgresql():
    """Yields its address, without a database's name."""
    # It refuses to run as root.
    options = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if options:
            shutil.chown(folder, "postgres")
        port = free_port()
        subprocess.run(
            [program("initdb"), folder, "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-sync"],
            check=True,
            capture_output=True,
            **options,
        )
        with running(
            [program("postgres"), "-D", folder, "-p", port, "-k", "", "-h", "127.0.0.1"], port, **options
        ) as process:
            until(
                lambda: (
                    subprocess.run([program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]).returncode == 0
                )
            )
            try:
                yield f"postgresql://tester:s3cret@127.0.0.1:{port}"
            finally:
                process.send_signal(2)  # without waiting for its clients


@contextmanager
def redis():
    port = free_port()
    with running([program("redis-server"), "--port", port, "--bind", "127.0.0.1", "--save", ""], port):
        yield f"redis://127.0.0.1:{port}/0"


@contextmanager
def display():
    """Yields the name of a new X display."""
    with running([program("Xvfb"), "-displayfd", 1, "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        yield f":{screen.stdout.readline().strip()}"
