"""Tell a detector's layout from its outputs for one sample."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from tensorlap.bundle.names import Activation
from tensorlap.bundle.tasks import ObjectDetection, QueryDetection, YoloDetection
from tensorlap.common.errors import TENSORS_ALONE, ConversionError
from tensorlap.converter.arrays import Array
from tensorlap.converter.tasks.outputs import Output

Row = Literal["classes", "objectness", "corners", "indexed"]
NORMALISED_AT_MOST = 2  # a box may reach past the picture's edge
RT_DETR_QUERIES = 300
NO_OBJECT = re.compile(r"(?i)[\W_]*(no.?object|background|n/a|none)[\W_]*")


def detection_task(
    chosen: Sequence[Output], outputs: Sequence[Output], labels: Sequence[str] | None, activation: Activation | None
) -> ObjectDetection:
    """`chosen` are those of the outputs that --task-output leaves."""
    tables = [each for each in outputs if each.values is not None and each.values.ndim in (2, 3)]
    boxes = [each for each in tables if each.width == 4 and each.shape and len(each.shape) == 3]
    if boxes and tables[1:]:
        task = _with_queries(chosen, max(boxes, key=lambda each: "box" in each.name.lower()), labels, activation)
    else:
        task = next((found for each in tables if each in chosen if (found := _yolo(each, labels))), None)
    if task is None:
        count = f" with {len(labels)} labels" if labels else ""
        raise ConversionError(
            f"The outputs {', '.join(map(str, outputs))} are in no layout of DETR or YOLO{count}. "
            "docs/tasks.md lists those. Export the model in one of them, with its boxes decoded."
        )
    return task


def _with_queries(
    chosen: Sequence[Output], boxes: Output, labels: Sequence[str] | None, activation: Activation | None
) -> ObjectDetection | None:
    assert boxes.values is not None
    queries = boxes.values.shape[:2]
    scores = [each for each in chosen if each is not boxes and tuple((each.shape or ())[:-1]) == queries]
    scores = [each for each in scores if "logit" in each.name.lower()] or scores
    if len(scores) != 1 or scores[0].is_activated or not boxes.holds_shares or activation == "none":
        return None
    kind = activation or _activation_by(labels, scores[0])
    if labels and len(labels) not in (scores[0].width, (scores[0].width or 0) - (kind == "softmax")):
        return None
    layout = QueryDetection(boxes=boxes.name, activation=kind, most=queries[1])
    return ObjectDetection(output=scores[0].name, layout=layout, extent="input")


def _activation_by(labels: Sequence[str] | None, logits: Output) -> Literal["softmax", "sigmoid"]:
    """Only a softmax has a class for no object."""
    if not labels:
        raise ConversionError(
            f"Nothing shows whether the last class of {logits} means no object. Give the classes' names with --labels, "
            "or give --activation softmax if it does, as in DETR, and sigmoid if not, as in RT-DETR."
        )
    return "sigmoid" if logits.width == len(labels) and not NO_OBJECT.fullmatch(labels[-1]) else "softmax"


def _yolo(output: Output, labels: Sequence[str] | None) -> ObjectDetection | None:
    assert output.values is not None
    table = output.values if output.values.ndim == 2 else output.values[0]
    for is_transposed, row in _likely_rows(table, len(labels or ()), output.values.ndim == 2):
        rows = table.T if is_transposed else table
        scores = rows[:, 6:] if row == "indexed" else rows[:, 4:5] if row == "corners" else rows[:, 4:]
        coordinates = rows[:, 1:5] if row == "indexed" else rows[:, :4]
        has_sizes = row in ("corners", "indexed") or (coordinates[:, 2:] >= 0).all()
        if has_sizes and ((scores >= 0) & (scores <= 1)).all():
            is_normalised = bool(0 < np.abs(coordinates).max(initial=0) <= NORMALISED_AT_MOST)
            if is_normalised and rows.shape[0] == RT_DETR_QUERIES and not is_transposed:
                raise ConversionError(
                    f"The output {output} is that of Ultralytics' RT-DETR, whose steps tensorlap cannot reproduce. "
                    f"{TENSORS_ALONE}"
                )
            layout = YoloDetection(row=row, is_transposed=is_transposed, is_normalised=is_normalised)
            return ObjectDetection(output=output.name, layout=layout, extent="input")
    return None


def _likely_rows(table: Array, classes: int, is_unbatched: bool) -> Iterator[tuple[bool, Row]]:
    """`classes` is 0 if there are no labels to count."""
    height, width = table.shape
    if is_unbatched or width == 6:
        # Where the model has chosen each box's class itself, that column holds whole numbers.
        if width == 6 + is_unbatched and (table[:, 5] % 1 == 0).all():
            yield False, "indexed" if is_unbatched else "corners"
        if is_unbatched:
            return
    for is_transposed, length in sorted([(False, width), (True, height)], key=lambda each: each[1]):
        if classes and length - classes in (4, 5):
            yield is_transposed, "classes" if length - classes == 4 else "objectness"
        elif not classes and 5 <= length == min(height, width):
            # YOLOv5 and v7 have a row for each candidate, and later ones a column.
            yield is_transposed, "classes" if is_transposed or length == 5 else "objectness"
