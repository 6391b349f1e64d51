"""CSV as spreadsheets and scripts save it. What can be read in two ways is refused, with its line."""

import csv
import io
import itertools
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.common.text_files import read_text
from tensorlap.converter.arrays import Array
from tensorlap.converter.samples.cells import Row, is_number, is_value, numbers, refusal
from tensorlap.converter.samples.features import rows_under_titles, without_ids
from tensorlap.converter.samples.slot import Slot

SAMPLED = 100_000  # characters: under csv's limit for one cell
ONE_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?\d+(,\d+([eE][-+]?\d+)?)?\s*")

PANDAS_INDEX = ("", "Unnamed: 0")  # its titles
TRUTH = ""  # no input has this name
Table = tuple[list[str], Array]  # the columns' titles, if any, and the rows


def read_table(path: Path, slots: Sequence[Slot], warnings: list[str], truth: str | None = None) -> dict[str, Table]:
    """The columns that the header names after the inputs. Failing that, the whole table for the only input.

    The column with the title `truth` is given under the key `TRUTH`.
    """
    has_text, [slot, *others] = any(slot.is_text for slot in slots), slots
    text = read_text(path, "strict" if has_text else "replace")
    if has_text and not others and path.suffix.lower() == ".txt" and truth is None:
        return {slot.name: ([], np.array([line for line in text.split("\n") if line.strip()], object)[:, None])}
    delimiter = max("\t;,|" if has_text else "\t;,| ", key=lambda mark: _merit(path, text, mark, slots))
    rows = _rows(path, text, delimiter, strict=True)
    tables = _tables(path, rows, delimiter, slots, warnings, truth)
    if _ends_in_totals(rows[-1], [tables[slot.name][1] for slot in slots if not slot.is_text]):
        warnings.append(f"{path}, line {rows[-1].line}, may be totals, and was taken as a sample. If so, remove it.")
    return tables


def _tables(
    path: Path, rows: list[Row], delimiter: str, slots: Sequence[Slot], warnings: list[str], truth: str | None
) -> dict[str, Table]:
    has_text, [slot, *others] = any(slot.is_text for slot in slots), slots
    truths: dict[str, Table] = {}
    if truth is not None:
        rows, truths[TRUTH] = _without_column(path, rows, truth, delimiter)
    elif delimiter == "," and not others and not has_text and slot.shape[-1:] != (2,):
        rows = _with_decimal_commas(path, rows)
    if not others and (chosen := rows_under_titles(path, rows, slot)) and chosen[1:]:
        texts = np.array([row.cells for row in chosen[1:]], object)
        return {
            slot.name: (
                list(slot.columns),
                texts if slot.is_text else numbers(path, chosen[1:], delimiter, slot.may_be_missing),
            )
        } | truths
    if (named := _naming_row(rows, slots)) is None and others and rows:
        raise ConversionError(
            f"The model has the inputs {', '.join(slot.name for slot in slots)}. Write --sample NAME={path}, "
            "or, if each takes one value, give the file a header with those names."
        )
    if named is not None or truths:
        rows, has_header = rows[named:], True
    else:
        rows, has_header = (rows, False) if has_text else _table(path, rows)
    if not rows[has_header:]:
        raise ConversionError(f"{path} holds no values. Give it a row for each sample.")
    rows = _rectangle(path, rows)
    if has_header and named is None:
        rows = [Row(row.line, row.cells[1:]) for row in rows] if rows[0].cells[0].strip() in PANDAS_INDEX else rows
        rows = without_ids(path, rows, slot)
    first = rows[0]
    gaps = [row.line + 1 for row, below in itertools.pairwise(rows) if below.line > row.line + 1]
    if gaps and len(first.cells) == 1 and not has_text:
        warnings.append(f"{path}, line {gaps[0]}, is empty, and was left out. If a value is missing there, add it.")
    titles = [cell.strip() for cell in first.cells] if has_header else []

    def columns(slot: Slot, start: int, end: int | None) -> Table:
        part = [Row(row.line, row.cells[start:end]) for row in rows[has_header:]]
        values = (
            np.array([row.cells for row in part], object)
            if slot.is_text
            else numbers(path, part, delimiter, slot.may_be_missing)
        )
        return titles[start:end], values

    if named is not None:
        keys = [title.casefold() for title in titles]
        if twice := [slot.name for slot in slots if keys.count(slot.name.casefold()) > 1]:
            raise refusal(path, first.line, f"has two columns named {twice[0]}. Keep one of them.")
        return {slot.name: columns(slot, at := keys.index(slot.name.casefold()), at + 1) for slot in slots} | truths
    if slot.item_size == 1 and (cells := first.cells)[1:] and (rows[1:] or has_text):
        advice = f"{slot.name} takes one value. Keep one column, or title it {slot.name}."
        raise refusal(path, first.line, f"has the columns {first_few(cells)}, and {advice}")
    if len(slot.shape) == 2 and slot.item_size and len(titles) > slot.item_size:
        advice = f"{slot.name} takes {slot.item_size}. List those with --columns, in the model's order."
        advice += "" if truths else " If one holds the right answers, add --truth with its title."
        raise refusal(path, first.line, f"has {len(titles)} columns, from {titles[0]} to {titles[-1]}, and {advice}")
    if not has_header and (has_text or _could_be_titles(rows)):
        warnings.append(f"{path}, line {first.line}, may be a header, and was taken as a sample. If it is, remove it.")
    return {slot.name: columns(slot, 0, None)} | truths


