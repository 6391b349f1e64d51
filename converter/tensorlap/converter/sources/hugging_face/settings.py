"""The class names and the preprocessing of images that a model's own files give."""

import re
from typing import Any

import numpy as np

from tensorlap.converter.options import SampleOptions

USUAL_SIDE = 224
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def labels_of(model: Any) -> list[str] | None:
    names = [str(name) for _, name in sorted((model.config.id2label or {}).items())]
    is_named = not all(re.fullmatch(r"LABEL_\d+", name) for name in names)
    return names if is_named and type(model).__name__.endswith("Classification") else None


def image_settings(config: dict[str, Any], processor: dict[str, Any]) -> tuple[SampleOptions, list[int]]:
    """Also the image's height and width."""
    if timm := config.get("pretrained_cfg"):
        is_cropped = timm.get("crop_mode") != "squash"
        return _options(timm["mean"], timm["std"], 1 / 255, is_cropped), list(timm["input_size"][1:])
    size = processor.get("crop_size") if processor.get("do_center_crop") else processor.get("size")
    size = size or config.get("image_size") or USUAL_SIDE
    by_edge = isinstance(size, dict) and "height" not in size
    if isinstance(size, dict):
        size = size.get("shortest_edge", USUAL_SIDE) if by_edge else [size["height"], size["width"]]
    sides = np.broadcast_to(size, 2).tolist()
    if not processor:
        return SampleOptions(), sides
    mean, deviation = (
        processor.get(key, usual) if processor.get("do_normalize", True) else usual
        for key, usual in (("image_mean", 0), ("image_std", 1))
    )
    factor = processor.get("rescale_factor", 1 / 255) if processor.get("do_rescale", True) else 1
    is_cropped = by_edge or bool(processor.get("do_center_crop") or processor.get("crop_pct"))
    return _options(mean, deviation, factor, is_cropped, processor.get("do_flip_channel_order")), sides


def _options(mean: Any, deviation: Any, factor: float, is_cropped: bool, is_bgr: bool | None = None) -> SampleOptions:
    ends = (np.array([[0], [255 * factor]]) - mean) / deviation  # what 0 and 255 become, by channel
    numbers = ends[:, 0] if (ends == ends[:, :1]).all() else ends.T.ravel()
    is_imagenet = ends.shape[1] == 3 and np.allclose([mean, deviation], IMAGENET) and np.isclose(factor, 1 / 255)
    return SampleOptions(
        image_range="torch" if is_imagenet else ",".join(f"{number:.6g}" for number in numbers),
        image_resize="crop" if is_cropped else "stretch",
        image_channels="bgr" if is_bgr else None,
    )
