"""The files of bundles in the data folder. Each arrives and leaves in one step."""

import shutil
import time
import zlib
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path

from tensorlap.bundle.reading import INTERMEDIATES_FILE, INTERMEDIATES_INDEX, MODEL_FILE, Bundle
from tensorlap.common.errors import UserError, summary_of
from tensorlap.common.scratch import scratch_folder
from tensorlap.server.records.models import Model

GZIP_CONTAINER, CHUNK_BYTES = 31, 2**20
ABANDONED_SECONDS = 2 * 86_400


class BundleFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / "bundles").mkdir(parents=True, exist_ok=True)

    def folder_of(self, bundle_id: str) -> Path:
        return self._folder / "bundles" / bundle_id

    def has(self, bundle_id: str) -> bool:
        return (self.folder_of(bundle_id) / MODEL_FILE).is_file()

    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary folder on the same disk as the bundles."""
        return scratch_folder("scratch-", self._folder)

    def clear_abandoned_scratch(self) -> None:
        """What a loss of power has left."""
        for folder in self._folder.glob("scratch-*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > ABANDONED_SECONDS:
                    shutil.rmtree(folder)

    def add(self, bundle: Bundle) -> None:
        target = self.folder_of(bundle.id)
        try:
            with self.scratch() as scratch:
                for name in () if self.has(bundle.id) else bundle.files:
                    (scratch / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(bundle.folder / name, scratch / "copy" / name)
                if not self.has(bundle.id):
                    shutil.rmtree(target, ignore_errors=True)
                    (scratch / "copy").rename(target)
                # These are no part of a bundle's id, so they may arrive after it. Their index comes last.
                for name in (INTERMEDIATES_FILE, INTERMEDIATES_INDEX):
                    if name in bundle.files and not (target / name).is_file():
                        shutil.copyfile(bundle.folder / name, scratch / "one").replace(target / name)
        except OSError as error:
            if not self.has(bundle.id):  # another process may have been quicker
                raise UserError(
                    f"Could not copy the bundle into the data folder: {summary_of(error)}. "
                    "Free some space, or use --data."
                ) from error

    def remove(self, bundle_id: str) -> None:
        # Without this file it counts as absent, and removing it needs no room on a full disk.
        (self.folder_of(bundle_id) / MODEL_FILE).unlink(missing_ok=True)
        shutil.rmtree(self.folder_of(bundle_id), ignore_errors=True)

    def listing(self, bundle_id: str) -> list[tuple[str, Path]]:
        folder = self.folder_of(bundle_id)
        return [(path.relative_to(folder).as_posix(), path) for path in sorted(folder.rglob("*")) if path.is_file()]


def model_of(bundle: Bundle, demo: str | None = None) -> Model:
    return Model(
        id=bundle.id,
        added_at=datetime.now(UTC),
        demo=demo,
        download_bytes=bundle.download_bytes,
        gzip_bytes=sum(gzip_size(bundle.folder / name) for name in bundle.deployed),
        manifest=bundle.manifest,
        runnable=True,
    )


def gzip_size(path: Path) -> int:
    compressor, size = zlib.compressobj(wbits=GZIP_CONTAINER), 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            size += len(compressor.compress(chunk))
    return size + len(compressor.flush())
