"""A model on disk, and the checks that every format shares."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tensorlap.bundle.names import usable_name
from tensorlap.bundle.reading import MODEL_FILE
from tensorlap.common.errors import ConversionError
from tensorlap.common.text_files import WEB_PAGE, is_web_page

Format = Literal[
    "keras",
    "h5",
    "saved_model",
    "frozen_graph",
    "frozen_text",
    "archive",
    "tfjs",
    "onnx",
    "pt2",
    "torchscript",
    "torch_pickle",
    "hugging_face",
    "xgboost",
    "lightgbm",
    "pickle",
]

MAX_BYTES = 8 * 2**30
ZIP_MAGIC, HDF5_MAGIC, LFS_MAGIC = b"PK\x03\x04", b"\x89HDF\r\n\x1a\n", b"version https://git-lfs"
LFS_POINTER = "a Git LFS pointer, not the file itself. Fetch that with `git lfs pull`."


@dataclass(frozen=True)
class ModelFile:
    path: Path
    format: Format
    notes: Sequence[str] = ()
    given: Path | None = None  # the folder that the user named, if the model is deeper inside
    is_from_hub: bool = False  # so the files beside it are its own

    @property
    def name(self) -> str:
        path = (self.given or self.path).absolute()
        path = path.parent if path.name == MODEL_FILE else path
        if path.parent.name == "snapshots" and path.parent.parent.name.startswith("models--"):  # Hugging Face's cache
            return usable_name(path.parent.parent.name.rpartition("--")[2])
        return usable_name(path.resolve().name if path.is_dir() else path.stem.removesuffix(".tar"))


def incomplete(path: Path) -> ConversionError:
    return ConversionError(f"{path} is cut short or damaged. Copy or save the model again.")


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ConversionError(
            f"{path} holds {size / 2**30:.1f} GiB, and the limit is {MAX_BYTES >> 30} GiB: no browser would load it. "
            "Save it without its optimiser's state, or give a smaller model."
        )


def checked_folder(path: Path, kind: Format, patterns: Sequence[str]) -> ModelFile:
    files = [file for pattern in patterns for file in path.glob(pattern) if file.is_file()]
    refuse_pointers(files)
    check_size(path, sum(file.stat().st_size for file in files))
    return ModelFile(path, kind)


def refuse_empty(path: Path) -> None:
    """Also a file that only stands for the model, and so holds none of it."""
    refuse_pointers([path])
    if path.stat().st_size == 0:
        raise ConversionError(f"{path} is empty (0 bytes). Copy or save the model again.")


def refuse_pointers(files: list[Path]) -> None:
    for path in files:
        if path.stat().st_size < 1024 and path.read_bytes().startswith(LFS_MAGIC):
            raise ConversionError(f"{path} is {LFS_POINTER}")
        if is_web_page(path):
            raise ConversionError(f"{path} is {WEB_PAGE}. Open its link in a browser, and download the raw file.")


def has_magic(head: bytes, magic: bytes) -> bool:
    """Also if the file ends within it, so that it is called cut short and not unknown."""
    return magic.startswith(head[: len(magic)])


def zip_members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(entry.file_size for entry in archive.infolist()))
            return archive.namelist()
    except zipfile.BadZipFile as error:
        raise incomplete(path) from error
