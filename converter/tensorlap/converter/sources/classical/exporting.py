"""From an estimator to an ONNX model whose inputs have the names of its columns, and whose one output is its scores."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import onnx
import pandas as pd
import skl2onnx
from skl2onnx.common import data_types, shape_calculator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.sources.classical import mending
from tensorlap.converter.sources.classical.categories import Column
from tensorlap.converter.sources.classical.estimator import Estimator, last_step, library_of
from tensorlap.converter.sources.classical.thresholds import move_thresholds, without_scalers

ROW = "features"  # the input of a model that takes all its columns together
MISSING, UNKNOWN = "", "\N{REPLACEMENT CHARACTER}"  # among texts
OPSETS = {"": 15, "ai.onnx.ml": 3}


def export(
    estimator: Estimator, apart: Mapping[str, Column] | None, output: str, rows: pd.DataFrame
) -> onnx.ModelProto:
    """`apart` has the columns, if each is an input. `rows` are some that it takes."""
    for step in _all_steps(estimator.model):
        mending.refuse_if_exported_wrongly(step)
    try:
        with warnings.catch_warnings(action="ignore"):
            model, scales = without_scalers(estimator.model, estimator.as_given(rows))
            exported: onnx.ModelProto = _exported(model, estimator, apart)
    except Exception as error:  # the exporters' errors share no class
        raise ConversionError(
            f"The model's exporter to ONNX declines it: {summary_of(error)}. "
            "Fit it without the step or option that this concerns."
        ) from error
    move_thresholds(exported.graph, last_step(model), scales)
    mending.send_missing_values(exported.graph, last_step(model))
    mending.keep_odd_numbers_unknown(exported.graph)
    _end_in_scores(exported.graph, estimator, output)
    if apart:
        _start_at_columns(exported.graph, estimator.titles or list(apart), apart)
    if all(each.domain != "ai.onnx.ml" for each in exported.opset_import):
        exported.opset_import.add(domain="ai.onnx.ml")
    for each in exported.opset_import:
        each.version = max(each.version, 2) if each.domain == "ai.onnx.ml" else each.version
    return exported


def _exported(model: Any, estimator: Estimator, apart: Mapping[str, Column] | None) -> Any:
    if type(model).__name__ == "Booster":
        import onnxmltools
        from onnxmltools.convert.common.data_types import FloatTensorType

        inputs = [(ROW, FloatTensorType([None, estimator.width]))]
        return onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=False, target_opset=OPSETS[""])
    _register(last := last_step(model))
    for step in _all_steps(model):
        _spell_out_missing(step)
    inputs = [(ROW, data_types.FloatTensorType([None, estimator.width]))]
    if apart:
        kinds = {True: data_types.StringTensorType, False: data_types.FloatTensorType}
        titles = estimator.titles or list(apart)
        inputs = [(title, kinds[title in apart and apart[title].is_text]([None, 1])) for title in titles]
    options = None if estimator.classes is None else {id(last): {"zipmap": False}}
    return skl2onnx.convert_sklearn(model, initial_types=inputs, options=options, target_opset=OPSETS)


def _register(last: Any) -> None:
    """skl2onnx leaves XGBoost and LightGBM to onnxmltools."""
    if library_of(last) == "xgboost":
        from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost as convert

        last.get_booster().feature_names = None  # it reads only numbered ones
        last.get_booster().feature_types = None  # and finds no threshold in a split on a bool
    elif library_of(last) == "lightgbm":
        from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm

        def convert(scope: Any, operator: Any, container: Any) -> None:
            operator.split = None
            convert_lightgbm(scope, operator, container)
    else:
        return
    is_of_classes = hasattr(last, "classes_")
    shapes = getattr(
        shape_calculator, f"calculate_linear_{'classifier' if is_of_classes else 'regressor'}_output_shapes"
    )
    options = {"nocl": [True, False], "zipmap": [True, False]} if is_of_classes else None
    skl2onnx.update_registered_converter(type(last), type(last).__name__, shapes, convert, options=options)


def _all_steps(model: Any) -> Iterator[Any]:
    yield model
    if isinstance(model, Pipeline):
        yield from (inner for _, step in model.steps for inner in _all_steps(step))
    elif isinstance(model, ColumnTransformer):
        yield from (inner for _, step, _ in model.transformers_ for inner in _all_steps(step))


def _spell_out_missing(step: Any) -> None:
    """A tensor of texts has no NaN. `_start_at_columns` does the work of an imputer of texts."""
    if isinstance(step, Pipeline) and isinstance(first := step[0], SimpleImputer):
        is_of_texts = all(isinstance(each, str) for each in first.statistics_)
        step.steps = step.steps[is_of_texts and not first.add_indicator :]
    for categories in getattr(step, "categories_", ()):
        if any(isinstance(each, str) for each in categories):
            categories[pd.isna(categories)] = MISSING


def _start_at_columns(graph: onnx.GraphProto, titles: list[str], columns: Mapping[str, Column]) -> None:
    """The exporter has changed the titles into names that a program could have."""
    starts = []
    for place, (value, title) in reversed(list(enumerate(zip(graph.input, titles, strict=True)))):
        inner = f"column_{place}"
        for node in graph.node:
            node.input[:] = [inner if name == value.name else name for name in node.input]
        value.name = title
        if (column := columns.get(title)) is None:
            del graph.input[place]
        elif column.fill is None:
            starts.append(onnx.helper.make_node("Identity", [title], [inner]))
        else:
            known = [each for each in column.categories if each != MISSING]
            table = {"keys_strings": [*known, MISSING], "values_strings": [*known, column.fill]}
            starts.append(_classical("LabelEncoder", title, inner, **table, default_string=UNKNOWN))
    for node in starts:
        graph.node.insert(0, node)


def _end_in_scores(graph: onnx.GraphProto, estimator: Estimator, output: str) -> None:
    if estimator.classes is None or estimator.has_probabilities:
        graph.node.append(onnx.helper.make_node("Identity", [graph.output[-1].name], [f"{output}_"]))
    else:
        is_text = isinstance(estimator.classes[0], str)
        classes = {"cats_strings": estimator.classes} if is_text else {"cats_int64s": list(map(int, estimator.classes))}
        graph.node.append(_classical("OneHotEncoder", graph.output[0].name, f"{output}_", **classes))
    for node in graph.node:  # the exporter may have used that name itself
        for names in (node.input, node.output):
            names[:] = [{output: f"own_{output}", f"{output}_": output}.get(name, name) for name in names]
    del graph.output[:]
    graph.output.append(onnx.helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None))


def _classical(op: str, given: str, made: str, **attributes: Any) -> onnx.NodeProto:
    return onnx.helper.make_node(op, [given], [made], domain="ai.onnx.ml", **attributes)
