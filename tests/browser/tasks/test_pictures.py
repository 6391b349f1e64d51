"""The browser prepares a picture as the converter does. tests/browser/pytorch/ holds both to the real processors."""

import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from tensorlap.bundle.images import ImagePreprocessing, ImageSizing
from tensorlap.converter.pictures.preparing import prepared
from tests.support.pictures import noise, prepared_in_browser, saved

PLAIN = {
    "input": "x",
    "channels": "rgb",
    "channels_first": False,
    "range": "0,255",
    "scale": [1] * 3,
    "offset": [0] * 3,
}
AS_IT_IS = ImagePreprocessing(height=None, width=None, resize="processor", sizing=ImageSizing(rule="keep"), **PLAIN)


def random_settings(rng):
    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    def side():
        return int(rng.integers(5, 60))

    resize = one_of("stretch", "crop", "pad", "letterbox", *["processor"] * 6)
    sizing = ImageSizing(
        rule=one_of("stretch", "shortest", "inside", "cover", "closest", "keep"),
        height=side(),
        width=side(),
        longest=one_of(None, 70),
        multiple=one_of(1, 1, 7),
        rounding=one_of("down", "nearest"),
        anchor=one_of("centre", "corner"),
        crop_rounding=one_of("down", "nearest"),
        pad_multiple=one_of(1, 8),
    )
    is_own = resize == "processor"
    channels, is_free = one_of("rgb", "bgr", "grey"), is_own and rng.random() < 0.4
    count = 1 if channels == "grey" else 3
    return ImagePreprocessing(
        input="x",
        height=None if is_free else side(),
        width=None if is_free else side(),
        resize=resize,
        sizing=sizing if is_own else None,
        filter="bilinear" if resize == "letterbox" else one_of("nearest", "bilinear", "bicubic", "lanczos"),
        resampler="opencv" if resize == "letterbox" else one_of("pillow", "torchvision") if is_own else "pillow",
        channels=channels,
        channels_first=one_of(True, False),
        range="any",
        scale=rng.uniform(0.5, 1, count).tolist(),
        offset=rng.normal(size=count).tolist(),
        fill=[0] if resize == "crop" else rng.uniform(0, 255, count).tolist(),
        mask=one_of(None, "mask"),
    )


def test_random_settings_give_pythons_pixels(stock, tmp_path):
    for seed in range(120):
        rng = np.random.default_rng(seed)
        image, pictures = random_settings(rng), [noise(rng.integers(3, 130, 2).tolist(), seed) for _ in range(3)]
        found = prepared_in_browser(stock, tmp_path, image.model_dump(), list(map(saved, pictures)))
        # Python stands Pillow in for torchvision, and SciPy for OpenCV, and those round a few pixels the other way.
        is_exact = image.resampler == "pillow" or image.filter == "nearest"
        for picture, ours in zip(pictures, found, strict=True):
            for x, expected in zip(ours, prepared(picture, image).values(), strict=True):
                np.testing.assert_allclose(x, expected, atol=1e-3 if is_exact else 2.001, err_msg=f"{image!r}")
                assert np.abs(x - expected).mean() < 0.1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_a_turned_photo_is_upright_in_every_format(stock, kind, tmp_path):
    picture, files = noise((4, 3)).resize((40, 30), Image.Resampling.BICUBIC), []
    for orientation in range(1, 9):
        (exif := Image.Exif())[0x0112] = orientation
        files.append(saved(picture, kind, exif=exif, lossless=True, quality=100, subsampling="4:4:4"))
    for as_element in (False, True):
        found = prepared_in_browser(stock, tmp_path, AS_IT_IS.model_dump(), files, as_element)
        for file, [ours] in zip(files, found, strict=True):
            np.testing.assert_allclose(ours, ImageOps.exif_transpose(Image.open(io.BytesIO(file))), atol=3)


def test_what_is_transparent_is_white_or_keeps_its_colour_as_the_model_expects(stock, tmp_path):
    picture = noise((9, 7), channels=4)
    picture.putpixel((0, 0), (10, 200, 30, 0))
    on_white = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    for transparency, expected, error in (("white", on_white, 1), ("ignored", picture, 0)):
        image = AS_IT_IS.model_dump() | {"transparency": transparency}
        for as_element in (False, True):
            [[found]] = prepared_in_browser(stock, tmp_path, image, [saved(picture)], as_element)
            np.testing.assert_allclose(found, expected.convert("RGB"), atol=error)


def test_a_picture_that_is_larger_than_a_canvas_may_be_is_read_whole(stock, tmp_path):
    image = ImagePreprocessing(height=20, width=300, resize="stretch", **PLAIN)
    pictures = [noise((4200, 9)), noise((9, 4200))]
    found = prepared_in_browser(stock, tmp_path, image.model_dump(), list(map(saved, pictures)))
    for picture, [ours] in zip(pictures, found, strict=True):
        np.testing.assert_array_equal(ours, picture.resize((300, 20), Image.Resampling.BILINEAR))
