"""The cells of a table as numbers, with a decimal point or a decimal comma."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array

NUMBER = re.compile(r"[-+]?(\d[\d.,]*(?<!,)|[.,]\d+)([eE][-+]?\d+)?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# In a number's place, and so never a title: a mark for a missing one, a spreadsheet's error, $5 or <0.1.
STAND_IN = re.compile(r"(?i:nan|-?inf|null|none|#?n/a)|NA|[-?.]|#\S+[!?]|[^\w#]*\d[\d.,]*\W*")
MISSING = re.compile(r"(?i:nan|null|none|#?n/a|<?na>?)|")
TRUTHS = {"true": "1", "false": "0"}


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def width(self) -> int:
        """Without the empty cells that a spreadsheet pads it with."""
        return max(number for number, cell in enumerate(self.cells, 1) if cell.strip())


def refusal(path: Path, line: int, problem: str) -> ConversionError:
    return ConversionError(f"{path}, line {line}, {problem}")


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(_plain(cell)))


def is_value(cell: str) -> bool:
    return is_number(cell) or bool(STAND_IN.fullmatch(cell))


def numbers(path: Path, rows: list[Row], delimiter: str, may_be_missing: bool = False) -> Array:
    cells = [(row.line, _plain(cell)) for row in rows for cell in row.cells]
    gaps = {cell for _, cell in cells if may_be_missing and MISSING.fullmatch(cell)}
    # A number such as 2,5 settles the mark for all. Without one, only the mark that is usual for the delimiter will do.
    clear = (c for _, c in cells if c.count(",") + c.count(".") == 1 and is_number(c) and not GROUPED.fullmatch(c))
    telling = next(clear, "")
    mark, other = ",." if "," in telling or (not telling and delimiter == ";") else ".,"
    for line, cell in cells:
        if other in cell and GROUPED.fullmatch(cell):
            meanings = f"{cell.replace(',', '.')} or {cell.replace(other, '')}"
            advice = "Save it with commas between values, a point before decimals and no mark for thousands."
            raise refusal(path, line, f"has {cell}, which could mean {meanings}. {advice}")
        if cell not in gaps and (not NUMBER.fullmatch(cell) or cell.count(mark) > 1 or other in cell):
            found = f"{cell[:30]!r}, which is not a plain number like 1234{mark}5" if cell else "an empty cell"
            raise refusal(path, line, f"has {found}. Correct it, or remove that row or column.")
    return np.reshape([np.nan if cell in gaps else float(cell.replace(",", ".")) for _, cell in cells], (len(rows), -1))


def _plain(cell: str) -> str:
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    return TRUTHS.get(text.lower(), text)
