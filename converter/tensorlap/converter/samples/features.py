"""Which of a table's columns are a model's features: those with the titles that it is known to take, and never ids."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.samples.cells import Row, refusal
from tensorlap.converter.samples.slot import Slot

NAMES_A_ROW = re.compile(r"(?i)id|idx|index|uuid|key|row|(row|record|sample)[ _]?(id|no|number)|no\.?|nr\.?")
NAMES_A_THING = re.compile(
    r"(?i:.*[ _.-](id|no|nr))|.*[a-z](Id|ID)"
)  # as in user_id, which a model of integers may take
FEWEST_ROWS_COUNTED = 4


def rows_under_titles(path: Path, rows: list[Row], slot: Slot) -> list[Row] | None:
    """From the header on, the columns of the input's own titles, in that order. None if no row has them all."""
    wanted = [title.casefold() for title in slot.columns]
    for at, row in enumerate(rows if wanted else ()):
        keys = [cell.strip().casefold() for cell in row.cells]
        if set(wanted) <= set(keys):
            if twice := [title for title in slot.columns if keys.count(title.casefold()) > 1]:
                raise refusal(path, row.line, f"has two columns named {twice[0]}. Keep one of them.")
            if ragged := [each for each in rows[at:] if each.width > row.width or len(each.cells) < row.width]:
                raise refusal(path, ragged[0].line, f"has {len(ragged[0].cells)} values under {row.width} titles.")
            return _only(rows[at:], [keys.index(title) for title in wanted])
    if slot.are_columns_chosen and rows:
        header = max(rows, key=lambda row: len(set(wanted) & {cell.casefold() for cell in row.filled}))
        missing = [title for title in slot.columns if title.casefold() not in map(str.casefold, header.filled)]
        raise ConversionError(f"{path} has no column {missing[0]}, of --columns. It has {first_few(header.filled)}.")
    return None


def without_ids(path: Path, rows: list[Row], slot: Slot) -> list[Row]:
    """Of rows that start with a header. Ids go if the model then has its features, and are refused if it needs them."""
    header, *body = rows
    titles = [cell.strip() for cell in header.cells]
    ids = [at for at, title in enumerate(titles) if _holds_ids(title, [row.cells[at] for row in body], at, slot)]
    kept = [at for at in range(len(titles)) if at not in ids]
    if ids and len(kept) < (slot.item_size or 0) <= len(titles):
        raise refusal(
            path,
            header.line,
            f"has {titles[ids[0]]}, which looks like a column of ids, and {len(kept)} other columns, where {slot.name} "
            f"takes {slot.item_size}. Add what is missing. If it is a feature, list the model's with --columns.",
        )
    return _only(rows, kept) if kept else rows


def _holds_ids(title: str, cells: Sequence[str], place: int, slot: Slot) -> bool:
    values = [cell.strip() for cell in cells]
    if NAMES_A_ROW.fullmatch(title) and len(set(values)) == len(values):
        return True
    if np.dtype(slot.dtype).kind in "iu":
        return False
    if title.casefold() == "id":  # one thing may have several rows
        return True
    counts = [[str(start + step) for step in range(len(values))] for start in (0, 1)]
    # A signal's steps have no fixed count of columns to tell a counter by.
    is_counter = not place and len(values) >= FEWEST_ROWS_COUNTED and values in counts and len(slot.shape) == 2
    return is_counter or (bool(NAMES_A_THING.fullmatch(title)) and len(set(values)) == len(values))


def _only(rows: list[Row], places: Sequence[int]) -> list[Row]:
    return [Row(row.line, [row.cells[at] for at in places]) for row in rows]
