"""Tell from its content what a path holds. Needs no TensorFlow, so bad input is refused at once."""

import re
import tarfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from tensorlap.bundle.manifest import usable_name
from tensorlap.bundle.reading import MODEL_FILE, bundle_folder
from tensorlap.common.errors import ConversionError, gist
from tensorlap.common.text_files import decode_text
from tensorlap.converter.sources.unsupported import (
    ACCEPTED,
    CHECKPOINT,
    PYTORCH,
    SAVE_WHOLE,
    refuse_pointers,
    refuse_stranger,
)

Format = Literal["keras", "h5", "saved_model", "frozen_graph", "frozen_text", "archive", "tfjs"]

MAX_BYTES = 8 * 2**30
SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
ZIP_MAGIC, HDF5_MAGIC = b"PK\x03\x04", b"\x89HDF\r\n\x1a\n"
COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
GRAPH_START = re.compile(rb"\n[\x80-\xff]{0,4}[\x01-\x7f]\n")  # a node, its length, and the start of its name
TEXT_GRAPH_START = re.compile(r"(\s|#.*\n)*+(node|versions|library)\s*:?\s*[{<]")
MODEL_SUFFIXES = (".keras", ".h5", ".hdf5", ".pb")
STRANGE_SUFFIXES = (".onnx", ".tflite", ".pt", ".pth", ".safetensors")
HEAD_BYTES = 4096


@dataclass(frozen=True)
class ModelFile:
    path: Path
    format: Format
    notes: Sequence[str] = ()
    given: Path | None = None  # the folder that the user named, if the model is deeper inside

    @property
    def name(self) -> str:
        path = (self.given or self.path).absolute()
        path = path.parent if path.name == MODEL_FILE else path
        return usable_name(path.resolve().name if path.is_dir() else path.stem.removesuffix(".tar"))


def detect(path: Path) -> ModelFile:
    path = path.expanduser()
    try:
        if not path.exists():
            if re.match(r"https?:", str(path)):
                raise ConversionError("SOURCE is a web address. Download the model, and give its folder or archive.")
            if Path(f"{path}.index").is_file():
                raise ConversionError(f"{path} is {CHECKPOINT}")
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


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ConversionError(
            f"{path} holds {size / 2**30:.1f} GiB, and the limit is {MAX_BYTES >> 30} GiB: no browser would load it. "
            "Save it without its optimiser's state, or give a smaller model."
        )


def _checked_folder(path: Path, kind: Format, patterns: Sequence[str]) -> ModelFile:
    files = [file for pattern in patterns for file in path.glob(pattern) if file.is_file()]
    refuse_pointers(files)
    _check_size(path, sum(file.stat().st_size for file in files))
    return ModelFile(path, kind)


def _detect_folder(path: Path) -> ModelFile:
    for graph_file in (path / name for name in SAVED_MODEL_FILES):
        if graph_file.is_file():
            _refuse_empty(graph_file)
            return _checked_folder(path, "saved_model", [graph_file.name, "variables/*"])
    if (path / "config.json").is_file() and (path / "model.weights.h5").is_file():
        return _checked_folder(path, "keras", ["model.weights.h5"])
    if (path / MODEL_FILE).is_file():
        return _detect_file(path / MODEL_FILE)
    return replace(_detect_inside(path), given=path)


def _detect_inside(path: Path) -> ModelFile:
    """Archives add a folder around a model, and an Estimator or TensorFlow Serving numbers its versions."""
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    exports = [entry for entry in entries if any((entry / name).is_file() for name in SAVED_MODEL_FILES)]
    if versions := [entry for entry in exports if entry.name.isdecimal()]:
        latest = max(versions, key=lambda entry: int(entry.name))
        notes = (
            [f"{path} holds {len(versions)} versions. The latest, {latest.name}, was taken."] if versions[1:] else []
        )
        return replace(_detect_folder(latest), notes=notes)
    models = exports or [entry for entry in entries if entry.suffix in MODEL_SUFFIXES and entry.is_file()]
    if len(models) > 1:
        raise ConversionError(f"{path} holds several models: {', '.join(entry.name for entry in models)}. Give one.")
    folders = [entry for entry in entries if entry.is_dir() and not entry.is_symlink()]
    if models or len(folders) == 1:
        [only] = models or folders
        return _detect_folder(only) if only.is_dir() else _detect_file(only)
    if any(entry.name == "checkpoint" or entry.suffix == ".index" for entry in entries):
        raise ConversionError(f"{path} holds {CHECKPOINT}")
    for entry in entries:
        if entry.suffix in STRANGE_SUFFIXES and entry.is_file():
            return _detect_file(entry)
    raise ConversionError(f"{path} has no saved_model.pb, and no other model. {ACCEPTED}")


def _detect_file(path: Path) -> ModelFile:
    _refuse_empty(path)
    _check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if ZIP_MAGIC.startswith(head[: len(ZIP_MAGIC)]):
        return _detect_zip(path)
    if HDF5_MAGIC.startswith(head[: len(HDF5_MAGIC)]):
        return _detect_hdf5(path)
    refuse_stranger(path, head)
    if path.name == MODEL_FILE or re.search(r'^\s*\{[\s\S]*"(modelTopology|weightsManifest)"', decode_text(head)):
        return ModelFile(path, "tfjs")
    if head.startswith(COMPRESSED) or tarfile.is_tarfile(path):
        return ModelFile(path, "archive")
    if TEXT_GRAPH_START.match(decode_text(head)):
        return ModelFile(path, "frozen_text")
    if GRAPH_START.match(head):
        return ModelFile(path, "frozen_graph")
    raise ConversionError(f"{path} is not a model that tensorlap reads. {ACCEPTED}")


def _detect_zip(path: Path) -> ModelFile:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
            _check_size(path, sum(entry.file_size for entry in archive.infolist()))
    except zipfile.BadZipFile as error:
        raise incomplete(path) from error
    if any(name.endswith("/data.pkl") for name in members):
        raise ConversionError(f"{path} is {PYTORCH}")
    if members and all(name.endswith(".npy") for name in members):
        raise ConversionError(f"{path} holds NumPy arrays and no model. {SAVE_WHOLE}")
    return ModelFile(path, "keras" if "config.json" in members and "saved_model.pb" not in members else "archive")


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
