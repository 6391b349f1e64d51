"""Write an output folder so that, whenever the writer is killed, the old output or the new one is there, whole."""

import json
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tensorlap.common import finishing
from tensorlap.common.finishing import HIDDEN, JOURNAL, NEW, READY, finish_replacing
from tensorlap.common.scratch import if_killed, scratch_folder

LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".gitignore"}

# From the new output's folder, and the path that it will have from the destination, to files by name.
StandIns = Callable[[Path, str], Mapping[str, bytes]]


@contextmanager
def replacing(
    out: Path, is_replaced: Callable[[str], bool], entry_files: Sequence[str], stand_ins: StandIns = lambda *_: {}
) -> Iterator[Path]:
    """Yields an empty folder, whose contents take the place of the entries of `out` that `is_replaced` picks.

    `entry_files` name the others, and so arrive last. If those others may have the names of old files, `stand_ins`
    gives entry files that arrive first, and that name them where they lie meanwhile. All of it happens inside `out`,
    which may be a mount point or the working directory, and so cannot itself be renamed.
    """
    created = [path for path in [out, *out.parents] if not path.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        finish_replacing(out)
        for abandoned in out.glob(f"{HIDDEN}*"):
            shutil.rmtree(abandoned, ignore_errors=True)  # its own cleaner may be at work too
        ready = out / f"{READY}{uuid.uuid4().hex[:8]}"
        with scratch_folder(HIDDEN, out) as scratch:
            (new := scratch / "draft" / NEW).mkdir(parents=True)
            yield new
            first = stand_ins(new, f"{ready.name}/{NEW}")
            for name, content in first.items():
                (new.parent / name).write_bytes(content)
            names = sorted(_files_in(new), key=lambda name: Path(name).name in entry_files)
            old = {name for each in out.iterdir() if is_replaced(each.name) for name in _files_in(out, each)}
            put = [*((name, name) for name in first), *((f"{NEW}/{name}", name) for name in names)]
            (new.parent / JOURNAL).write_text(json.dumps({"put": put, "remove": sorted(old - set(names))}))
            with if_killed(finishing.__file__, str(out), ready.name):
                try:
                    new.parent.rename(ready)
                    finish_replacing(out)
                except KeyboardInterrupt:  # what has begun takes only a moment more
                    finish_replacing(out)
                    raise
    except BaseException:
        with suppress(OSError):
            for folder in created:
                folder.rmdir()
        raise


def entries_of(folder: Path) -> list[Path]:
    """Without our own hidden folders, and those files that a system leaves everywhere."""
    return sorted(each for each in folder.iterdir() if each.name not in LITTER and not each.name.startswith(HIDDEN))


def _files_in(root: Path, entry: Path | None = None) -> list[str]:
    paths = [entry or root, *(entry or root).rglob("*")]
    return sorted(path.relative_to(root).as_posix() for path in paths if path.is_file())
