"""What every way of starting a browser provides."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

StillAlive = Callable[[float], bool]  # waits for so many seconds, then says whether the page is still there


@dataclass(frozen=True)
class Launcher:
    open: Callable[[str], AbstractContextManager[StillAlive]]  # a new browser on a URL
    cold_shaders: bool = sys.platform != "darwin"  # Metal keeps its cache outside the profile
    only_with_gpu: bool = False  # its flags hang or crawl on a software renderer


class LaunchFailed(Exception):
    pass


@contextmanager
def fresh_profile() -> Iterator[tuple[Path, dict[str, str]]]:
    """A profile folder, and an environment in which the GPU driver's own shader cache starts empty too."""
    with TemporaryDirectory(prefix="tensorlap-browser-", ignore_cleanup_errors=True) as folder:
        profile, shaders = Path(folder, "profile"), Path(folder, "shaders")
        profile.mkdir()
        shaders.mkdir()
        yield (
            profile,
            {**os.environ, "MESA_SHADER_CACHE_DIR": str(shaders), "__GL_SHADER_DISK_CACHE_PATH": str(shaders)},
        )
