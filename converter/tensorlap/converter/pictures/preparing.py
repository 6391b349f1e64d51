"""A picture's pixels as the values of an input."""

import numpy as np
from PIL import Image, ImageOps

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.converter.arrays import Array
from tensorlap.converter.pictures.placement import Size, Span, placement

MOST_LEVELS_OFF = 1  # what two libraries' rounding can explain


def prepared(photo: Image.Image, image: ImagePreprocessing) -> dict[str, Array]:
    """One item of the input, with an axis for its channels, and one of any mask. `photo` is RGB."""
    if image.resize == "crop":
        pixels = _levels(ImageOps.fit(photo, (image.width or 0, image.height or 0), _filter_of(image)), image)
        levels, mask = pixels.astype(np.float64), np.ones(pixels.shape[:2], np.int32)
    else:
        across, down = placement(photo.size, image)
        pixels = _levels(_resampled(photo, (int(across.length), int(down.length)), image), image)
        levels = np.full((down.size, across.size, pixels.shape[2]), image.fill, np.float64)
        mask = np.zeros(levels.shape[:2], np.int32)
        (rows, own_rows), (columns, own_columns) = _overlap(down), _overlap(across)
        levels[rows, columns], mask[rows, columns] = pixels[own_rows, own_columns], 1
    values = levels * image.scale + image.offset
    item = np.moveaxis(values, -1, 0) if image.channels_first else values
    return {image.input: item, **({image.mask: mask} if image.mask else {})}


def distance_in_levels(ours: Array, theirs: Array, image: ImagePreprocessing) -> float:
    """The root mean square of the difference between two prepared pictures, in levels of 255."""
    if ours.shape != theirs.shape:
        return np.inf
    return float(np.sqrt(np.mean(np.square(ours - theirs))) / np.abs(image.scale).max())


def _filter_of(image: ImagePreprocessing) -> Image.Resampling:
    return Image.Resampling[image.filter.upper()]


def _levels(photo: Image.Image, image: ImagePreprocessing) -> Array:
    pixels = np.atleast_3d(np.asarray(photo.convert("L") if image.channels == "grey" else photo))
    return pixels[..., ::-1] if image.channels == "bgr" else pixels


def _overlap(span: Span) -> tuple[slice, slice]:
    """The part of the input that the resized picture covers, and the part of that picture which does so."""
    margin = int(span.margin)
    first, end = max(margin, 0), min(margin + int(span.length), span.size)
    return slice(first, end), slice(first - margin, end - margin)


def _resampled(photo: Image.Image, size: Size, image: ImagePreprocessing) -> Image.Image:
    if image.resampler == "pillow":
        return photo.resize(size, _filter_of(image))
    if image.resampler == "opencv":
        from scipy import ndimage

        # Between the four nearest pixels, however much the picture shrinks.
        zoom = size[1] / photo.height, size[0] / photo.width
        bands = [np.asarray(band, np.float64) for band in photo.split()]
        resized = [ndimage.zoom(band, zoom, order=1, mode="nearest", grid_mode=True) for band in bands]
        return Image.fromarray(np.floor(np.dstack(resized) + 0.5).astype(np.uint8))
    if image.filter == "nearest":
        columns, rows = (_nearest_in_float32(own, new) for own, new in zip(photo.size, size, strict=True))
        return Image.fromarray(np.asarray(photo)[rows][:, columns])
    # torchvision has Pillow's filters, to within a level, but always resizes the rows first.
    return photo.resize((size[0], photo.height), _filter_of(image)).resize(size, _filter_of(image))


def _nearest_in_float32(own: int, new: int) -> Array:
    centres = (np.arange(new) + 0.5) * float(np.float32(own / new))
    return np.asarray(centres.astype(np.float32).clip(max=own - 1), int)
