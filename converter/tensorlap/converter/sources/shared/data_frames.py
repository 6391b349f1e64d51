"""pandas's tables, which are read without importing pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.converter.arrays import Array


def is_data_frame(thing: object) -> bool:
    return hasattr(thing, "columns") and hasattr(thing, "iloc")


def values_of(frame: Any, titles: Sequence[str], as_text: bool) -> Array:
    """A missing number is NaN, and a missing text is empty."""
    part = frame[list(titles)]
    if as_text:
        texts = np.where(part.isna(), "", part.to_numpy(object))
        return np.array([str(text).encode(errors="replace") for text in texts.flat], object).reshape(texts.shape)
    try:
        return np.asarray(part.to_numpy(np.float64, na_value=np.nan), np.float32)
    except (TypeError, ValueError) as error:
        raise ConversionError(
            f"The model takes numbers in {first_few(list(titles))}, and the samples hold others: {summary_of(error)}."
        ) from error


def as_typed(x: Array) -> Array:
    """Each float32 as the shortest decimal that gives it. That is what Python has, if someone typed that number."""
    return x.astype(str).astype(np.float64)
