"""Hold the exported model to its library on many rows, and find out what each column may hold.

A tree jumps at its thresholds, so a few samples would not show that it takes a wrong turn now and then.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from tensorlap.bundle.tasks import ColumnRules
from tensorlap.common.errors import ConversionError, first_few, summary_of
from tensorlap.converter.arrays import Array
from tensorlap.converter.differences import TOLERANCE, largest
from tensorlap.converter.sources.classical.categories import Column
from tensorlap.converter.sources.model import MODEL_REFUSALS
from tensorlap.converter.sources.shared.data_frames import as_typed

Predict = Callable[[pd.DataFrame], Array]

MOST_CHECKED, GENERATED = 5000, 500  # rows
PROBED_CELLS, PROBED_ROWS = 4096, (4, 64)
LARGEST_EXACT = 2**24  # of the whole numbers in float32
UNKNOWN_TEXT = "an unknown category"
CAUSES = (
    "XGBoost after a sparse encoder does that: set sparse_output=False. So can trees after a step that mixes columns, "
    "since a browser computes that in float32: leave it out. Otherwise this is a fault of its exporter."
)


def rows_to_check(columns: Mapping[str, Column], given: pd.DataFrame | None) -> pd.DataFrame:
    if given is not None:
        return given[list(columns)].iloc[:: -(-len(given) // MOST_CHECKED)]
    rng = np.random.default_rng(0)

    def values(column: Column) -> Array:
        if column.categories:
            return rng.choice(np.array(column.categories, object if column.is_text else float), GENERATED)
        if column.span and max(map(abs, column.span)) > LARGEST_EXACT:  # such as dates, which float32 may blur
            return np.rint(rng.uniform(*column.span, GENERATED))
        return as_typed((rng.normal(size=GENERATED) * 10 ** rng.uniform(-1, 3, GENERATED)).astype(np.float32))

    return pd.DataFrame({title: values(column) for title, column in columns.items()})


def check_rows(rows: pd.DataFrame, original: Predict, converted: Predict, are_generated: bool) -> bool:
    """False if they are generated, and do not suit it."""
    try:
        expected = original(rows)
    except MODEL_REFUSALS as error:
        if are_generated:
            return False
        raise ConversionError(f"The model does not take the samples: {summary_of(error)}. Correct those.") from error
    if (wrong := _differing(converted(rows), expected)).any():
        raise ConversionError(
            f"For {wrong.sum():,} of {len(rows):,} {'generated ' * are_generated}rows, the exported model's answer is "
            f"not its library's. Nothing was written. {_cause(rows[wrong])}",
            1,
        )
    return True


def _cause(wrong: pd.DataFrame) -> str:
    if (gaps := wrong.isna()).any(axis=1).all():
        return (
            f"Each of those has a missing value, most often in {gaps.sum().idxmax()}, which its exporter handles "
            "otherwise. Put a SimpleImputer before that column's first step, and fit it again."
        )
    sizes = wrong.select_dtypes("number").abs().min()
    if large := sizes.index[sizes > LARGEST_EXACT].tolist():
        return (
            f"The numbers in {first_few(large)} have more digits than a browser's float32. "
            "Subtract a starting value from them, and fit it again."
        )
    return CAUSES


def cells_of(
    columns: Mapping[str, Column], rows: pd.DataFrame, original: Predict, converted: Predict
) -> dict[str, ColumnRules]:
    few = rows.iloc[: np.clip(PROBED_CELLS // len(columns), *PROBED_ROWS)]

    def bears(title: str, value: str | float) -> bool:
        """Whether the library takes that value there, and the exported model then gives the same answers."""
        changed = few.copy()
        changed[title] = np.full(len(few), value, object if columns[title].is_text else float)
        try:
            expected = original(changed)
            return not _differing(converted(changed), expected).any()
        except MODEL_REFUSALS:
            return False

    def cell(title: str, column: Column) -> ColumnRules:
        known = column.categories
        other = UNKNOWN_TEXT if column.is_text else min(known, default=0) + 0.5
        return ColumnRules(
            categories=known, takes_others=not known or bears(title, other), may_be_missing=bears(title, np.nan)
        )

    return {title: cell(title, column) for title, column in columns.items()}


def _differing(found: Array, expected: Array) -> Array:
    if found.shape != expected.shape:
        return np.ones(len(expected), bool)
    return np.asarray(~np.isclose(found, expected, 0, TOLERANCE * largest(expected), equal_nan=True).all(1))
