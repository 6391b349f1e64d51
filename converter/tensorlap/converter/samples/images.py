"""The user's photos, and which preparation their options ask for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.pictures.generated import USUAL_PHOTO, generated_picture
from tensorlap.converter.pictures.preparing import prepared
from tensorlap.converter.pictures.ranges import RANGES, scaling
from tensorlap.converter.samples.slot import Slot, show

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
MAX_PIXELS = 2**27
SCALED_AT_MOST = 3  # what any usual scaling leaves
LETTERBOX = {"filter": "bilinear", "resampler": "opencv", "fill": [114]}  # as YOLO's own code has it


def preprocessing_for(slot: Slot, options: SampleOptions) -> ImagePreprocessing:
    """The model's own, as far as the options leave it."""
    item = list(slot.shape[1:])
    channels_first = len(item) == 3 and item[2] not in (1, 3)
    if not takes_images(slot):
        raise ConversionError(
            f"The input {slot.name} takes {show(slot.shape)}, which is not an image's shape, such as [?, 224, 224, 3]."
        )
    height, width, count = [*item[1:], item[0]] if channels_first else [*item, 1][:3]
    own = options.image if options.image and options.image.input == slot.name else None
    fields = _geometry(own, height, width, options)
    if not fields["sizing"] and None in (fields["height"], fields["width"]):
        sizes = f"{count},224,224" if channels_first else f"224,224,{count}"
        raise ConversionError(
            f"The input {slot.name} takes any size. Choose one, as in --shape '{slot.name}=?,{sizes}'."
        )
    is_whole = np.dtype(slot.dtype).kind in "iu"
    named = options.image_range or (own.range if own else "0,255" if slot.scales_pixels or is_whole else None)
    if named is None:
        raise ConversionError(f"Say what range of values the model was trained on, with --image-range: {RANGES}.")
    scale, offset = scaling(named)
    if is_whole and np.abs(scale).min() < 0.5:
        raise ConversionError(f"The input {slot.name} takes whole numbers, and {named} leaves too few. Use 0,255.")
    if count == 1 and (named in ("torch", "caffe") or options.image_channels):
        raise ConversionError(f"The input {slot.name} is grey, so it takes a plain --image-range and no channel order.")
    usual = own.channels if own and named == own.range else "bgr" if named == "caffe" else own and own.channels
    is_reversed = (options.image_channels or usual) == "bgr"
    order = slice(None, None, -1) if is_reversed else slice(count)
    return ImagePreprocessing(
        input=slot.name,
        channels="grey" if count == 1 else "bgr" if is_reversed else "rgb",
        channels_first=channels_first,
        range=named,
        scale=scale[order].tolist(),
        offset=offset[order].tolist(),
        **fields,
    )


def _geometry(
    own: ImagePreprocessing | None, height: int | None, width: int | None, options: SampleOptions
) -> dict[str, Any]:
    """`height` and `width` are the input's."""
    resize: str | None = options.image_resize
    fields: dict[str, Any] = {}
    if own:
        height, width = height or own.height, width or own.width
        fields = {name: getattr(own, name) for name in ("filter", "resampler", "transparency", "mask")}
        if resize in (None, own.resize) and (not own.sizing or (height, width) == (own.height, own.width)):
            resize, fields["sizing"], fields["fill"] = own.resize, own.sizing, own.fill
        else:  # at another size than the processor's, the plain way that is most like its own
            is_cropped = own.sizing and own.height and own.sizing.rule in ("shortest", "cover") and not own.mask
            resize, fields["resampler"] = resize or ("crop" if is_cropped else "stretch"), "pillow"
    fields = {"sizing": None, **fields, "resize": resize or "stretch", "height": height, "width": width}
    return fields | LETTERBOX if resize == "letterbox" else fields


def feeds_of_free_size(image: ImagePreprocessing | None, slots: Sequence[Slot]) -> list[tuple[None, Feed]]:
    """An input that takes any size is checked and timed at the size that a usual photo gets. Empty for any other."""
    if image is None or {slot.name for slot in slots} - {image.input, image.mask}:
        return []
    if all(None not in slot.shape[1:] for slot in slots):
        return []
    items = [prepared(generated_picture(USUAL_PHOTO, seed), image) for seed in range(2)]
    return [(None, as_feed(each, slots)) for each in items]


def as_feed(items: Mapping[str, Array], slots: Sequence[Slot]) -> Feed:
    """Of a prepared picture. Copies fill a batch of fixed size."""
    feed = {}
    for slot in slots:
        item = items[slot.name][..., 0] if items[slot.name].ndim == len(slot.shape) else items[slot.name]
        item = np.rint(item) if np.dtype(slot.dtype).kind in "iu" else item
        feed[slot.name] = slot.cast(np.repeat(item[None], slot.shape[0] or 1, axis=0), "The picture")
    return feed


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


def read_image(path: Path, preprocessing: ImagePreprocessing) -> Image.Image:
    """Upright, in eight bits of red, green and blue."""
    try:
        with Image.open(path, formats=FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError(f"it is over the limit of {MAX_PIXELS:,} pixels")
            photo = _in_eight_bits(ImageOps.exif_transpose(file)).convert("RGBA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ConversionError(
            f"{path} cannot be read as an image: {summary_of(error)}. Save it as JPEG or PNG."
        ) from error
    if preprocessing.transparency == "white":
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo)
    return photo.convert("RGB")


def _in_eight_bits(photo: Image.Image) -> Image.Image:
    if photo.mode.startswith("I;16"):  # Pillow would clip it
        return Image.fromarray(np.rint(np.asarray(photo) / 257).astype(np.uint8))
    if photo.mode in ("I", "F"):
        raise ValueError("its 32-bit values have no set range")
    return photo