def _without_column(path: Path, rows: list[Row], title: str, delimiter: str) -> tuple[list[Row], Table]:
    """The rows from the header on, and that column's numbers or names."""
    places = [[at for at, cell in enumerate(row.cells) if cell.strip().casefold() == title.casefold()] for row in rows]
    header = next((number for number, found in enumerate(places) if found), None)
    if header is None or not rows[header + 1 :]:
        advice = "Give --truth the title of the column that holds the right answers."
        start = f" It starts with {first_few(rows[0].cells)}." if rows else ""
        raise ConversionError(f"{path} has no column {title} with values.{start} {advice}")
    if places[header][1:]:
        raise refusal(path, rows[header].line, f"has two columns named {title}. Keep one of them.")
    [at], rows = places[header], rows[header:]
    column = [Row(row.line, [cell.strip() for cell in row.cells[at : at + 1]]) for row in rows[1:]]
    if empty := [row.line for row in column if not row.filled]:
        raise refusal(path, empty[0], f"has no {title}. Add it, or remove that row.")
    are_numbers = any(is_number(row.cells[0]) for row in column) and all(is_value(row.cells[0]) for row in column)
    values = numbers(path, column, delimiter) if are_numbers else np.array([row.cells for row in column])
    rest = [Row(row.line, row.cells[:at] + row.cells[at + 1 :]) for row in rows]
    if empty := [row.line for row in rest[1:] if not row.filled]:
        raise refusal(path, empty[0], f"has nothing but its {title}. Add the sample, or remove that row.")
    return rest, ([title], values)


