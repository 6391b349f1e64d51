"""Keep an upload's conversion from programs and the network, in case the screening has missed something."""

import os
import sys
from collections.abc import Sequence
from typing import Any

FORBIDDEN_EVENTS = ("os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system", "socket.connect", "subprocess.")
IS_CONFINED = "TENSORLAP_CONFINED"  # tells the one program that may start to confine itself too


def confine(allowed: Sequence[str] = ()) -> None:
    """For good. Only the command `allowed` may still be run."""
    from subprocess import list2cmdline

    def forbid(event: str, arguments: tuple[Any, ...]) -> None:
        is_start = event in ("subprocess.Popen", "os.posix_spawn")
        if is_start and allowed and arguments[1] in (list(allowed), list2cmdline(allowed)):
            return
        if event.startswith(FORBIDDEN_EVENTS):
            raise PermissionError(f"an upload may not use {event}")

    os.environ[IS_CONFINED] = "1"
    sys.addaudithook(forbid)
