"""Which columns of a table a pipeline reads, and what its encoders know of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from tensorlap.converter.sources.classical.estimator import library_of


@dataclass
class Column:
    categories: list[Any] = field(default_factory=list)  # without the missing one
    fill: str | None = None  # for a missing text

    @property
    def is_text(self) -> bool:
        return any(isinstance(each, str) for each in self.categories)


def columns_of(model: Any, titles: Sequence[str]) -> dict[str, Column]:
    """Those that it reads, in their order."""
    found: dict[str, Column] = {}
    for steps, own in _branches(model, list(titles)):
        columns = [found.setdefault(title, Column()) for title in own]
        imputer = steps.pop(0) if steps and isinstance(steps[0], SimpleImputer) else None
        for column, fill in zip(columns, imputer.statistics_ if imputer else (), strict=False):
            column.fill = fill if isinstance(fill, str) else None
        for column, categories in zip(columns, getattr(steps[0], "categories_", ()) if steps else (), strict=False):
            column.categories = [each for each in np.asarray(categories).tolist() if not pd.isna(each)]
    for title, known in zip(titles, _lightgbm_categories(model), strict=False):
        found[title].categories = known
    return {title: found[title] for title in titles if title in found}


def takes_columns_apart(model: Any) -> bool:
    return isinstance(steps_of(model)[0], ColumnTransformer)


def steps_of(model: Any) -> list[Any]:
    return [inner for _, step in model.steps for inner in steps_of(step)] if isinstance(model, Pipeline) else [model]


def _lightgbm_categories(model: Any) -> list[list[int]]:
    """For each feature. It has its own, which are whole numbers, and calls a missing one -1."""
    if library_of(model) != "lightgbm":
        return []
    described = getattr(model, "booster_", model).dump_model(num_iteration=1)
    infos = (described["feature_infos"].get(name, {}) for name in described["feature_names"])
    return [sorted(each for each in info.get("values", ()) if each >= 0) for info in infos]


def _branches(model: Any, titles: list[str]) -> Iterator[tuple[list[Any], list[str]]]:
    """Each line of steps that some columns go through first."""
    steps = steps_of(model)
    if not isinstance(steps[0], ColumnTransformer):
        yield steps, titles
        return
    for _, transformer, chosen in steps[0].transformers_:
        picked = pd.Series(titles, titles)
        is_by_title = np.asarray(chosen.start if isinstance(chosen, slice) else chosen).dtype.kind in "OU"
        own = np.atleast_1d((picked.loc if is_by_title else picked.iloc)[chosen]).tolist()
        if transformer != "drop" and own:
            yield from _branches(transformer, own)