def _rows(path: Path, text: str, delimiter: str, strict: bool = False) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        return [Row(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise refusal(path, reader.line_num, f"is not CSV: {summary_of(error)}. Correct that.") from error


def _merit(path: Path, text: str, delimiter: str, slots: Sequence[Slot]) -> tuple[bool, int]:
    """The right delimiter shows the known titles. Then it gives the most numbers or, for text, the most columns."""
    head, tail = _rows(path, text[:SAMPLED], delimiter), _rows(path, text[-SAMPLED:], delimiter)
    counts = [row.width for row in head[:1]] if slots[0].is_text else [sum(map(is_number, row.cells)) for row in tail]
    titles = {title.casefold() for title in slots[0].columns}
    shows_titles = bool(titles) and any(titles <= {cell.casefold() for cell in row.filled} for row in head)
    return shows_titles or _naming_row(head, slots) is not None, sum(counts)


def _naming_row(rows: list[Row], slots: Sequence[Slot]) -> int | None:
    """A name means nothing if that input takes the whole row, or in a title that is wider than the table."""
    names = {slot.name.casefold() for slot in slots}
    for at, row in enumerate(rows if all(slot.item_size == 1 for slot in slots) else ()):
        if names <= {cell.casefold() for cell in row.filled}:
            return at if row.width <= max(len(each.cells) for each in rows[at + 1 :] or [row]) else None
    return None


def _with_decimal_commas(path: Path, rows: list[Row]) -> list[Row]:
    """20,5 is two numbers under two titles. It is one under one title or, with no header, beside a row of one cell."""
    body = list(itertools.takewhile(lambda row: ONE_NUMBER.fullmatch(",".join(row.cells)), reversed(rows)))[::-1]
    above = rows[: len(rows) - len(body)]
    if any(len(row.cells) == 1 for row in above[-1:] or body):
        return above + [Row(row.line, [",".join(row.cells)]) for row in body]
    if body and not above:
        advice = "which could be one number or two. Add a header, with a title for each column."
        raise refusal(path, body[0].line, f"has {','.join(body[0].cells)}, {advice}")
    return rows


def _table(path: Path, rows: list[Row]) -> tuple[list[Row], bool]:
    """Without the titles and comments above it, and whether it starts with a header: a row as wide, with no values."""
    width = next((row.width for row in reversed(rows) if any(map(is_number, row.cells))), 0)

    def is_heading(row: Row) -> bool:
        return not any(map(is_value, row.filled if row.width == width else row.filled[:1]))

    above = list(itertools.takewhile(is_heading, rows))
    body = rows[len(above) :]
    if above and body and all(row.width <= width < above[-1].width <= len(row.cells) for row in body):
        # The last columns have titles and no values.
        above[-1] = Row(above[-1].line, above[-1].cells[:width])
    headers = [row for row in above if row.width == width and not row.cells[0].startswith(("# ", "sep="))]
    if below := [row.line for row in above if row.line - 1 in (header.line for header in headers)]:
        raise refusal(path, below[0], "could be a second header, or a sample that is not numbers. Keep one header.")
    if above and above[-1] in headers:
        return [above[-1], *body], True
    # pandas numbers the columns that have no names, and gives its index no title.
    numbered, first = [str(number) for number in range(width)], body[0].cells if body[1:] else []
    is_header = first == ["", *numbered[:-1]] or (first == numbered and width > 2 and _has_fractions(body))
    return body or rows[1:], is_header


def _rectangle(path: Path, rows: list[Row]) -> list[Row]:
    """Without the empty columns at either side."""
    used = {index for row in rows for index, cell in enumerate(row.cells) if cell.strip()}
    start, end = min(used), max(used) + 1
    widths = [min(len(row.cells), end) for row in rows]
    usual = statistics.mode(widths)
    for row, width in zip(rows, widths, strict=True):
        if width != usual:
            raise refusal(path, row.line, f"has {width} values where others have {usual}. Make all rows alike.")
    return [Row(row.line, row.cells[start:end]) for row in rows]


def _ends_in_totals(last: Row, columns: list[Array]) -> bool:
    """A word, such as Total, beside the sum of each column."""
    are_sums = [len(column) > 2 and np.isclose(column[-1], column[:-1].sum(0)).all() for column in columns]
    return bool(are_sums) and all(are_sums) and not all(map(is_number, last.filled))


def _could_be_titles(rows: list[Row]) -> bool:
    """Whole numbers, such as years, that stand above fractions or count up."""
    if not rows[1:] or not all(cell.isdecimal() for cell in rows[0].cells):
        return False
    return _has_fractions(rows) or (rows[0].width > 2 and set(np.diff(np.array(rows[0].cells, float))) == {1})


def _has_fractions(rows: list[Row]) -> bool:
    return any("." in cell or "," in cell for row in rows for cell in row.cells)
