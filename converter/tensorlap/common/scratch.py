"""Temporary folders that go even if their process is killed, as a conversion is when memory runs out."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# Its input ends when its parent does. A browser or a converter may outlive that by a moment, and write again.
CLEANER = """
import shutil, sys, time
sys.stdin.read()
for _ in range(4):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    time.sleep(0.5)
"""


@contextmanager
def scratch_folder(prefix: str = "tensorlap-", parent: Path | None = None) -> Iterator[Path]:
    temporary = tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)
    with ExitStack() as cleaning, temporary as folder:
        # An upload's converter may start no program. Its folders lie in one that the server clears.
        with suppress(PermissionError):
            cleaner = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", CLEANER, folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            cleaning.enter_context(cleaner)
            cleaning.callback(cleaner.kill)
        yield Path(folder)
