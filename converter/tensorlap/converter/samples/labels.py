"""A classifier's class names."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tensorlap.bundle.manifest import Port
from tensorlap.common.errors import ConversionError, first_few
from tensorlap.common.text_files import parse_json, read_text
from tensorlap.converter.arrays import Array

NUMBER_FIRST = re.compile(r"""["'[(]?(?P<number>\d{1,7})(\.0)?["'\]]?(\s*[,;:=|]\s*|[.)]?\s+(-\s+)?)(?P<name>\S.*)""")
NUMBER_LAST = re.compile(r"""(?P<name>.*\S)\s*[,;:=|\t]\s*["']?(?P<number>\d{1,7})(\.0)?["']?""")
NUMBER_IN_NAME = re.compile(r"(\d{1,7})[_-]\D.*")
TITLE = re.compile(r"(?i)\W*(class|label|category|categorie|name|target)(e?s)?([ _]?(name|label)s?)?\W*")
LEAST_DISTINCT_SHARE = 0.9  # ImageNet has two classes called crane
AS_JSON = "give the names as a JSON list, from class 0 on"


def read_labels(given: object, doubts: list[str] | None = None) -> list[str]:
    """`doubts` gains whatever could shift the classes, and only the model's count of them can settle."""
    if not isinstance(given, str | os.PathLike):
        return _listed(list(given) if isinstance(given, Iterable) and not isinstance(given, dict) else given, "labels")
    path = Path(given).expanduser()
    text = read_text(path)
    if path.suffix.lower() == ".json":
        return _listed(parse_json(text, path), str(path))
    text = re.sub(r"(?s)^\s*\{(.*)\}\s*$", r"\1", text)  # a dictionary as Python prints it
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    if numbered := _by_their_numbers(path, lines):
        return numbered
    names = _listed(list(lines.values()), str(path))
    _refuse_if_shuffled(path, names)
    if doubts is not None and TITLE.fullmatch(names[0]):
        doubts.append(f"{path}, line {min(lines)}, could be a header or a class")
    if doubts is not None and (empty := set(range(1, max(lines))) - lines.keys()):
        doubts.append(f"{path}, line {min(empty)}, is empty, and could be a class with no name")
    return names


@dataclass(frozen=True)
class LabelledOutputs:
    """What a model's outputs show of its count of classes."""

    ports: Sequence[Port]
    values: Mapping[str, Array]  # for a sample, if Python gave any
    choices: Mapping[str, int]  # for an output that is a class's number, among how many

    @property
    def widths(self) -> list[int | None]:
        floats = [port for port in self.ports if port.dtype == "float32"]
        shapes = [self.values[port.name].shape if port.name in self.values else port.shape for port in floats]
        return [*(shape[-1] if shape else None for shape in shapes if shape is None or shape), *self.choices.values()]

    def confirm(self, labels: Sequence[str]) -> bool:
        """One score stands for two classes."""
        return len(labels) in self.widths or (len(labels) == 2 and 1 in self.widths)

    def check_doubts(self, labels: Sequence[str], doubts: Sequence[str]) -> None:
        if doubts and not self.confirm(labels):
            raise ConversionError(f"{doubts[0]}. Remove that line, or {AS_JSON}.")

    def check_count(self, labels: Sequence[str]) -> None:
        # Integers that stand alone, or beside a score each as a detector's do, may number any count of classes.
        scored = [port.shape for port in self.ports if port.dtype == "float32"]
        is_open = any(port.dtype == "int32" and (port.shape in scored or not scored) for port in self.ports)
        if self.confirm(labels) or None in self.widths or (is_open and not self.choices):
            return
        if maps := [name for name, y in self.values.items() if y.ndim == 4 and y.shape[1] == len(labels)]:
            raise ConversionError(
                f"The labels fit the channels of {maps[0]}. For masks, add --task image-segmentation."
            )
        given = "There is 1 label" if len(labels) == 1 else f"There are {len(labels):,} labels"
        counts = " and ".join(map(str, dict.fromkeys(self.widths))) or "no"
        raise ConversionError(
            f"{given}, and the model gives {counts} scores. Give one name a line, in order, with no header."
        )


def _by_their_numbers(path: Path, lines: Mapping[int, str]) -> list[str] | None:
    """As in `0 cat` or `cat,0`, perhaps below a header. Names such as `20 km/h` count from neither 0 nor 1."""
    for pattern in (NUMBER_FIRST, NUMBER_LAST):
        found = {line: pattern.fullmatch(text.removesuffix(",")) for line, text in lines.items()}
        rows = {line: match for line, match in found.items() if match}
        if len(rows) < 2 or found.keys() - rows.keys() - {min(lines)}:
            continue
        numbers = [int(match["number"]) for match in rows.values()]
        if min(numbers) > 1:
            continue
        if min(lines) not in rows and len(titles := re.split(r"[,;\t]", lines[min(lines)].rstrip(",;"))) > 2:
            raise ConversionError(
                f"{path} has the columns {first_few(titles)}. Keep the numbers and one column of names, or {AS_JSON}."
            )
        names = [re.sub(r"""^(["'])(.*)\1$""", r"\2", match["name"].strip()) for match in rows.values()]
        if missing := set(range(len(numbers))) - set(numbers):
            raise ConversionError(
                f"{path} has a number on each line, and no line for class {min(missing)}. Number the classes from 0, "
                f"with no gap. If the numbers are part of the names, {AS_JSON}."
            )
        if len(set(names)) < LEAST_DISTINCT_SHARE * len(names):
            raise ConversionError(f"The numbers in {path} could be the classes', or part of their names. So {AS_JSON}.")
        return [name for _, name in sorted(zip(numbers, names, strict=True))]
    return None


def _refuse_if_shuffled(path: Path, names: Sequence[str]) -> None:
    """Folders such as 02_bird become classes in the order of their names, which need not be that of their numbers."""
    numbers = [int(match[1]) for match in map(NUMBER_IN_NAME.fullmatch, names) if match]
    if sorted(numbers) == list(range(len(names))) != numbers:
        raise ConversionError(f"The names in {path} start with numbers that are not in order. So {AS_JSON}.")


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
