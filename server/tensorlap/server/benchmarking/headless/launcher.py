"""What every way of starting a browser provides."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tensorlap.common.scratch import scratch_folder

SCRIPT_BYTES = 4096

StillAlive = Callable[[float], bool]  # waits for so many seconds, then says whether the page is still there


@dataclass(frozen=True)
class Launcher:
    open: Callable[[str], AbstractContextManager[StillAlive]]  # a new browser on a URL
    cold_shaders: bool = sys.platform != "darwin"  # Metal keeps its cache outside the profile
    only_with_gpu: bool = False  # its flags hang or crawl on a software renderer


class LaunchFailed(Exception):
    pass


@contextmanager
def fresh_profile(program: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """A profile folder, and an environment in which the GPU driver's own shader cache starts empty too."""
    with scratch_folder("tensorlap-browser-", _snap_folder(program)) as folder:
        profile, shaders = folder / "profile", folder / "shaders"
        profile.mkdir()
        shaders.mkdir()
        yield (
            profile,
            {**os.environ, "MESA_SHADER_CACHE_DIR": str(shaders), "__GL_SHADER_DISK_CACHE_PATH": str(shaders)},
        )


def _snap_folder(program: Path) -> Path | None:
    """A snap cannot see the system's temporary folder. Ubuntu's /usr/bin/firefox is a script that starts one."""
    with suppress(OSError), program.open("rb") as file:
        if snap := re.search(rb"/snap/bin/([a-z0-9_-]+)", bytes(program) + b" " + file.read(SCRIPT_BYTES)):
            folder = Path.home() / "snap" / snap[1].decode() / "common"
            folder.mkdir(parents=True, exist_ok=True)
            return folder
    return None
