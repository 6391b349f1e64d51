"""The output folder: what a bundle may replace."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tensorlap.bundle.own_graph import GRAPH_FILE, POINTER
from tensorlap.bundle.reading import EXTRAS, EXTRAS_FOLDER, MANIFEST_FILE, MODEL_FILE, SHARD_NAME
from tensorlap.bundle.tfjs_model import Damage, read_json
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.finishing import finish_replacing
from tensorlap.common.replacing import entries_of, replacing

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
        finish_replacing(out)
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
    """Yield an empty folder whose contents replace the earlier conversion in `out` if the block succeeds."""
    check_destination(out, beside_other_files)
    try:
        with replacing(out, partial(_is_ours_to_write, out), [MODEL_FILE], _pointing_into) as new:
            yield new
    except OSError as error:
        raise _unwritable(out, error) from error


def _pointing_into(new: Path, path: str) -> dict[str, bytes]:
    """New shards have the old ones' names. While those are swapped, model.json names the new ones where they wait."""
    if not (new / MODEL_FILE).is_file():
        return {}
    document = json.loads((new / MODEL_FILE).read_bytes())
    for group in document["weightsManifest"]:
        group["paths"] = [f"{path}/{name}" for name in group["paths"]]
    if POINTER in document:
        document[POINTER]["path"] = f"{path}/{GRAPH_FILE}"
    return {MODEL_FILE: json.dumps(document).encode()}


def _foreign_entries(out: Path) -> list[str]:
    names = sorted((entry.name for entry in entries_of(out)), key=lambda name: name != MODEL_FILE)
    if (out / MANIFEST_FILE).is_file():
        if _was_saved_over(out):
            return [MODEL_FILE]
        inner = [f"{EXTRAS_FOLDER}/{entry.name}" for entry in entries_of(out / EXTRAS_FOLDER)]
        strays = [name for name in inner if name not in EXTRAS]
        strays += [f"{part}/{name}" for part in _parts(out) if part in names for name in _foreign_entries(out / part)]
        return [name for name in names if not _is_ours_to_write(out, name)] + strays
    if _holds_a_conversion(out):
        return [name for name in names if name == EXTRAS_FOLDER or not _is_ours_to_write(out, name)]
    return names


def _is_ours_to_write(out: Path, name: str) -> bool:
    is_part = name.startswith("part-") and name in _parts(out)
    return is_part or name in (MODEL_FILE, GRAPH_FILE, EXTRAS_FOLDER) or bool(SHARD_NAME.fullmatch(name))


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
