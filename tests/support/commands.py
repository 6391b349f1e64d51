"""Run the real command."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from tests.support.forked import Command

ROOT = Path(__file__).parents[2]
STOPPED = -signal.SIGTERM if sys.platform == "win32" else 0  # there a process cannot catch terminate()
COMMAND = [sys.executable, "-m", "tensorlap.server"]


def tensorlap(*arguments, status=0, env=None, cwd=None):
    with Command(arguments, env, cwd) as command:
        done = subprocess.CompletedProcess(arguments, command.wait(400), command.stdout, command.stderr)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def python(code, folder):
    """Runs code that imports PyTorch, which cannot share a process with TensorFlow. Gives what it printed."""
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def error_of(*arguments, status=2, **options):
    """The one message with which a command refuses."""
    stderr = tensorlap(*arguments, status=status, **options).stderr
    assert stderr.count("Error: ") == 1, stderr
    return stderr.partition("Error: ")[2]


@dataclass
class Server:
    url: str
    lan_link: str | None
    command: Command

    @property
    def process(self):
        return self.command.process

    @property
    def output(self):
        return self.command.stdout + self.command.stderr

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    @property
    def token(self):
        """The one that manages."""
        return re.search(r"until it stops: \S+token=(\S+)", self.output)[1]

    def ask(self, method, path, token=None, **options):
        return requests.request(
            method, self.url + path, headers={"Authorization": f"Bearer {token or self.token}"}, timeout=60, **options
        )

    def get(self, path):
        with urllib.request.urlopen(self.url + path) as response:
            return json.load(response)

    def runs(self):
        return self.get("/api/runs")["runs"][::-1]

    def stop(self):
        """Returns the exit status, which should be STOPPED."""
        return self.command.stop()


@contextmanager
def serve(*arguments, port=0):
    with Command(["serve", "--no-open", "--port", port, *arguments]) as command:
        until(lambda: "Ctrl-C" in command.stdout or not command.process.is_alive())
        assert command.process.is_alive(), command.stdout + command.stderr
        # The link names this machine's address on its network; tests stay on loopback.
        link = re.search(r"https://[^:]+(:\S+)", command.stdout)
        url = re.search(r"http://127.0.0.1:\d+", command.stdout)[0]
        yield Server(url, link and f"https://127.0.0.1{link[1]}", command)


def until(look, seconds=120):
    """Waits for another process. Returns what `look` found."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]
