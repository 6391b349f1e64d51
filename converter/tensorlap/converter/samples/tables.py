"""CSV as spreadsheets and scripts save it."""

import csv
import io
import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.text_files import read_text
from tensorlap.converter.arrays import Array
from tensorlap.converter.samples.slot import Slot

NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$|#)")  # not a spreadsheet's error, such as #N/A
ONE_COMMA = re.compile(r"[-+]?\d+(,\d+)?")
TRUTHS = {"true": "1", "false": "0"}
LINES_SAMPLED = 50


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


def read_table(path: Path, slots: Sequence[Slot], warnings: list[str]) -> dict[str, Array]:
    """For several inputs, the columns that the header names after them. For one, the whole table."""
    has_text = any(slot.is_text for slot in slots)
    text = read_text(path, "strict" if has_text else "replace")
    if has_text and len(slots) == 1 and path.suffix.lower() == ".txt":
        lines = np.array([[line] for line in text.split("\n") if line.strip()], object).reshape(-1, 1)
        return {slots[0].name: _shaped(lines, slots[0])}
    delimiter = _delimiter(text, slots)
    rows = _rows(path, text, delimiter, has_text)
    names = {slot.name.casefold() for slot in slots}
    for at, header in enumerate(rows[:LINES_SAMPLED]):
        titles = [cell.strip().casefold() for cell in header.cells]
        # The title of a lone column may happen to be the name of an input that takes the whole row.
        if names <= set(titles) and all(slot.item_size == 1 for slot in slots):
            if twice := [name for name in names if titles.count(name) > 1]:
                raise ConversionError(f"{path} has two columns named {twice[0]}. Keep one of them.")
            body = _rectangle(path, [header, *rows[at + 1 :]])[1:]
            columns = {slot: titles.index(slot.name.casefold()) for slot in slots}
            return {
                slot.name: _values(path, [Row(row.line, [row.cells[index]]) for row in body], slot, delimiter).ravel()
                for slot, index in columns.items()
            }
    if len(slots) > 1:
        raise ConversionError(
            f"The model has the inputs {', '.join(slot.name for slot in slots)}. Write --sample NAME={path}, "
            "or, if each takes one value, give the file a header with those names."
        )
    [slot] = slots
    body, is_doubtful = (rows, True) if has_text else _without_headings(rows)
    if is_doubtful:
        warnings.append(f"{path}, line {body[0].line}, was taken as a sample. If it is a header, remove it.")
    return {slot.name: _shaped(_values(path, _rectangle(path, body), slot, delimiter), slot)}


def _delimiter(text: str, slots: Sequence[Slot]) -> str:
    """Titles come first and may hold any mark, so it is one that the last lines have."""
    lines = [re.sub(r'"[^"]*"', "", line).strip(" ") for line in text[: 2**20].splitlines() if line.strip()]
    lines = lines[:LINES_SAMPLED] or [""]
    if len(slots) == 1 and not slots[0].is_text and all(map(ONE_COMMA.fullmatch, lines[1:] or lines)):
        has_one_title = not ONE_COMMA.fullmatch(lines[0]) and "," not in lines[0]
        if slots[0].item_size == 1 or (has_one_title and slots[0].shape[-1:] != (2,)):
            return ";"  # one column, with decimal commas
    marks = [mark for mark in (";\t|," if any(slot.is_text for slot in slots) else ";\t|, ") if mark in lines[-1]]
    steady = [mark for mark in marks if lines[-2:][0].count(mark) == lines[-1].count(mark)]
    return (steady or marks or [","])[0]


