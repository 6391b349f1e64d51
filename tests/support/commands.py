"""Run the real command."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "tensorlap.server"]


def tensorlap(*arguments, status=0, env=None, cwd=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "PYTHONUTF8": "1", **(env or {})},
        cwd=cwd,
        timeout=400,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def error_of(*arguments, status=2, **options):
    """The one message with which a command refuses."""
    stderr = tensorlap(*arguments, status=status, **options).stderr
    assert stderr.count("Error: ") == 1, stderr
    return stderr.partition("Error: ")[2]


@dataclass
class Server:
    url: str
    lan_link: str | None
    output: str
    process: subprocess.Popen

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
        self.process.terminate()
        self.process.communicate(timeout=30)


@contextmanager
def serve(*arguments, port=0):
    process = subprocess.Popen(
        [*COMMAND, "serve", "--no-open", "--port", str(port), *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env={**os.environ, "PYTHONUTF8": "1"},
    )
    try:
        output = ""
        while "Ctrl-C" not in output:
            line = process.stdout.readline()
            assert line, output
            output += line
        # The link names this machine's address on its network; tests stay on loopback.
        link = re.search(r"https://[^:]+(:\S+)", output)
        url = re.search(r"http://127.0.0.1:\d+", output)[0]
        yield Server(url, link and f"https://127.0.0.1{link[1]}", output, process)
    finally:
        if process.poll() is None:
            process.terminate()
            process.communicate(timeout=30)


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
