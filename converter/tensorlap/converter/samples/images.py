"""From a photo to a tensor. web/src/pages/model/photo.ts and the snippet follow the same steps."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tensorlap.bundle.manifest import ImagePreprocessing
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.samples.slot import Slot, show

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
MAX_PIXELS = 2**27
# ImageNet's means and deviations by channel, as Keras's two modes of preprocess_input apply them.
TORCH_MEAN, TORCH_DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
CAFFE_MEAN = np.array([123.68, 116.779, 103.939])
SCALED_AT_MOST = 3  # what any usual scaling leaves
RANGES = "0,1 or -1,1 or 0,255, or torch or caffe for those modes of Keras's preprocess_input"


def preprocessing_for(slot: Slot, options: SampleOptions) -> ImagePreprocessing:
    item = list(slot.shape[1:])
    channels_first = len(item) == 3 and item[2] not in (1, 3)
    if not takes_images(slot):
        raise ConversionError(
            f"The input {slot.name} takes {show(slot.shape)}, which is not an image's shape, such as [?, 224, 224, 3]."
        )
    height, width, count = [*item[1:], item[0]] if channels_first else [*item, 1][:3]
    if height is None or width is None:
        raise ConversionError(
            f"The input {slot.name} takes any size. Choose one, as in --shape '{slot.name}=?,224,224,{count}'."
        )
    named = options.image_range or ("0,255" if slot.scales_pixels or np.dtype(slot.dtype).kind in "iu" else None)
    if named is None:
        raise ConversionError(f"Say what range of values the model was trained on, with --image-range: {RANGES}.")
    scale, offset = scaling(named)
    if np.dtype(slot.dtype).kind in "iu" and np.abs(scale).min() < 0.5:
        raise ConversionError(f"The input {slot.name} takes whole numbers, and {named} leaves too few. Use 0,255.")
    if count == 1 and (named in ("torch", "caffe") or options.image_channels):
        raise ConversionError(f"The input {slot.name} is grey, so it takes a plain --image-range and no channel order.")
    is_reversed = options.image_channels == "bgr" or (named == "caffe" and options.image_channels is None)
    order = slice(None, None, -1) if is_reversed else slice(count)
    return ImagePreprocessing(
        input=slot.name,
        height=height,
        width=width,
        resize=options.image_resize or "stretch",
        channels="grey" if count == 1 else "bgr" if is_reversed else "rgb",
        channels_first=channels_first,
        range=named,
        scale=scale[order].tolist(),
        offset=offset[order].tolist(),
    )


def shows_its_range(slot: Slot) -> bool:
    """Whether photos can be prepared for it with no option."""
    return slot.scales_pixels and len(slot.shape) == 4 and takes_images(slot) and None not in slot.shape[1:]


def range_warnings(slot: Slot, image: ImagePreprocessing | None, samples: Sequence[Array]) -> list[str]:
    if not slot.scales_pixels or not takes_images(slot):
        return []
    own = f"The model scales {slot.name} down from 0 to 255 itself"
    if image and image.input == slot.name and not np.allclose([*image.scale, *np.add(image.offset, 1)], 1):
        return [f"{own}, and --image-range is {image.range}, so photos are scaled twice. Leave that option out."]
    if samples and 0 < max(float(np.abs(each).max()) for each in samples) <= SCALED_AT_MOST:
        return [f"{own}, and the samples look scaled already. Give them as pixels from 0 to 255."]
    return []


def takes_images(slot: Slot) -> bool:
    item = slot.shape[1:]
    return not slot.is_text and (len(item) == 2 or (len(item) == 3 and bool({item[0], item[2]} & {1, 3})))


def scaling(named: str) -> tuple[Array, Array]:
    """For red, green and blue from 0 to 255: what each is multiplied by, and what is then added."""
    if named == "torch":
        return 1 / (255 * TORCH_DEVIATION), -TORCH_MEAN / TORCH_DEVIATION
    if named == "caffe":
        return np.ones(3), -CAFFE_MEAN
    try:
        numbers = np.array([float(number) for number in named.split(",")])
        low, high = np.resize(numbers, (3, 2)).T if len(numbers) in (2, 6) else np.zeros((2, 3))
    except (ValueError, AttributeError):
        low = high = np.zeros(3)
    if not np.isfinite([low, high]).all() or (low == high).any():
        raise ConversionError(f"--image-range is {named!r}. Give {RANGES}.")
    return (high - low) / 255, low


def read_image(path: Path, preprocessing: ImagePreprocessing, shape: Sequence[int | None], whole: bool) -> Array:
    """One item, for an input of that `shape`; rounded if it takes `whole` numbers."""
    size = (preprocessing.width, preprocessing.height)
    try:
        with Image.open(path, formats=FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError(f"it is over the limit of {MAX_PIXELS:,} pixels")
            photo = _opaque(ImageOps.exif_transpose(file))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ConversionError(
            f"{path} cannot be read as an image: {summary_of(error)}. Save it as JPEG or PNG."
        ) from error
    if preprocessing.resize == "stretch":
        photo = photo.resize(size, Image.Resampling.BILINEAR)
    else:
        photo = (ImageOps.fit if preprocessing.resize == "crop" else ImageOps.pad)(
            photo, size, Image.Resampling.BILINEAR
        )
    pixels = np.atleast_3d(np.asarray(photo.convert("L") if preprocessing.channels == "grey" else photo))
    values: Array = (pixels[..., ::-1] if preprocessing.channels == "bgr" else pixels) * np.array(
        preprocessing.scale
    ) + preprocessing.offset
    values = (
        np.moveaxis(values, -1, 0) if preprocessing.channels_first else values[..., 0] if len(shape) == 3 else values
    )
    return np.rint(values) if whole else values


def _opaque(photo: Image.Image) -> Image.Image:
    """Eight bits of red, green and blue, with white behind whatever is transparent."""
    if photo.mode.startswith("I;16"):  # Pillow would clip it
        photo = Image.fromarray(np.rint(np.asarray(photo) / 257).astype(np.uint8))
    elif photo.mode in ("I", "F"):
        raise ValueError("its 32-bit values have no set range")
    return Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA")).convert("RGB")
