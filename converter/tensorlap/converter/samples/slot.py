"""An input of the model, and how any array becomes samples of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array

Shape = Sequence[int | None]

GIVE_ITEMS = "Give one item of that shape, or several stacked."


@dataclass(frozen=True, eq=False)
class Slot:
    name: str
    dtype: Any  # NumPy's; object for text
    shape: Shape
    scales_pixels: bool = False  # whether the model itself scales it down from 0 to 255
    columns: Sequence[str] = ()  # the titles along its last axis, if they are known
    are_columns_chosen: bool = False  # by the user just now, so that a table must have them
    may_be_missing: bool = False  # whether NaN stands for a missing number

    @property
    def is_text(self) -> bool:
        return bool(np.dtype(self.dtype).hasobject)

    @property
    def item_size(self) -> int | None:
        """How many values one item of a batch has."""
        return None if None in self.shape[1:] else math.prod(size or 0 for size in self.shape[1:])

    def from_table(self, table: Array) -> Array:
        """A row is an item. Failing that, so is the whole table, or its one column."""
        item, columns = self.shape[1:], table.shape[1]
        if self.is_text and None in self.shape[-1:]:  # lines of text are not the steps of one signal
            return table
        if len(self.shape) == 1 and 1 in table.shape:
            return table.ravel()
        if columns == self.item_size:
            return table.reshape(len(table), *(size or 0 for size in item))
        if columns == 1 and len(item) == 1 and item[0] in (None, len(table)):
            return table.T
        if len(item) > 1 and self.item_size and columns * (item[0] or 0) == self.item_size:
            return table if table.size % self.item_size else table.reshape(-1, *(size or 0 for size in item))
        return table

    def split(self, array: Array, where: str, alone: bool) -> list[Array]:
        """Samples, each with the smallest batch that the model takes. `alone`: it is the model's only input."""
        shape, item = self.shape, self.shape[1:]
        if not array.size:
            raise ConversionError(f"{where} holds no values. Give a sample of the shape {show(shape)}.")
        # A lone vector of free length is a signal, not a batch.
        if _fits(array.shape, shape) and (not shape or shape[0] is not None or (alone and not item)):
            return [array]
        if shape:
            batch = shape[0] or 1
            for rows in _readings(array, item):
                if len(rows) % batch == 0 and not (alone and list(shape) == [None]):
                    return [rows[start : start + batch] for start in range(0, len(rows), batch)]
        if array.ndim and _fits(array.shape[1:], shape):
            return [array[index, ...] for index in range(len(array))]
        raise ConversionError(
            f"{where} has the shape {show(array.shape)}, and the input {self.name} takes {show(shape)}. "
            + (f"Give {shape[0]} items, or a multiple." if shape and (shape[0] or 1) > 1 else GIVE_ITEMS)
        )

    def cast(self, array: Array, where: str) -> Array:
        if self.is_text != (array.dtype.kind in "OSU") or array.dtype.kind not in "OSUbiuf":
            wanted = "text" if self.is_text else "numbers"
            raise ConversionError(f"The input {self.name} takes {wanted}, and {where} holds something else.")
        if self.is_text:
            texts = [text if isinstance(text, bytes) else str(text).encode(errors="replace") for text in array.flat]
            return np.array(texts, object).reshape(array.shape)
        kind = np.dtype(self.dtype).kind
        with np.errstate(all="ignore"):
            # By way of the browser's type, so that Python gets exactly what the browser gets.
            fitted = array.astype(np.int32 if kind in "biu" else np.float32).astype(self.dtype)
            lost = fitted != array if kind in "biu" else ~np.isfinite(fitted)
            lost &= ~(self.may_be_missing & np.isnan(array))
        if lost.any():
            raise ConversionError(
                f"{where} holds {array[lost].flat[0]}, which the {np.dtype(self.dtype).name} input {self.name} "
                "cannot take in a browser. Correct that value."
            )
        return fitted


def show(shape: Shape) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def _readings(array: Array, item: Shape) -> list[Array]:
    """The array as a stack of items: with or without a batch axis, and an axis for its one channel."""
    readings = [array, array[None]]
    could_be_colour = len(item) == array.ndim == 3 and array.shape[-1] in (3, 4) and item[1] is None
    if item and item[-1] == 1 and not could_be_colour:
        readings += [array[..., None], array[None, ..., None]]
    if array.ndim > 2 and array.shape[-1] == 1:
        readings += [array[..., 0], array[None, ..., 0]]
    return [rows for rows in readings if rows.ndim and _fits(rows.shape[1:], item)]


def _fits(found: Shape, wanted: Shape) -> bool:
    return len(found) == len(wanted) and all(size in (None, other) for other, size in zip(found, wanted, strict=True))
