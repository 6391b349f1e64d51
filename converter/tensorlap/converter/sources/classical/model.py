"""A classical model as a loaded one: the graph of its ONNX export, with the answers of its own library."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import pandas as pd

from tensorlap.bundle.tasks import Tabular
from tensorlap.common.errors import ConversionError, first_few
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.options import LoadOptions, SampleOptions
from tensorlap.converter.sources.classical import probing
from tensorlap.converter.sources.classical.categories import columns_of, takes_columns_apart
from tensorlap.converter.sources.classical.estimator import estimator_of, last_step, library_of
from tensorlap.converter.sources.classical.exporting import MISSING, ROW, export
from tensorlap.converter.sources.model import Framework, LoadedModel, read_ahead
from tensorlap.converter.sources.onnx.model import load_onnx
from tensorlap.converter.sources.shared.data_frames import as_typed, is_data_frame, values_of

GENERATED_SAMPLES = 12
TITLES = {"xgboost": "XGBoost", "lightgbm": "LightGBM"}


def load_estimator(given: Any, options: LoadOptions) -> LoadedModel:
    estimator = estimator_of(given)
    frame = next((pd.DataFrame(each).rename(columns=str) for _, each in options.examples if is_data_frame(each)), None)
    titles = _titles(estimator.titles, estimator.width, frame)
    columns = columns_of(estimator.model, titles)
    if frame is not None and (lacking := [title for title in columns if title not in frame]):
        raise ConversionError(f"The samples have no column {first_few(lacking)}. Give those that it was fitted on.")
    for title in () if frame is None else frame[list(columns)].select_dtypes("bool"):
        columns[title].categories = columns[title].categories or [0, 1]
    is_apart = takes_columns_apart(estimator.model) or any(column.is_text for column in columns.values())
    output = "prediction" if estimator.classes is None else "probabilities"

    rows = probing.rows_to_check(columns, frame)
    by_input = {title: [title] for title in columns} if is_apart else {ROW: titles}

    def feed_of(rows: pd.DataFrame) -> Feed:
        return {name: values_of(rows, own, columns[own[0]].is_text) for name, own in by_input.items()}

    def original(rows: pd.DataFrame) -> Array:
        return estimator.predict(rows.reindex(columns=titles))

    readers = {title: _texts if column.is_text else _restorer(rows[title]) for title, column in columns.items()}

    def answer(feed: Feed) -> dict[str, Array]:
        cells = {x: readers[x](feed[name][:, at]) for name, own in by_input.items() for at, x in enumerate(own)}
        return {output: original(pd.DataFrame(cells))}

    with ExitStack() as cleanup:
        path = cleanup.enter_context(scratch_folder()) / "model.onnx"
        onnx.save(export(estimator, columns if is_apart else None, output, rows.reindex(columns=titles)), path)
        last = last_step(estimator.model)
        library = library_of(last) if library_of(last) in TITLES else "sklearn"
        framework = Framework(TITLES.get(library, "scikit-learn"), {library: sys.modules[library].__version__})
        model, graph = read_ahead(load_onnx(type(last).__name__, path, options, (framework, answer)))

        def converted(rows: pd.DataFrame) -> Array:
            return run_graph(graph, feed_of(rows))[output]

        cells, is_checked = {}, False
        # An op that was not imported is named by the refusal that is to come.
        if not any(node.declined for node in graph.nodes()):
            is_checked = probing.check_rows(rows, original, converted, are_generated=frame is None)
            cells = probing.cells_of(columns, rows, original, converted)
        return replace(
            model,
            task=Tabular(output=output, activation=None if estimator.classes is None else "none", cells=cells),
            settings=SampleOptions(labels=estimator.classes and list(map(str, estimator.classes))),
            columns={} if is_apart else {ROW: titles},
            generated=[feed_of(rows[at : at + 1]) for at in range(GENERATED_SAMPLES)]
            if is_checked and frame is None
            else (),
            close=cleanup.pop_all().close,
        )


def _titles(own: list[str] | None, width: int, frame: pd.DataFrame | None) -> list[str]:
    """LightGBM puts an underscore for each space in a title."""
    given = [] if frame is None else list(frame.columns)
    if own is None:
        return given if len(given) == width else [f"x{place}" for place in range(width)]
    spelt = {title.replace(" ", "_"): title for title in given}
    return [title if title in given else spelt.get(title, title) for title in own]


def _texts(column: Array) -> Array:
    return np.array([np.nan if (text := each.decode()) == MISSING else text for each in column], object)


def _restorer(known: pd.Series) -> Callable[[Array], Array]:
    """From a float32 back to Python's own number: the sample that it was made from, or else what was typed."""
    exact = pd.to_numeric(known, errors="coerce").to_numpy(float, na_value=np.nan)
    originals = dict(zip(exact.astype(np.float32).tolist(), exact.tolist(), strict=True))
    return lambda x: np.array(list(map(originals.get, x.tolist(), as_typed(x))))
