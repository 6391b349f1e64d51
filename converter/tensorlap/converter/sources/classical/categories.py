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
    span: tuple[float, float] | None = None  # of the numbers that it was fitted on, if the model keeps that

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
    found |= dict(zip(titles, _own_columns(model), strict=False))
    return {title: found[title] for title in titles if title in found}


def takes_columns_apart(model: Any) -> bool:
    return isinstance(steps_of(model)[0], ColumnTransformer)


def steps_of(model: Any) -> list[Any]:
    return [inner for _, step in model.steps for inner in steps_of(step)] if isinstance(model, Pipeline) else [model]


def _own_columns(model: Any) -> list[Column]:
    """What a model that bins its features keeps of each. LightGBM's categories are whole numbers, and -1 if missing."""
    if bins := getattr(model, "_bin_mapper", None):
        finite = (edges[np.isfinite(edges)] for edges in bins.bin_thresholds_)
        return [] if bins.is_categorical_.any() else [Column(span=(x[0], x[-1]) if x.size else None) for x in finite]
    if library_of(model) != "lightgbm":
        return []
    described = getattr(model, "booster_", model).dump_model(num_iteration=1)
    infos = (described["feature_infos"].get(name, {}) for name in described["feature_names"])
    return [
        Column(
            sorted(each for each in info.get("values", ()) if each >= 0),
            span=(info["min_value"], info["max_value"]) if info else None,
        )
        for info in infos
    ]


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
