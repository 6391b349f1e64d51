"""A model knows its columns only by their places. The first header tells their titles, and later tables follow it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.tables import Table


def with_chosen_columns(slots: Sequence[Slot], chosen: Mapping[str, Sequence[str]]) -> list[Slot]:
    """`chosen` is by input, where "" stands for the only one."""
    by_name = {slot.name: slot for slot in slots}
    for given, titles in chosen.items():
        if (slot := by_name.get(given or ("" if slots[1:] else slots[0].name))) is None:
            raise ConversionError(f"The model has the inputs {', '.join(by_name)}. Write --columns NAME=TITLES.")
        if (width := slot.shape[-1] if slot.shape[1:] else 1) not in (None, len(titles)):
            raise ConversionError(f"--columns lists {len(titles)}, and {slot.name} takes {width}. List all of those.")
        by_name[slot.name] = replace(slot, columns=list(map(str, titles)), are_columns_chosen=True)
    return list(by_name.values())


class Columns:
    def __init__(self, slots: Sequence[Slot], warnings: list[str]) -> None:
        self.titles = {slot.name: list(slot.columns) for slot in slots if slot.columns}  # by input
        self._warnings = warnings

    def in_order(self, slot: Slot, table: Table, path: Path) -> Table:
        titles, rows = table
        if len(titles) < 2 or not slot.shape[1:] or slot.shape[-1] != len(titles):
            return table
        places = {title.casefold(): place for place, title in enumerate(titles)}
        if slot.name not in self.titles and (len(places) < len(titles) or all(map(str.isdecimal, titles))):
            return table
        known = self.titles.setdefault(slot.name, titles)
        if missing := [title for title in known if title.casefold() not in places]:
            self._warnings.append(
                f"{path} has no column {first_few(missing)}, as the model's other samples had. Its columns were taken "
                "in their own order. Check that order, or give them the same titles."
            )
            return table
        return known, rows[:, [places[title.casefold()] for title in known]]
