"""The output folder: what may be replaced, and how a failed write leaves it as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tensorlap.converter.bundle import EXTRAS_FOLDER, MANIFEST_FILE, MODEL_FILE, REFERENCE_FILE, SHARD_NAME
from tensorlap.converter.errors import ConversionError, gist

STAGING_PREFIX = ".tensorlap-"
DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_destination(out: Path) -> None:
    try:
        nearest = next(path for path in [out.absolute(), *out.absolute().parents] if path.exists())
        if not nearest.is_dir():
            raise ConversionError(f"{nearest} is a file. Give a new or empty folder for the bundle.")
        if not os.access(nearest, os.W_OK):
            raise ConversionError(f"You may not write to {nearest}. Give another folder for the bundle.")
        foreign = _foreign_entries(out) if out.exists() else []
    except OSError as error:
        raise _unwritable(out, error) from error
    if foreign:
        raise ConversionError(
            f"{out} holds {foreign[0]}, which tensorlap did not write and will not delete. "
            "Give a new or empty folder for the bundle."
        )


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield an empty folder whose contents replace those of `out` if the block succeeds.

    It lies inside `out`, which may be a mount point or the working directory and so cannot itself be renamed.
    """
    check_destination(out)
    created = [path for path in [out, *out.parents] if not path.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        for abandoned in out.glob(f"{STAGING_PREFIX}*"):
            shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=out) as staging:
            new, old = Path(staging, "new"), Path(staging, "old")
            new.mkdir()
            old.mkdir()
            yield new
            _move_all(
                [(entry, old / entry.name) for entry in _entries(out)]
                + [(entry, out / entry.name) for entry in reversed(_entries(new))]
            )
    except BaseException as error:
        with suppress(OSError):
            for folder in created:
                folder.rmdir()
        if isinstance(error, OSError):
            raise _unwritable(out, error) from error
        raise


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            done.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.rename(source)
        raise


def _entries(folder: Path) -> list[Path]:
    """model.json first: it is the first to leave and the last to arrive, so it never names absent shards."""
    entries = [e for e in folder.iterdir() if e.name not in DESKTOP_LITTER and not e.name.startswith(STAGING_PREFIX)]
    return sorted(entries, key=lambda entry: (entry.name != MODEL_FILE, entry.name))


def _foreign_entries(out: Path) -> list[str]:
    names = [entry.name for entry in _entries(out)]
    if not (out / MANIFEST_FILE).is_file():
        return names
    names += [f"{EXTRAS_FOLDER}/{entry.name}" for entry in _entries(out / EXTRAS_FOLDER)]
    ours = (MODEL_FILE, EXTRAS_FOLDER, MANIFEST_FILE, REFERENCE_FILE)
    return [name for name in names if name not in ours and not SHARD_NAME.fullmatch(name)]


def _unwritable(out: Path, error: OSError) -> ConversionError:
    return ConversionError(f"Could not write to {out}: {gist(error)}. Free some space or give another folder.")
