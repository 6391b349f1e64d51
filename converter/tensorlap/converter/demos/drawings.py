"""Shapes drawn by code as unsteadily as a finger draws them."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageDraw

Points = npt.NDArray[np.float64]

# The page frames a visitor's drawing the same way: see web/src/pages/draw/rasterise.ts.
SIDE, MARGIN = 32, 3
OVERSAMPLING, POINTS_PER_STROKE = 4, 60


def _ring(corners: int, radii: tuple[float, ...] = (1,), step: int = 1) -> Points:
    turns = np.arange(corners + 1)
    angles = 2 * np.pi * turns * step / corners
    radius = np.resize(radii, corners + 1)
    return np.column_stack([radius * np.sin(angles), radius * -np.cos(angles)])


def _circle(rng: np.random.Generator) -> list[Points]:
    return [np.roll(_ring(40)[:-1], rng.integers(40), axis=0)[[*range(40), 0]]]


def _square(rng: np.random.Generator) -> list[Points]:
    return [np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) + rng.normal(0, 0.08, (5, 2))]


def _triangle(rng: np.random.Generator) -> list[Points]:
    apex = [rng.uniform(-0.9, 0.9) if rng.random() < 0.3 else 0, -1]
    corners = np.array([apex, [1, 0.8], [-1, 0.8], apex]) + rng.normal(0, 0.06, (4, 2))
    return [-corners if rng.random() < 0.2 else corners]


def _star(rng: np.random.Generator) -> list[Points]:
    outline = _ring(5, step=2) if rng.random() < 0.5 else _ring(10, (1, rng.uniform(0.35, 0.5)))
    return [outline + rng.normal(0, 0.05, outline.shape)]


def _heart(rng: np.random.Generator) -> list[Points]:
    t = np.linspace(0, 2 * np.pi, 50)
    x = np.sign(np.sin(t)) * np.abs(np.sin(t)) ** rng.uniform(1.5, 3)
    y = -(13 * np.cos(t) - 5 * np.cos(2 * t) - 2 * np.cos(3 * t) - np.cos(4 * t)) / 16
    return [np.column_stack([x, y])]


def _cross(rng: np.random.Generator) -> list[Points]:
    bars = [[[-1, 0], [1, 0]], [[0, -1], [0, 1]]] if rng.random() < 0.5 else [[[-1, -1], [1, 1]], [[1, -1], [-1, 1]]]
    return [np.array(bar) + rng.normal(0, 0.1, (2, 2)) for bar in bars]


OUTLINES: dict[str, Callable[[np.random.Generator], list[Points]]] = {
    "circle": _circle,
    "square": _square,
    "triangle": _triangle,
    "star": _star,
    "heart": _heart,
    "cross": _cross,
}
LABELS = list(OUTLINES)


def draw(count: int, seed: int) -> tuple[npt.NDArray[np.float32], npt.NDArray[np.int64]]:
    """Images of white ink on black, from 0 to 1, and the index of each one's label."""
    rng = np.random.default_rng(seed)
    classes = np.arange(count) % len(LABELS)
    images = [_render(_by_hand(OUTLINES[LABELS[index]](rng), rng), rng.uniform(1.4, 2.6)) for index in classes]
    return np.stack(images)[..., None], classes


def _by_hand(strokes: list[Points], rng: np.random.Generator) -> list[Points]:
    tilt = rng.normal(0, 0.16)
    rotation = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    distortion = np.array([[rng.uniform(0.7, 1.3), rng.normal(0, 0.08)], [0, 1]]) @ rotation
    along = np.linspace(0, 1, POINTS_PER_STROKE)
    drawn = []
    for stroke in strokes:
        position = along * (len(stroke) - 1) * rng.uniform(0.93, 1)  # the pen may lift early
        points = np.column_stack([np.interp(position, np.arange(len(stroke)), axis) for axis in stroke.T])
        for waves in (1, 3, 7):
            points += np.sin(2 * np.pi * (waves * along[:, None] + rng.random(2))) * rng.normal(0, 0.05 / waves**0.5, 2)
        drawn.append(points @ distortion)
    return drawn


def _render(strokes: list[Points], pen_width: float) -> npt.NDArray[np.float32]:
    everything = np.concatenate(strokes)
    low, high = everything.min(0), everything.max(0)
    scale = (SIDE - 2 * MARGIN) / (high - low).max()
    image = Image.new("L", (SIDE * OVERSAMPLING, SIDE * OVERSAMPLING))
    for stroke in strokes:
        pixels = ((stroke - (low + high) / 2) * scale + SIDE / 2) * OVERSAMPLING
        ImageDraw.Draw(image).line(pixels.ravel().tolist(), fill=255, width=round(pen_width * OVERSAMPLING))
    return np.asarray(np.asarray(image.reduce(OVERSAMPLING)) / 255, np.float32)
