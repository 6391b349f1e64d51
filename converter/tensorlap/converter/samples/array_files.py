"""NumPy and JSON files, as arrays by input name."""

import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.common.text_files import parse_json, read_text
from tensorlap.converter.arrays import Array
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.sources.model_file import refuse_pointers

MAX_UNPACKED_BYTES = 2**31
ENVELOPES = ("instances", "inputs")  # as in a request to TensorFlow Serving
Found = tuple[dict[str, list[Array]], list[Array] | None]  # by input, and the truths if the file has them
FEATURES, TARGETS = re.compile(r"(?i)x(_\w+)?"), re.compile(r"(?i)y(_\w+)?|labels?")  # of a data set


def read_numpy(path: Path, slots: Sequence[Slot], alone: bool, truth: str | None = None) -> Found:
    """`alone`: the model has one input. `truth` names an array, which is otherwise the one called `y` or so."""
    try:
        refuse_pointers([path])
        with path.open("rb") as raw:
            if not raw.read(6).startswith((b"\x93NUMPY", b"PK", b"\x80")):  # NumPy takes anything else for a pickle
                raise ValueError("it does not start like one")
        if not zipfile.is_zipfile(path):
            return {only(slots, str(path)).name: [np.load(path, mmap_mode="r", allow_pickle=False)]}, None
        with np.load(path, allow_pickle=False) as file:
            if sum(entry.file_size for entry in file.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise ConversionError(f"{path} unpacks to over 2 GiB. Give a part of it.")
            keys = [key for key in file if key != truth]
            targets = [key for key in keys if TARGETS.fullmatch(key) and all(key != slot.name for slot in slots)]
            truth = truth or (targets[0] if len(targets) == 1 else None)
            features = [key for key in keys if key == slots[0].name or not TARGETS.fullmatch(key)]
            is_data_set = alone and len(features) == 1 and FEATURES.fullmatch(features[0])
            chosen = _keys(features if is_data_set else keys, slots, path)
            is_truth = truth is not None and truth in file and truth not in chosen.values()
            truths = _truth_in(file, truth) if is_truth else None
            return {name: [np.asarray(file[key])] for name, key in chosen.items()}, truths
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        if "object" in str(error).lower() or "pickle" in str(error):
            raise ConversionError(
                f"{path} holds pickled Python objects, which tensorlap never loads. "
                "Save a plain array, as in np.save(path, np.asarray(x, 'float32'))."
            ) from error
        raise ConversionError(f"{path} is not a whole NumPy file: {summary_of(error)}. Save it again.") from error


def _truth_in(file: Any, key: str | None) -> list[Array] | None:
    try:
        return list(np.atleast_1d(file[key]))
    except ValueError:  # pickled, as a column of names from pandas is; the samples are of use without it
        return None


def read_json(path: Path, slots: Sequence[Slot], truth: str | None = None) -> Found:
    document = parse_json(read_text(path), path)
    names = {slot.name for slot in slots}
    while isinstance(document, dict) and (envelopes := [key for key in ENVELOPES if key in document.keys() - names]):
        document = document[envelopes[0]]
    is_records = isinstance(document, list) and document and all(isinstance(each, dict) for each in document)
    if not is_records:
        document = [document if isinstance(document, dict) else {only(slots, str(path)).name: document}]
    keys = _keys(list({key: None for record in document for key in record if key != truth}), slots, path)
    found: dict[str, list[Array]] = {}
    for number, record in enumerate(document, 1):
        for name, key in keys.items():
            if record.get(key) is None:
                raise ConversionError(f"{path}, record {number}, has no value for {key}. Add it, or remove the record.")
            found.setdefault(name, []).extend(as_arrays(record[key], str(path)))
    if truth is None or any(record.get(truth) is None for record in document):
        return found, None
    values = [record[truth] for record in document] if is_records else document[0][truth]
    return found, [each for array in as_arrays(values, str(path)) for each in np.atleast_1d(array)]


def as_arrays(value: Any, where: str) -> list[Array]:
    """Nested lists as one array, or as one for each item if their lengths differ."""
    try:
        array = np.asarray(value)
    except ValueError:
        try:
            return [_plain(np.asarray(item), item, where) for item in value]
        except ValueError as error:
            raise ConversionError(f"{where} has lists of unequal length within one sample. Make them alike.") from error
    return [_plain(array, value, where)]


def only(slots: Sequence[Slot], where: str) -> Slot:
    if len(slots) > 1:
        raise ConversionError(
            f"The model has the inputs {', '.join(slot.name for slot in slots)}. Say which one {where} is for, "
            f"as in --sample {slots[0].name}=FILE."
        )
    return slots[0]


def _plain(array: Array, value: Any, where: str) -> Array:
    if array.dtype.kind in "OU" and not all(isinstance(x, str | bytes) for x in np.asarray(value, object).flat):
        raise ConversionError(f"{where} holds a null, an object, or text among numbers. Give plain nested lists.")
    return array


def _keys(keys: list[str], slots: Sequence[Slot], path: Path) -> Mapping[str, str]:
    """Which of a file's arrays each input takes. Others, such as a data set's labels, are left."""
    if named := {slot.name: slot.name for slot in slots if slot.name in keys}:
        return named
    if len(keys) == len(slots) == 1:
        return {slots[0].name: keys[0]}
    raise ConversionError(
        f"{path} holds {first_few(keys) or 'nothing'}, "
        f"and the model's inputs are {', '.join(slot.name for slot in slots)}. "
        "Name each array after its input."
    )
