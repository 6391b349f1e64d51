"""The command in a process of its own, forked from one that has already imported the server.

Those imports take most of a short command's time. Where there is no fork, the process starts afresh.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

PRELOADED = [
    "alembic.command",
    "playwright.sync_api",
    "tensorlap.server.cli",
    "tensorlap.server.conversions.worker",
    "tensorlap.server.hosting.serving",
]

if "forkserver" in multiprocessing.get_all_start_methods():
    PROCESSES = multiprocessing.get_context("forkserver")
    PROCESSES.set_forkserver_preload(PRELOADED)
else:
    PROCESSES = multiprocessing.get_context("spawn")


class Command:
    """Running from the moment it is made, until the end of its `with` block at the latest."""

    def __init__(self, arguments, env=None, cwd=None):
        self._folder = tempfile.TemporaryDirectory()
        self._logs = [Path(self._folder.name, name) for name in ("stdout", "stderr")]
        for log in self._logs:
            log.touch()
        given = [*map(str, arguments)], {**os.environ, **(env or {})}, cwd or Path.cwd(), self._logs
        self.process = PROCESSES.Process(target=_run, args=given)
        self.process.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._folder:
            self.stop()

    @property
    def stdout(self):
        return self._logs[0].read_text(encoding="utf-8", errors="replace")

    @property
    def stderr(self):
        return self._logs[1].read_text(encoding="utf-8", errors="replace")

    def wait(self, seconds):
        """Returns the exit status."""
        self.process.join(seconds)
        assert self.process.exitcode is not None, f"It still runs after {seconds} s.\n{self.stdout}{self.stderr}"
        return self.process.exitcode

    def stop(self):
        """Returns the exit status."""
        if self.process.is_alive():
            self.process.terminate()
        return self.wait(30)


def _run(arguments, env, cwd, logs):
    from tensorlap.server.cli import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for stream, log in zip((sys.stdout, sys.stderr), logs, strict=True):
        with log.open("ab") as file:
            os.dup2(file.fileno(), stream.fileno())
        stream.reconfigure(encoding="utf-8")
    sys.argv[1:] = arguments
    main()
