"""A classifier's class names."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorlap.bundle.manifest import Port
from tensorlap.common.errors import ConversionError
from tensorlap.common.text_files import parse_json, read_text
from tensorlap.converter.arrays import Array


def read_labels(given: object) -> list[str]:
    if not isinstance(given, str | os.PathLike):
        return _listed(list(given) if isinstance(given, Iterable) and not isinstance(given, dict) else given, "labels")
    path = Path(given).expanduser()
    text = read_text(path)
    if path.suffix.lower() == ".json":
        return _listed(parse_json(text, path), str(path))
    return _listed([line.strip() for line in text.split("\n") if line.strip()], str(path))


def check_labels(labels: Sequence[str], ports: Sequence[Port], outputs: Mapping[str, Array]) -> None:
    """One score stands for two classes. An output of integers may be a class's number, and any count suits it."""
    widths = [x.shape[-1] for x in outputs.values() if x.ndim] or [(port.shape or [None])[-1] for port in ports]
    if any(port.dtype == "int32" for port in ports) or {None, len(labels)} & {*widths}:
        return
    if maps := [name for name, y in outputs.items() if y.ndim == 4 and y.shape[1] == len(labels)]:
        raise ConversionError(f"The labels fit the channels of {maps[0]}. For masks, add --task image-segmentation.")
    if not (len(labels) == 2 and 1 in widths):
        raise ConversionError(
            f"There are {len(labels):,} labels, and the model gives {' and '.join(map(str, widths)) or 'no'} scores. "
            "Give one name for each class, in order, with no header."
        )


def _listed(document: Any, where: str) -> list[str]:
    if isinstance(document, dict):
        is_by_name = all(isinstance(value, int) for value in document.values())
        numbered = {str(value): key for key, value in document.items()} if is_by_name else document
        document = [numbered.get(str(index), numbered.get(index)) for index in range(len(document))]
        # Keras's index of ImageNet has an id before each name.
        document = [entry[-1] if isinstance(entry, list) and entry else entry for entry in document]
    if not isinstance(document, list) or not document or not all(isinstance(name, str | int) for name in document):
        raise ConversionError(
            f"{where} is not a list of class names. Give one a line, or a JSON list, from class 0 on."
        )
    return [str(name).strip().encode(errors="replace").decode() for name in document]
