"""What the exporters get wrong about missing and unknown values, put right in their graph or else refused."""

from typing import Any

import numpy as np
import onnx
import pandas as pd
from sklearn import ensemble, tree
from sklearn.impute import SimpleImputer

from tensorlap.common.errors import ConversionError

NO_CATEGORY = np.array(-(2**30), np.float32)
FORESTS = (
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
)


def refuse_if_exported_wrongly(step: Any) -> None:
    if isinstance(step, SimpleImputer) and step.add_indicator and step.indicator_.features_.size:
        raise ConversionError(
            "The exporter to ONNX leaves out the columns that SimpleImputer's add_indicator makes. Fit it without that."
        )
    for categories in getattr(step, "categories_", ()):
        if "" in categories.tolist():
            raise ConversionError(
                f"The {type(step).__name__} has the empty text as a category, and a browser's model takes that for a "
                'missing value. Put NaN or a word such as "none" in its place, and fit it again.'
            )
        if type(step).__name__ == "OneHotEncoder" and categories.dtype.kind == "f" and pd.isna(categories).any():
            raise ConversionError(
                "The exporter to ONNX takes no OneHotEncoder of numbers with gaps. "
                "Put a SimpleImputer before it, and fit it again."
            )


def send_missing_values(graph: onnx.GraphProto, last: Any) -> None:
    """scikit-learn's own trees learn which way a missing value goes, and the exporter sends each to the right."""
    trees = last.estimators_ if isinstance(last, FORESTS) else [last] if isinstance(last, tree.BaseDecisionTree) else []
    goes_left = [each.tree_.missing_go_to_left for each in trees]
    for node in (node for node in graph.node if trees and node.op_type.startswith("TreeEnsemble")):
        own = {each.name: each.ints for each in node.attribute}
        places = zip(own["nodes_treeids"], own["nodes_nodeids"], strict=True)
        own["nodes_missing_value_tracks_true"][:] = [int(goes_left[number][at]) for number, at in places]


def keep_odd_numbers_unknown(graph: onnx.GraphProto) -> None:
    """Before an encoder the exporter casts to integers, which would make a known category of NaN or of 0.5."""
    encoded = {node.input[0] for node in graph.node if node.op_type in ("LabelEncoder", "OneHotEncoder")}
    for place, cast in reversed(list(enumerate(graph.node))):
        if cast.op_type != "Cast" or cast.output[0] not in encoded or cast.attribute[0].i != onnx.TensorProto.INT64:
            continue
        x, whole, is_whole, unknown, kept = (
            f"{cast.output[0]}/{name}" for name in ("x", "whole", "is_whole", "unknown", "kept")
        )
        before = [
            onnx.helper.make_node("Cast", cast.input, [x], to=onnx.TensorProto.FLOAT),
            onnx.helper.make_node("Floor", [x], [whole]),
            onnx.helper.make_node("Equal", [x, whole], [is_whole]),
            onnx.helper.make_node("Constant", [], [unknown], value=onnx.numpy_helper.from_array(NO_CATEGORY)),
            onnx.helper.make_node("Where", [is_whole, x, unknown], [kept]),
        ]
        cast.input[0] = kept
        for node in reversed(before):
            graph.node.insert(place, node)
