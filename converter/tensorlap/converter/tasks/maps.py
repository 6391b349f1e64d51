"""From an output with values for each pixel to masks, or a depth map, at the picture's own size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlap.bundle.tasks import DepthEstimation, Extent, ImageSegmentation
from tensorlap.converter.arrays import Array
from tensorlap.converter.pictures.placement import Span
from tensorlap.converter.tasks.scores import label_of

CUBIC_SHARPNESS = -0.75  # as in PyTorch's `interpolate`


def masks(
    task: ImageSegmentation, output: Array, spans: tuple[Span, Span], labels: Sequence[str] | None
) -> list[dict[str, Any]]:
    scores = _enlarged(output if task.channels_first else np.moveaxis(output, -1, 0), spans, task.extent, "bilinear")
    classes = scores.argmax(0) if task.threshold is None else (scores[0] > task.threshold).astype(int)
    return [
        {"label": label_of(int(number), labels), "score": None, "mask": np.uint8(255) * (classes == number)}
        for number in np.unique(classes)
    ]


def depth_maps(task: DepthEstimation, output: Array, spans: tuple[Span, Span]) -> dict[str, Any]:
    [depth] = _enlarged(np.squeeze(output)[None], spans, task.extent, task.filter)
    shades = 255 * ((depth - depth.min()) / (np.ptp(depth) or 1))
    return {"predicted_depth": depth.astype(np.float32), "depth": shades.astype(np.uint8)}


def _enlarged(planes: Array, spans: tuple[Span, Span], extent: Extent, kernel: str) -> Array:
    across, down = (_weights(span, side, extent, kernel) for span, side in zip(spans, planes.shape[:0:-1], strict=True))
    return np.asarray(down @ planes @ across.T)


def _weights(span: Span, side: int, extent: Extent, kernel: str) -> Array:
    """For each of the picture's pixels along one axis, the share of each of the output's."""
    shares = (np.arange(span.own) + 0.5) / span.own
    if extent == "input":
        shares = (span.margin + shares * span.length) / span.size
    centres, reach = shares * side - 0.5, 2 if kernel == "bicubic" else 1
    weights = np.zeros((span.own, side), np.float32)
    for tap in range(1 - reach, 1 + reach):
        places = np.floor(centres) + tap
        distances = np.abs(places - centres)
        heights = _cubic(distances) if kernel == "bicubic" else 1 - distances
        weights[np.arange(span.own), places.clip(0, side - 1).astype(int)] += heights
    return weights


def _cubic(x: Array) -> Array:
    a = CUBIC_SHARPNESS
    return np.where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a)
