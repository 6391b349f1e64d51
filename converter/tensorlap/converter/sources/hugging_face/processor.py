"""Describe a model's image processor, and hold that description to the processor itself."""

import math
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import transformers
from PIL import Image

from tensorlap.bundle.images import ImagePreprocessing, ImageSizing
from tensorlap.common.errors import TENSORS_ALONE, ConversionError, first_few, summary_of
from tensorlap.converter.arrays import Array
from tensorlap.converter.pictures.generated import generated_picture
from tensorlap.converter.pictures.preparing import MOST_LEVELS_OFF, distance_in_levels, prepared
from tensorlap.converter.pictures.ranges import range_name, scaling
from tensorlap.converter.sources.hugging_face.importer import CONFIG, PROCESSOR_FILES, read_config

INPUT, MASK = "pixel_values", "pixel_mask"
# Wide and tall, with odd and even margins, smaller and larger than any usual input, and long enough to meet a limit.
TRIED_SIZES = ((640, 480), (301, 453), (1050, 283), (97, 131), (500, 500), (1403, 977))
CONVNEXT_STRETCHES_FROM = 384
YOLOS_MULTIPLE = 16
# The settings that are described, or measured, or that concern only training.
KNOWN = {
    "crop_pct", "crop_size", "data_format", "default_to_square", "do_center_crop", "do_convert_annotations",
    "do_convert_rgb", "do_flip_channel_order", "do_normalize", "do_pad", "do_reduce_labels", "do_rescale", "do_resize",
    "ensure_multiple_of", "format", "image_mean", "image_processor_type", "image_std", "include_top",
    "keep_aspect_ratio", "pad_size", "resample", "rescale_factor", "rescale_offset", "size", "size_divisor",
}  # fmt: skip


def load_processor(folder: Path, trust: bool) -> Any:
    """None if the folder has none."""
    is_timm = "pretrained_cfg" in read_config(folder / CONFIG)
    if not is_timm and not any((folder / name).is_file() for name in PROCESSOR_FILES):
        return None
    try:
        return transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=trust)
    except Exception as error:
        raise ConversionError(
            f"The image processor in {folder} cannot be loaded: {summary_of(error)}. Save it again. {TENSORS_ALONE}"
        ) from error


def describe_processor(processor: Any, takes_mask: bool) -> ImagePreprocessing:
    config = getattr(processor, "data_config", None)
    fields = _timm_geometry(processor, config) if config else _geometry(processor)
    black, white, red = (_value_of(processor, colour) for colour in ("black", "white", "red"))
    is_reversed = bool(np.isclose(red[2], white[2]) and not np.isclose(red[0], white[0]))
    order = slice(None, None, -1 if is_reversed else 1)
    named = range_name(black[order], white[order])
    scale, offset = (each[order] for each in scaling(named))
    is_at_corner = fields["sizing"].anchor == "corner"
    if is_at_corner or fields["sizing"].pad_multiple > 1:  # it is padded last, with zeros
        fields |= {"fill": (-offset / scale).tolist(), "mask": MASK if takes_mask and is_at_corner else None}
    image = ImagePreprocessing(
        input=INPUT,
        resize="processor",
        channels="bgr" if is_reversed else "rgb",
        channels_first=True,
        range=named,
        scale=scale.tolist(),
        offset=offset.tolist(),
        transparency="ignored",  # as by the pipelines
        **fields,
    )
    _check(image, processor)
    return image


def _geometry(processor: Any) -> dict[str, Any]:
    def setting(name: str) -> Any:
        return getattr(processor, name, None)

    sizing, size = _resizing(processor) if setting("do_resize") else ({"rule": "keep"}, None)
    if setting("do_center_crop") and setting("crop_size"):
        size = processor.crop_size["height"], processor.crop_size["width"]
    if setting("do_pad") and setting("pad_size"):
        size, sizing["anchor"] = (processor.pad_size["height"], processor.pad_size["width"]), "corner"
    elif setting("do_pad") and setting("size_divisor"):
        sizing["pad_multiple"] = divisor = processor.size_divisor
        size = size and (math.ceil(size[0] / divisor) * divisor, math.ceil(size[1] / divisor) * divisor)
    resample = setting("resample")
    name = Image.Resampling(resample).name if isinstance(resample, int) else getattr(resample, "name", "bilinear")
    return {
        "height": size and size[0],
        "width": size and size[1],
        "sizing": ImageSizing(**sizing),
        "filter": _filter(processor, "resample", name),
        "resampler": "torchvision" if setting("backend") == "torchvision" else "pillow",
    }


