"""Seeded pictures on which a wrong crop, filter or order of channels shows."""

import numpy as np
from PIL import Image, ImageDraw

from tensorlap.converter.pictures.placement import Size

USUAL_PHOTO = (640, 480)
PATCHES = 24


def generated_picture(size: Size, seed: int) -> Image.Image:
    """Smooth colours, with sharp shapes and fine stripes on them. It is small as a PNG."""
    rng = np.random.default_rng(seed)
    picture = Image.fromarray(rng.integers(0, 256, (3, 4, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    picture = picture.point(lambda level: level & ~7)
    draw = ImageDraw.Draw(picture)
    for number in range(PATCHES):
        corner = rng.uniform(-0.1, 0.9, 2) * size
        left, top, right, bottom = map(int, [*corner, *(corner + rng.uniform(0.08, 0.35, 2) * size)])
        colour = tuple(rng.integers(0, 256, 3).tolist())
        if number % 3 == 0:
            draw.ellipse((left, top, right, bottom), colour)
        elif number % 3 == 1:
            draw.rectangle((left, top, right, bottom), colour)
        else:
            for x in range(left, right, number % 4 + 2):
                draw.line((x, top, x + number, bottom), colour)
    return picture
