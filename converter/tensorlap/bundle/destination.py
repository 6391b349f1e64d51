"""The output folder: what may be replaced, and how a failed write leaves it as it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tensorlap.bundle.reading import EXTRAS, EXTRAS_FOLDER, MANIFEST_FILE, MODEL_FILE, SHARD_NAME
from tensorlap.bundle.tfjs_model import Damage, read_json
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.scratch import scratch_folder

STAGING_PREFIX = ".tensorlap-"
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".gitignore"}
# What these wrote can be made again. A model that a browser trained and saved cannot.
CONVERTERS = ("tensorlap", "TensorFlow.js Converter")


def check_destination(out: Path, beside_other_files: bool, source: Path | None = None) -> None:
    try:
        if source is not None and source.resolve() == (out / MODEL_FILE).resolve():
            raise ConversionError(f"{out} holds the source. Give another folder for the bundle.")
        nearest = next(path for path in [out.absolute(), *out.absolute().parents] if path.exists())
        if not nearest.is_dir():
            raise ConversionError(f"{nearest} is a file. Give a new or empty folder for the bundle.")
        if not os.access(nearest, os.W_OK):
            raise ConversionError(f"You may not write to {nearest}. Give another folder for the bundle.")
        foreign = _foreign_entries(out) if out.exists() else []
        if beside_other_files:
            foreign = [name for name in foreign if _is_ours_to_write(out, name.partition("/")[0])]
    except OSError as error:
        raise _unwritable(out, error) from error
    if foreign:
        raise ConversionError(
            f"{out} holds {foreign[0]}, which tensorlap did not write and will not delete. "
            "Give a new or empty folder for the bundle."
        )


@contextmanager
def staged(out: Path, beside_other_files: bool) -> Iterator[Path]:
    """Yield an empty folder whose contents replace the earlier conversion in `out` if the block succeeds.

    It lies inside `out`, which may be a mount point or the working directory and so cannot itself be renamed.
    """
    check_destination(out, beside_other_files)
    created = [path for path in [out, *out.parents] if not path.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        for abandoned in out.glob(f"{STAGING_PREFIX}*"):
            shutil.rmtree(abandoned, ignore_errors=True)  # its own cleaner may be at work too
        with scratch_folder(STAGING_PREFIX, out) as staging:
            new, old = staging / "new", staging / "old"
            new.mkdir()
            old.mkdir()
            yield new
            move_all(
                [(entry, old / entry.name) for entry in _entries(out) if _is_ours_to_write(out, entry.name)]
                + [(entry, out / entry.name) for entry in reversed(_entries(new))]
            )
    except BaseException as error:
        with suppress(OSError):
            for folder in created:
                folder.rmdir()
        if isinstance(error, OSError):
            raise _unwritable(out, error) from error
        raise


def move_all(moves: list[tuple[Path, Path]]) -> None:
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
    entries = [e for e in folder.iterdir() if e.name not in LITTER and not e.name.startswith(STAGING_PREFIX)]
    return sorted(entries, key=lambda entry: (entry.name != MODEL_FILE, entry.name))


def _foreign_entries(out: Path) -> list[str]:
    names = [entry.name for entry in _entries(out)]
    if (out / MANIFEST_FILE).is_file():
        if _was_saved_over(out):
            return [MODEL_FILE]
        inner = [f"{EXTRAS_FOLDER}/{entry.name}" for entry in _entries(out / EXTRAS_FOLDER)]
        strays = [name for name in inner if name not in EXTRAS]
        strays += [f"{part}/{name}" for part in _parts(out) if part in names for name in _foreign_entries(out / part)]
        return [name for name in names if not _is_ours_to_write(out, name)] + strays
    if _holds_a_conversion(out):
        return [name for name in names if name == EXTRAS_FOLDER or not _is_ours_to_write(out, name)]
    return names


def _is_ours_to_write(out: Path, name: str) -> bool:
    is_part = name.startswith("part-") and name in _parts(out)
    return is_part or name in (MODEL_FILE, EXTRAS_FOLDER) or bool(SHARD_NAME.fullmatch(name))


def _parts(bundle: Path) -> list[str]:
    try:
        return [str(part["folder"]) for part in read_json(bundle / MANIFEST_FILE)["parts"]]
    except (Damage, KeyError, TypeError):
        return []


def _was_saved_over(bundle: Path) -> bool:
    """As by a browser that went on training it."""
    try:
        manifest, _ = read_json(bundle / MANIFEST_FILE), read_json(bundle / MODEL_FILE)
    except Damage:
        return False
    is_a_copy = isinstance(manifest, dict) and manifest.get("engine", "tensorlap") is None
    return not is_a_copy and not _holds_a_conversion(bundle)


def _holds_a_conversion(out: Path) -> bool:
    try:
        document = read_json(out / MODEL_FILE)
    except Damage:
        return False
    return isinstance(document, dict) and str(document.get("convertedBy")).startswith(CONVERTERS)


def _unwritable(out: Path, error: OSError) -> ConversionError:
    return ConversionError(f"Could not write to {out}: {summary_of(error)}. Free some space or give another folder.")
