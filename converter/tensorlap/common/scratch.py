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
    with if_killed("-c", CLEANER, temporary.name), temporary as folder:
        yield Path(folder)


@contextmanager
def if_killed(*arguments: str) -> Iterator[None]:
    """Keeps a Python with these arguments beside the block. Its input ends only if this process dies within it."""
    with ExitStack() as cleanup:
        # An upload's converter may start no program. Its folders lie in one that the server clears.
        with suppress(PermissionError):
            helper = subprocess.Popen(
                [sys.executable, "-I", "-S", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            cleanup.enter_context(helper)
            cleanup.callback(helper.kill)
        yield
