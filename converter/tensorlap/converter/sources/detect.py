"""Tell from its content what a path holds."""

import re
from dataclasses import replace
from pathlib import Path

from tensorlap.bundle.reading import MODEL_FILE, bundle_folder
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.sources.archive import is_archive
from tensorlap.converter.sources.hugging_face import hub
from tensorlap.converter.sources.model_file import ModelFile, check_size, refuse_empty
from tensorlap.converter.sources.saved_model.importer import GRAPH_FILES
from tensorlap.converter.sources.table import IMPORTERS
from tensorlap.converter.sources.unsupported import (
    ACCEPTED,
    CHECKPOINT,
    UNSUPPORTED_SUFFIXES,
    refuse_unsupported,
)

MODEL_SUFFIXES = {suffix for importer in IMPORTERS for suffix in importer.suffixes}
HEAD_BYTES = 4096


def detect(path: Path) -> ModelFile:
    path = path.expanduser()
    try:
        if not path.exists():
            if str(path).startswith(hub.PREFIX):
                return _detect_on_hub(path.as_posix())
            if re.match(r"https?:", str(path)):
                raise ConversionError("SOURCE is a web address. Download the model, and give its folder or archive.")
            if Path(f"{path}.index").is_file():
                raise ConversionError(f"{path} is {CHECKPOINT}")
            raise ConversionError(f"{path} does not exist. Check the path. {ACCEPTED}")
        if bundle_folder(path):
            raise ConversionError(f"{path} is already a bundle. Give it to `tensorlap bench` or `tensorlap serve`.")
        if path.name in GRAPH_FILES:
            return _detect_folder(path.parent)
        return _detect_folder(path) if path.is_dir() else _detect_file(path)
    except OSError as error:
        raise ConversionError(
            f"{path} cannot be read: {summary_of(error)}. Check the path and its permissions."
        ) from error


def _detect_on_hub(address: str) -> ModelFile:
    if (found := hub.download(address)).is_dir():
        return _detect_folder(found)
    snapshot = next(folder for folder in found.parents if folder.parent.name == "snapshots")
    return replace(_detect_file(found), given=snapshot, is_from_hub=True)


def _detect_folder(path: Path) -> ModelFile:
    for importer in IMPORTERS:
        if found := importer.recognise_folder(path):
            return found
    if (path / MODEL_FILE).is_file():
        return _detect_file(path / MODEL_FILE)
    return replace(_detect_inside(path), given=path)


def _detect_inside(path: Path) -> ModelFile:
    """Archives add a folder around a model, and an Estimator or TensorFlow Serving numbers its versions."""
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    exports = [entry for entry in entries if any((entry / name).is_file() for name in GRAPH_FILES)]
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
        if entry.suffix in UNSUPPORTED_SUFFIXES and entry.is_file():
            return _detect_file(entry)
    raise ConversionError(f"{path} has no saved_model.pb, and no other model. {ACCEPTED}")


def _detect_file(path: Path) -> ModelFile:
    refuse_empty(path)
    check_size(path, path.stat().st_size)
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    refuse_unsupported(path, head)
    for importer in IMPORTERS:
        if found := importer.recognise_file(path, head):
            return found
    if is_archive(path, head):
        return ModelFile(path, "archive")
    raise ConversionError(f"{path} is not a model that tensorlap reads. {ACCEPTED}")
