"""The names of a classical model's classes, and its scores as a tensor in their order."""

from typing import Any

import numpy as np
import onnx

from tensorlap.converter.arrays import Array


def labels_in(model: onnx.ModelProto) -> list[str] | None:
    """Those of its last node that has any."""
    lists = [x for node in model.graph.node for x in node.attribute if x.name.startswith("classlabels_")]
    if not lists:
        return None
    labels = [each.decode(errors="replace") for each in lists[-1].strings] or list(map(str, lists[-1].ints))
    return labels if len(set(labels)) > 1 else None


def as_scores(output: Any, labels: list[str] | None) -> Array:
    """For ZipMap, ONNX Runtime gives a dictionary for each item."""
    if not isinstance(output, list) or not labels:
        return np.asarray(output)
    rows = ({str(label): score for label, score in row.items()} for row in output)
    return np.array([[row[label] for label in labels] for row in rows], np.float32)
