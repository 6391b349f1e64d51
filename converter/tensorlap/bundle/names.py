"""The names that a bundle keeps to. Apart from manifest.py, so that `--help` need not import pydantic."""

import unicodedata
from typing import Literal

from tensorlap.common.errors import ConversionError

MAX_NAME_LENGTH = 120
OWN_METADATA = "tensorlap"  # our key in model.json's userDefinedMetadata

Encoding = Literal["int8", "int4", "float16", "uint8", "uint16"]
INTEGER_ENCODINGS = ("int8", "int4")  # that TF.js cannot read
Resize = Literal["stretch", "crop", "pad", "letterbox"]
Activation = Literal["softmax", "sigmoid", "none"]
# What --task takes.
TaskName = Literal[
    "text-classification",
    "zero-shot-classification",
    "feature-extraction",
    "token-classification",
    "question-answering",
    "fill-mask",
    "image-classification",
    "object-detection",
    "image-segmentation",
    "depth-estimation",
    "tabular",
    "text-generation",
    "text2text",
    "automatic-speech-recognition",
    "audio-classification",
    "none",
]
# These come with a Hugging Face model, whose files say all that they need.
HUB_TASKS = ("text-generation", "text2text", "automatic-speech-recognition", "audio-classification")
PICTURE_TASKS = ("image-classification", "object-detection", "image-segmentation", "depth-estimation")


def check_name(name: str) -> None:
    if name != usable_name(name):
        raise ConversionError(
            f"The name {name[:40]!r} cannot be used. Give 1 to {MAX_NAME_LENGTH} printable characters."
        )


def usable_name(text: str) -> str:
    printable = "".join(c for c in text if unicodedata.category(c) not in ("Cc", "Cs"))
    return printable[:MAX_NAME_LENGTH] if printable.strip() else "model"
