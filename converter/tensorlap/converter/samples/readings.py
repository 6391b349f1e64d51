"""What was read, in words, so that a misreading shows at a glance."""

from collections.abc import Sequence
from pathlib import Path

from tensorlap.common.errors import first_few
from tensorlap.converter.arrays import Array

SHOWN, LONGEST_TEXT = 3, 40


def reading_of(items: Sequence[Array] | Array, unit: str, name: str) -> str:
    """As in "3 rows of age: 31, 45, 27"."""
    return f"{_counted(len(items), unit)} of {name}: {_start_of([_item(item) for item in items[:SHOWN]], len(items))}"


def reading_of_files(folder: Path, names: Sequence[str]) -> str:
    return f"{_counted(len(names), 'file')} in {folder.absolute().name}: {first_few(names)}"


def _item(item: Array) -> str:
    values = _start_of([_value(value) for value in item.flat[:SHOWN]], item.size)
    return values if item.size == 1 else f"[{values}]"


def _value(value: object) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    if isinstance(value, str | bytes):
        return f'"{text[:LONGEST_TEXT]}{"…" if text[LONGEST_TEXT:] else ""}"'
    return text.removesuffix(".0")


def _start_of(shown: list[str], count: int) -> str:
    return ", ".join([*shown, "…"] if count > len(shown) else shown)


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"
