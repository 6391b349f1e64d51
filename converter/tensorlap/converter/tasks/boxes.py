"""From a detector's outputs to boxes in the picture's own pixels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tensorlap.bundle.tasks import ObjectDetection, QueryDetection, YoloDetection
from tensorlap.converter.arrays import Array
from tensorlap.converter.pictures.placement import Span
from tensorlap.converter.tasks.scores import activated, best_first, label_of

# As Ultralytics has them.
MOST_OVERLAP, MOST_BOXES = 0.7, 300
SIDES = ("xmin", "ymin", "xmax", "ymax")

Candidates = tuple[Array, Array, Array]  # corners, scores and classes


def detections(
    task: ObjectDetection,
    outputs: Mapping[str, Array],
    spans: tuple[Span, Span],
    labels: Sequence[str] | None,
    threshold: float,
) -> list[dict[str, Any]]:
    layout = task.layout
    corners, scores, classes = candidates(task, outputs)
    chosen = [at for at in best_first(scores) if scores[at] > threshold]
    if isinstance(layout, QueryDetection):
        chosen = chosen[: layout.most]
    elif layout.row in ("classes", "objectness"):
        chosen = _without_overlaps(chosen, corners, classes)

    own, size = (np.array([getattr(span, name) for span in spans] * 2) for name in ("own", "size"))
    if task.extent == "picture":
        pixels = corners * own
    else:
        in_input = corners * size if isinstance(layout, QueryDetection) or layout.is_normalised else corners
        pixels = np.clip(np.column_stack([spans[side % 2].to_picture(in_input[:, side]) for side in range(4)]), 0, own)
    return [
        {
            "label": label_of(int(classes[at]), labels),
            "score": float(scores[at]),
            "box": dict(zip(SIDES, map(int, pixels[at]), strict=True)),
        }
        for at in chosen
    ]


def candidates(task: ObjectDetection, outputs: Mapping[str, Array]) -> Candidates:
    """For the batch's first picture, in the model's own coordinates."""
    layout, output = task.layout, outputs[task.output]
    if isinstance(layout, QueryDetection):
        return _of_queries(layout, output[0], outputs[layout.boxes][0])
    return _of_yolo(layout, output)


def overlap(box: Array, others: Array) -> Array:
    """With each of the others: the area that they share, over the area that they cover."""
    shared = np.prod((np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2])).clip(0), 1)
    covered = np.prod(others[:, 2:] - others[:, :2], 1) + np.prod(box[2:] - box[:2]) - shared
    return np.asarray(shared / np.where(covered > 0, covered, np.inf))


def _corners(boxes: Array) -> Array:
    centres, sizes = boxes[:, :2].astype(np.float64), boxes[:, 2:4].astype(np.float64)
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def _of_queries(layout: QueryDetection, logits: Array, boxes: Array) -> Candidates:
    scores = activated(logits, layout.activation)
    if layout.activation == "softmax":
        return _corners(boxes), scores[:, :-1].max(1), scores[:, :-1].argmax(1)
    queries, classes = np.divmod(np.arange(scores.size), scores.shape[1])
    return _corners(boxes)[queries], scores.ravel(), classes


def _of_yolo(layout: YoloDetection, output: Array) -> Candidates:
    if layout.row == "indexed":
        rows = output[output[:, 0].round() == 0]
        return rows[:, 1:5], rows[:, 6], rows[:, 5].round()
    rows = output[0].T if layout.is_transposed else output[0]
    if layout.row == "corners":
        return rows[:, :4], rows[:, 4], rows[:, 5].round()
    scores = rows[:, 4:] if layout.row == "classes" else rows[:, 5:] * rows[:, 4:5]
    return _corners(rows), scores.max(1), scores.argmax(1)


def _without_overlaps(ranked: list[int], corners: Array, classes: Array) -> list[int]:
    """A box goes if it overlaps a better one of its class."""
    kept, rest = list[int](), np.array(ranked, int)
    while len(rest) and len(kept) < MOST_BOXES:
        best, rest = rest[0], rest[1:]
        kept.append(int(best))
        overlaps = overlap(corners[best], corners[rest]) > MOST_OVERLAP
        rest = rest[~(overlaps & (classes[rest] == classes[best]))]
    return kept
