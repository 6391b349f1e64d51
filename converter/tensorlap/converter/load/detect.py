"""Tell from its content what a path holds. Needs no TensorFlow, so bad input is refused at once."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tensorlap.converter.bundle import MODEL_FILE, bundle_folder
from tensorlap.converter.errors import ConversionError, gist
from tensorlap.converter.manifest import usable_name

Format = Literal["keras", "h5", "saved_model"]

ACCEPTED = "Give a .keras file, a .h5 file or a SavedModel folder."
SAVE_WHOLE = "Save the whole model with model.save('model.keras')."
SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
ZIP_MAGIC, HDF5_MAGIC = b"PK\x03\x04", b"\x89HDF\r\n\x1a\n"
LFS_MAGIC = b"version https://git-lfs"


@dataclass(frozen=True)
class ModelFile:
    path: Path
    format: Format

    @property
    def name(self) -> str:
        path = self.path.absolute()
        return usable_name(path.resolve().name if path.is_dir() else path.stem)


def detect(path: Path) -> ModelFile:
    path = path.expanduser()
    try:
        if not path.exists():
            raise ConversionError(f"{path} does not exist. Check the path. {ACCEPTED}")
        if bundle_folder(path):
            raise ConversionError(f"{path} is already a bundle. Give it to `tensorlap bench` or `tensorlap serve`.")
        if path.name in SAVED_MODEL_FILES:
            return _detect_folder(path.parent)
        return _detect_folder(path) if path.is_dir() else _detect_file(path)
    except OSError as error:
        raise ConversionError(f"{path} cannot be read: {gist(error)}. Check the path and its permissions.") from error


def incomplete(path: Path) -> ConversionError:
    return ConversionError(f"{path} is cut short or damaged. Copy or save the model again.")


def _detect_folder(path: Path) -> ModelFile:
    for graph_file in (path / name for name in SAVED_MODEL_FILES):
        if graph_file.is_file():
            _refuse_empty(graph_file)
            return ModelFile(path, "saved_model")
    if (path / "config.json").is_file() and (path / "model.weights.h5").is_file():
        return ModelFile(path, "keras")
    if (path / MODEL_FILE).is_file():
        raise _already_tfjs(path)
    raise ConversionError(f"The folder {path} has no saved_model.pb. {ACCEPTED}")


def _detect_file(path: Path) -> ModelFile:
    _refuse_empty(path)
    with path.open("rb") as file:
        head = file.read(64)
    if ZIP_MAGIC.startswith(head[: len(ZIP_MAGIC)]):
        return _detect_zip(path)
    if HDF5_MAGIC.startswith(head[: len(HDF5_MAGIC)]):
        return _detect_hdf5(path)
    if head.startswith(LFS_MAGIC):
        raise ConversionError(f"{path} is a Git LFS pointer, not the model. Fetch the model with `git lfs pull`.")
    if path.name == MODEL_FILE:
        raise _already_tfjs(path)
    raise ConversionError(f"{path} is not a model that tensorlap reads. {ACCEPTED}")


def _detect_zip(path: Path) -> ModelFile:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except zipfile.BadZipFile as error:
        raise incomplete(path) from error
    if "config.json" not in members:
        raise ConversionError(f"{path} is a zip file, but not a Keras model. If it holds one, unpack it. {ACCEPTED}")
    return ModelFile(path, "keras")


def _detect_hdf5(path: Path) -> ModelFile:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            has_architecture = "model_config" in file.attrs
    except (OSError, KeyError, RuntimeError) as error:
        raise incomplete(path) from error
    if not has_architecture:
        raise ConversionError(f"{path} holds weights at most, and no model to put them in. {SAVE_WHOLE}")
    return ModelFile(path, "h5")


def _refuse_empty(path: Path) -> None:
    if path.stat().st_size == 0:
        raise ConversionError(f"{path} is empty (0 bytes). Copy or save the model again.")


def _already_tfjs(path: Path) -> ConversionError:
    return ConversionError(
        f"{path} is a TensorFlow.js model with no reference outputs from Python. Give the model it was made from."
    )
