"""Unpack a zip or tar file, within limits and inside its folder."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.sources.model_file import MAX_BYTES, ZIP_MAGIC, incomplete

MAX_FILES = 10_000
MAGICS = (ZIP_MAGIC, b"\x1f\x8b", b"BZh", b"\xfd7zXZ")  # zip, gzip, bzip2 and xz

Member = tuple[str, int, Callable[[], IO[bytes] | None]]  # a plain file's name, size and content


def is_archive(path: Path, head: bytes) -> bool:
    return head.startswith(MAGICS) or tarfile.is_tarfile(path)


def unpack(path: Path, folder: Path, max_bytes: int = MAX_BYTES) -> None:
    total = 0
    try:
        for count, (name, size, content) in enumerate(_members(path), 1):
            total += size
            if total > max_bytes or count > MAX_FILES:
                limit = f"{max_bytes >> 30} GiB" if max_bytes % 2**30 == 0 else f"{max_bytes >> 20} MiB"
                raise ConversionError(f"{path} holds over {limit} or {MAX_FILES:,} files. Unpack it yourself.")
            relative = PurePosixPath(name.replace("\\", "/"))
            if relative.is_absolute() or ".." in relative.parts or ":" in name:
                raise ConversionError(f"{path} names a file outside itself, {name}. Pack the model's folder alone.")
            target = folder.joinpath(*relative.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            if source := content():
                with source, target.open("wb") as file:
                    shutil.copyfileobj(source, file)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise incomplete(path) from error
    except (OSError, RuntimeError) as error:  # a zip with a password gives the second
        raise ConversionError(f"{path} cannot be unpacked: {summary_of(error)}. Unpack it yourself.") from error


def _members(path: Path) -> Iterator[Member]:
    if zipfile.is_zipfile(path) and not tarfile.is_tarfile(path):
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                if not entry.filename.endswith(("/", "\\")):
                    yield entry.filename, entry.file_size, partial(zipped.open, entry)
    else:
        with tarfile.open(path) as tarred:
            yield from ((each.name, each.size, partial(tarred.extractfile, each)) for each in tarred if each.isfile())
