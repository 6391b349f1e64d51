"""Write a zip as a stream, without holding it."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

CHUNK_BYTES = 2**20

Content = Path | Iterable[bytes]


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.held = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.held += data
        return len(data)

    def drain(self) -> bytes:
        data, self.held = bytes(self.held), bytearray()
        return data


def zip_chunks(members: Iterable[tuple[str, Content]]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members:
            is_small = isinstance(content, Path) and content.stat().st_size < zipfile.ZIP64_LIMIT // 2
            with archive.open(name, "w", force_zip64=not is_small) as member:
                for chunk in _read(content) if isinstance(content, Path) else content:
                    member.write(chunk)
                    if len(pipe.held) >= CHUNK_BYTES:
                        yield pipe.drain()
    yield pipe.drain()


def _read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
