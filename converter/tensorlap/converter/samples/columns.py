"""A model knows its columns only by their places. The first header tells their titles, and later tables follow it."""

from collections.abc import Sequence
from pathlib import Path

from tensorlap.common.errors import first_few
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.tables import Table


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
