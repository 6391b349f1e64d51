"""Where a picture's pixels go in the model's input.

The sums are in the order that Pillow, transformers and timm have them, since another order can round a side to
another pixel.
"""

import math
from dataclasses import dataclass

from tensorlap.bundle.images import ImagePreprocessing, ImageSizing
from tensorlap.converter.arrays import Array

Size = tuple[int, int]  # the width, and then the height


@dataclass(frozen=True)
class Span:
    """Along one axis, the picture is resized to `length`, and starts `margin` into an input of `size`."""

    own: int  # the picture's side
    length: float  # a whole number, except for the option `crop`
    margin: float  # below 0 for a crop
    size: int

    def to_picture(self, coordinates: Array) -> Array:
        return (coordinates - self.margin) * self.own / self.length


def placement(own: Size, image: ImagePreprocessing) -> tuple[Span, Span]:
    """Across, and then down."""
    sizes = image.width or 0, image.height or 0
    if image.resize == "crop":
        zoom = max(sizes[0] / own[0], sizes[1] / own[1])
        across, down = (Span(a, a * zoom, (b - a * zoom) / 2, b) for a, b in zip(own, sizes, strict=True))
        return across, down
    sizing = image.sizing or ImageSizing(
        rule="stretch" if image.resize == "stretch" else "inside", width=sizes[0], height=sizes[1], rounding="nearest"
    )

    def span(axis: int, length: int) -> Span:
        size = sizes[axis] or math.ceil(length / sizing.pad_multiple) * sizing.pad_multiple
        half = (size - length) / 2
        is_nearest = sizing.crop_rounding == "nearest" if half < 0 else image.resize == "pad"
        return Span(
            own[axis], length, 0 if sizing.anchor == "corner" else round(half) if is_nearest else int(half), size
        )

    width, height = (_rounded(side, sizing) for side in _resized(own, sizing))
    return span(0, width), span(1, height)


def _resized(own: Size, sizing: ImageSizing) -> tuple[float, float]:
    width, height = own
    across, down = sizing.width / width, sizing.height / height
    match sizing.rule:
        case "stretch":
            return sizing.width, sizing.height
        case "keep":
            return own
        case "shortest":
            return _by_shorter_edge(own, sizing)
        case "inside":
            zoom = min(across, down)
        case "cover":
            zoom = max(across, down)
        case "closest":
            zoom = across if abs(1 - across) < abs(1 - down) else down
    return width * zoom, height * zoom


def _by_shorter_edge(own: Size, sizing: ImageSizing) -> tuple[float, float]:
    shorter, longer = sorted(own)
    edge: float = sizing.height
    if sizing.longest and longer / shorter * edge > sizing.longest:
        edge = sizing.longest * shorter / longer
    if round(edge) == shorter:
        return own
    sides = round(edge), edge * longer / shorter
    return sides if own[0] < own[1] else sides[::-1]


def _rounded(side: float, sizing: ImageSizing) -> int:
    steps = side / sizing.multiple
    return max(round(steps) if sizing.rounding == "nearest" else int(steps), 1) * sizing.multiple
