"""Write a file whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tensorlap.common.errors import UserError, summary_of


def check_output(path: Path) -> None:
    """For use before the work whose result goes there."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give a file's name.")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(path if path.exists() else nearest, os.W_OK):
        raise UserError(f"{path} cannot be written. Give a file in a folder that you may write to.")


def write_output(path: Path, chunks: Iterable[str | bytes]) -> None:
    # Devices, pipes and links such as /dev/stdout must be written to, not replaced.
    in_place = path.is_symlink() or (path.exists() and not path.is_file())
    target = path if in_place else path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with target.open("wb") as file:
                file.writelines(as_bytes(chunks))
            if not in_place:
                target.replace(path)
        finally:
            if not in_place:
                target.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Could not write {path}: {summary_of(error)}. Free some space or give another path."
        ) from error


def as_bytes(chunks: Iterable[str | bytes]) -> Iterator[bytes]:
    return (chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