def _resizing(processor: Any) -> tuple[dict[str, Any], tuple[int, int] | None]:
    """Also the height and width that come of it, if they are always the same."""
    size = {key: value for key, value in dict(getattr(processor, "size", None) or {}).items() if value}
    family, edge = type(processor).__name__, size.get("shortest_edge")
    if family.startswith("GLPN"):
        return {"rule": "keep", "multiple": processor.size_divisor}, None
    if edge and (share := getattr(processor, "crop_pct", None)):
        if family.startswith("PoolFormer") or edge < CONVNEXT_STRETCHES_FROM:
            return {"rule": "shortest", "height": int(edge / share), "width": int(edge / share)}, (edge, edge)
        return {"rule": "stretch", "height": edge, "width": edge}, (edge, edge)
    if edge:
        multiple = YOLOS_MULTIPLE if family.startswith("Yolos") else 1
        edge = int(256 / 224 * edge) if family.startswith("Levit") else edge
        longest = size.get("longest_edge")
        return {"rule": "shortest", "height": edge, "width": edge, "longest": longest, "multiple": multiple}, None
    if size.keys() == {"max_height", "max_width"}:
        return {"rule": "inside", "height": size["max_height"], "width": size["max_width"]}, None
    if size.keys() != {"height", "width"}:
        _refuse(processor, f"the size {size}")
    multiple = getattr(processor, "ensure_multiple_of", None) or 1
    if getattr(processor, "keep_aspect_ratio", False):
        return {"rule": "closest", **size, "multiple": multiple, "rounding": "nearest"}, None
    height, width = (round(size[side] / multiple) * multiple for side in ("height", "width"))
    return {"rule": "stretch", "height": height, "width": width}, (height, width)


def _timm_geometry(processor: Any, config: dict[str, Any]) -> dict[str, Any]:
    _, height, width = config["input_size"]
    larger = {"height": math.floor(height / config["crop_pct"]), "width": math.floor(width / config["crop_pct"])}
    is_square = larger["height"] == larger["width"]
    rule = {"squash": "stretch", "border": "inside"}.get(config["crop_mode"], "shortest" if is_square else "cover")
    rounding = "down" if rule == "shortest" else "nearest"
    return {
        "height": height,
        "width": width,
        "sizing": ImageSizing.model_validate(
            {"rule": rule, **larger, "rounding": rounding, "crop_rounding": "nearest"}
        ),
        "filter": _filter(processor, "interpolation", config["interpolation"]),
        "fill": [round(255 * mean) if rule == "inside" else 0 for mean in config["mean"]],
    }


def _filter(processor: Any, setting: str, name: str) -> str:
    plain = name.lower().removesuffix("_exact")
    return plain if plain in ("nearest", "bilinear", "bicubic", "lanczos") else _refuse(processor, f"{setting} {plain}")


def _value_of(processor: Any, colour: str) -> Array:
    """Measured, because processors combine their factors, offsets and deviations in ways of their own."""
    values = _processed(processor, Image.new("RGB", (256, 256), colour))[INPUT]
    if values.ndim != 3 or len(values) != 3:
        _refuse(processor, f"pictures of the shape {list(values.shape)}")
    is_at_corner = getattr(processor, "do_pad", False) and getattr(processor, "pad_size", None)
    return values[:, 0, 0] if is_at_corner else values[:, values.shape[1] // 2, values.shape[2] // 2]


def _processed(processor: Any, picture: Image.Image) -> dict[str, Array]:
    try:
        found = processor(images=picture, return_tensors="pt")
        names = [INPUT, MASK] if MASK in found else [INPUT]
        return {name: found[name][0].numpy().astype(np.float64) for name in names}
    except Exception as error:
        raise ConversionError(
            f"{type(processor).__name__} fails on a picture of {picture.width}×{picture.height}: {summary_of(error)}. "
            f"Correct its settings. {TENSORS_ALONE}"
        ) from error


def _check(image: ImagePreprocessing, processor: Any) -> None:
    for seed, size in enumerate(TRIED_SIZES):
        picture = generated_picture(size, seed)
        theirs = _processed(processor, picture)
        for name, ours in prepared(picture, image).items():
            is_same = (
                np.array_equal(ours, theirs.get(name, ()))
                if name == MASK
                else distance_in_levels(ours, theirs[name], image) <= MOST_LEVELS_OFF
            )
            if not is_same:
                unknown = [key for key, value in processor.to_dict().items() if value and key not in KNOWN]
                cause = f"the settings {first_few(unknown)}" if unknown else "steps of its own"
                _refuse(processor, cause, f" It gave other {name} for a picture of {size[0]}×{size[1]}.")


def _refuse(processor: Any, what: str, evidence: str = "") -> NoReturn:
    raise ConversionError(
        f"{type(processor).__name__} has {what}, which tensorlap cannot reproduce.{evidence} {TENSORS_ALONE}"
    )
