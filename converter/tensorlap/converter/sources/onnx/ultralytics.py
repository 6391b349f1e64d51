"""What Ultralytics records in the ONNX files that it exports: the task, the classes' names and the picture's size."""

import ast
from collections.abc import Mapping

from tensorlap.bundle.images import ImagePreprocessing, ImageSizing
from tensorlap.converter.options import SampleOptions


def ultralytics_settings(metadata: Mapping[str, str], input_name: str) -> SampleOptions:
    """Empty for a file from elsewhere, or for a task that tensorlap does not have."""
    if metadata.get("task") not in ("detect", "classify") or metadata.get("channels", "3") != "3":
        return SampleOptions()
    try:
        names, (height, width) = (ast.literal_eval(metadata[key]) for key in ("names", "imgsz"))
        labels = [str(names[number]) for number in range(len(names))]
        is_detector = metadata["task"] == "detect"
        sizing = ImageSizing(rule="shortest", height=height, width=width, crop_rounding="nearest")
    except (KeyError, ValueError, TypeError, SyntaxError, RecursionError):
        return SampleOptions()
    image = ImagePreprocessing(
        input=input_name,
        height=height,
        width=width,
        resize="letterbox" if is_detector else "processor",
        sizing=None if is_detector else sizing,
        channels="rgb",
        channels_first=True,
        range="0,1",
        scale=[1 / 255] * 3,
        offset=[0] * 3,
        transparency="ignored",
    )
    return SampleOptions(labels=labels, task="object-detection" if is_detector else "image-classification", image=image)