def _rows(path: Path, text: str, delimiter: str, has_text: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [Row(reader.line_num, cells) for cells in reader if any(cell.strip() for cell in cells)]
    except csv.Error as error:
        raise ConversionError(
            f"{path}, line {reader.line_num}, is not CSV: {summary_of(error)}. Correct that."
        ) from error
    rows = [row for row in rows if has_text or not COMMENT.match(row.cells[0])]
    if not rows:
        raise ConversionError(f"{path} holds no values. Give it a row for each sample.")
    return rows


def _without_headings(rows: list[Row]) -> tuple[list[Row], bool]:
    """And whether the first row that is left could be a header too."""

    def filled(row: Row) -> list[str]:
        return [cell for cell in row.cells if cell.strip()]

    def is_heading(row: Row) -> bool:
        numbers = [_is_number(cell) for cell in filled(row)]
        is_title = not all(numbers) and not numbers[0] and len(numbers) < len(filled(rows[-1]))
        return is_title or not any(numbers)

    body = list(itertools.dropwhile(is_heading, rows)) or rows
    header = rows[len(rows) - len(body) - 1] if len(body) < len(rows) else None
    # pandas numbers its columns where they have no names, and writes the index under an empty title.
    first = filled(body[0])
    numbered = header is None and bool(body[1:]) and first == [str(number) for number in range(len(first))]
    has_fractions = not all(cell.strip().lstrip("-").isdecimal() for row in body[1:] for cell in filled(row))
    if numbered and (not body[0].cells[0] or (has_fractions and len(first) > 2)):
        header, body, numbered = body[0], body[1:], False
    if header and not header.cells[0].strip() and len(filled(header)) == len(filled(body[0])) - 1:
        body = [Row(row.line, row.cells[1:]) for row in body]
    return body, numbered and (has_fractions or len(first) > 2)


def _rectangle(path: Path, rows: list[Row]) -> list[Row]:
    """Without the empty columns at either side."""
    used = [index for row in rows for index, cell in enumerate(row.cells) if cell.strip()]
    start, end = min(used), max(used) + 1
    for row in rows:
        if len(row.cells) < end:
            raise ConversionError(
                f"{path}, line {row.line}, has {len(row.cells)} values where others have {end}. Make all rows alike."
            )
    return [Row(row.line, row.cells[start:end]) for row in rows]


def _values(path: Path, rows: list[Row], slot: Slot, delimiter: str) -> Array:
    if slot.is_text:
        return np.array([row.cells for row in rows], object)
    cells = [(row.line, _plain(cell)) for row in rows for cell in row.cells]
    mark = _decimal_mark(path, cells, delimiter)
    numbers = []
    for line, cell in cells:
        if not NUMBER.fullmatch(cell) or cell.count(mark) > 1 or {",": ".", ".": ","}[mark] in cell:
            found = f"{cell[:30]!r}, which is not a plain number like 1234{mark}5" if cell else "an empty cell"
            raise ConversionError(f"{path}, line {line}, has {found}. Correct it, or remove that row or column.")
        numbers.append(float(cell.replace(",", ".")))
    return np.reshape(numbers, (len(rows), len(rows[0].cells) if rows else 0))


def _decimal_mark(path: Path, cells: list[tuple[int, str]], delimiter: str) -> str:
    marked = [(line, cell) for line, cell in cells if NUMBER.fullmatch(cell) and ("," in cell or "." in cell)]
    if telling := [cell for _, cell in marked if not GROUPED.fullmatch(cell) and len(re.findall("[.,]", cell)) == 1]:
        return "," if "," in telling[0] else "."
    usual = "," if delimiter == ";" else "."
    for line, cell in marked:
        if GROUPED.fullmatch(cell) and usual not in cell:
            raise ConversionError(
                f"{path}, line {line}, has {cell}, which could mean {cell.replace(',', '.')} or "
                f"{re.sub('[.,]', '', cell)}. Save it with commas between values and a point before decimals."
            )
    return usual


def _shaped(table: Array, slot: Slot) -> Array:
    """A row is an item. Failing that, so is the whole table, or its one column."""
    item, columns = slot.shape[1:], table.shape[1]
    if len(slot.shape) == 1 and 1 in table.shape:
        return table.ravel()
    if columns == slot.item_size:
        return table.reshape(len(table), *(size or 0 for size in item))
    if columns == 1 and len(item) == 1 and item[0] in (None, len(table)):
        return table.T
    if len(item) > 1 and None not in item and columns == math.prod(size or 0 for size in item[1:]):
        steps = item[0] or 0
        return table.reshape(-1, *(size or 0 for size in item)) if len(table) % steps == 0 else table
    return table


def _plain(cell: str) -> str:
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    return TRUTHS.get(text.lower(), text)


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(_plain(cell)))
