"""Seeded pictures with the statistics of photos, to quantise a model by when its user gives none.

Objects of all sizes that hide one another, each shaded and with a texture, give the edges, flat areas and spectrum that
photos have. That is the dead leaves model (Lee, Mumford and Huang, 2001).
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tensorlap.converter.arrays import Array
from tensorlap.converter.pictures.placement import Size

SIDE, LEAVES, TEXTURES, HUES = 320, 400, 6, 5
RADII = (0.015, 0.5)  # as shares of the side


def lifelike_picture(size: Size, seed: int) -> Image.Image:
    rng = np.random.default_rng(seed)
    owners = Image.new("I", (SIDE, SIDE))
    draw = ImageDraw.Draw(owners)
    # Each doubling of the radius covers about the same area, and the small ones tend to be in front.
    radii = SIDE / np.sqrt(
        rng.uniform(RADII[1] ** -2, RADII[0] ** -2, LEAVES) * rng.random(LEAVES) ** 3 + RADII[1] ** -2
    )
    for leaf, radius in enumerate(
        radii[np.argsort(-radii * rng.lognormal(0, 0.7, LEAVES))][: rng.integers(40, LEAVES)]
    ):
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.choice([4, 6, 40])))
        outline = np.array([np.cos(angles), np.sin(angles) * rng.uniform(0.2, 1)]).T * radius
        turn = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        turned = outline @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
        draw.polygon((turned + rng.uniform(0, SIDE, 2)).ravel().tolist(), leaf)
    leaves = np.asarray(owners)

    hues = rng.normal(0, rng.uniform(0.03, 0.14), (HUES, 3))
    colours = rng.normal(rng.uniform(0.35, 0.55), 0.2, (LEAVES, 1)) + hues[rng.integers(HUES, size=LEAVES)]
    textures = np.array([_texture(rng, rng.uniform(0.5, 1.5)) for _ in range(TEXTURES)])
    grain = np.take_along_axis(textures, rng.integers(TEXTURES, size=LEAVES)[leaves][None], 0)[0]
    shades = 1 + grain * rng.uniform(0, 0.3, LEAVES)[leaves] + 0.2 * _texture(rng, 2)
    pixels = (255 * colours[leaves] * shades[..., None]).clip(0, 255).astype(np.uint8)
    picture = Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.9)))
    return picture.resize(size, Image.Resampling.BICUBIC)


def _texture(rng: np.random.Generator, falloff: float) -> Array:
    """Noise whose amplitude falls with that power of the frequency, and that is drawn out along one axis."""
    frequencies = np.hypot(np.fft.fftfreq(SIDE)[:, None] * rng.lognormal(0, 0.8), np.fft.rfftfreq(SIDE)) + 2 / SIDE
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIDE, SIDE))) / frequencies**falloff)
    return np.asarray((noise - noise.mean()) / noise.std())
