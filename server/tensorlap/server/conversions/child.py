"""The converter, in a child process. Its end is the converter's child.py."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import psutil

from tensorlap.bundle.reading import Bundle, read_bundle
from tensorlap.common.errors import UserError
from tensorlap.converter.sources.pytorch.installation import INSTALLER

Kind = Literal["model", "upload", "demo"]


class Child:
    def __init__(self, kind: Kind, source: str, out: Path, verbose: bool, options: Mapping[str, object]) -> None:
        self._out = out
        self._log = out.with_name("log")
        # -P keeps a keras.py in the user's folder from being imported in place of Keras.
        command = [sys.executable, "-P", "-m", "tensorlap.converter.child", kind, source, str(out)]
        # The server's settings hold passwords. Temporary files go where they are cleared even if it is killed.
        private = {name for name in os.environ if name.startswith(("TENSORLAP_", "PG"))} - {
            INSTALLER,
            "TENSORLAP_PYTHON",
        }
        environment = {name: value for name, value in os.environ.items() if name not in private}
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, json.dumps({**options, "verbose": verbose}), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if verbose else log,
                env=environment | {"TMPDIR": str(out.parent)},
                start_new_session=True,  # Ctrl-C is for the parent, which decides what becomes of the work
            )

    def memory_bytes(self) -> int:
        """With that of its descendants: on Windows, a virtual environment's Python only launches the real one."""
        try:
            process = psutil.Process(self._process.pid)
            return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
        except psutil.Error:  # one has just ended
            return 0

    def finish(self, announce: Callable[[str], None]) -> Bundle:
        with self._process as process:
            try:
                for message in map(json.loads, process.stdout or ()):
                    if "error" in message:
                        raise UserError(message["error"], message["status"])
                    announce(message["step"])
                status = process.wait()
            finally:
                self.stop()
        if status:
            last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2][:300]
            cause = "was killed, perhaps for lack of memory" if status < 0 else f"stopped: {last_words or status}"
            raise UserError(f"The converter {cause}. Run `tensorlap convert` with --verbose to see more.", 1)
        return read_bundle(self._out)

    def stop(self) -> None:
        self._process.kill()
