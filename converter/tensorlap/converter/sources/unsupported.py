"""Files that are not a model that tensorlap reads: what each is, and what to do about it."""

import re
from pathlib import Path

from tensorlap.common.errors import ConversionError
from tensorlap.converter.sources.model_file import HDF5_MAGIC, LFS_MAGIC, LFS_POINTER, ZIP_MAGIC, has_magic, zip_members

ACCEPTED = (
    "Give a .keras, .h5, .onnx, .pt2 or .joblib file, a SavedModel, a Hugging Face folder, a frozen graph, "
    "or a model saved by XGBoost or LightGBM."
)
SAVE_WHOLE = "Build the model in Python, load these into it, and save it whole with model.save('model.keras')."
CHECKPOINT = (
    "a checkpoint, which has weights and no model. Restore it in Python, then save the model with "
    "model.save('model.keras') or export a SavedModel."
)
UNSUPPORTED_SUFFIXES = (".tflite", ".safetensors")
CHECKPOINT_NAME = re.compile(r"checkpoint|.*\.(index|meta|data-\d+-of-\d+)")
BY_FIRST_BYTES = {
    re.escape(LFS_MAGIC): LFS_POINTER,
    rb"\x08\x01\x12": "a SavedModel's graph. Give its whole folder, or a zip of that, with it as saved_model.pb.",
    rb"....TFL3": "a TFLite (LiteRT) model. Give the model it was made from, or run it with LiteRT.js.",
    rb"....\0\0\0\0\{": "a safetensors file, which holds weights and no model. Give the folder that "
    "save_pretrained wrote, with its config.json. Or build the model in Python, load these into it, and export it.",
    rb"\x93NUMPY": f"a NumPy array. If it is an input, give it to --sample. {ACCEPTED}",
    rb'\s*\{\s*"(module|class_name)"': "a Keras model's architecture, with no weights. Load both in Python, and save "
    "the model whole with model.save('model.keras').",
}


def refuse_unsupported(path: Path, head: bytes) -> None:
    """`head` is the start of the file."""
    if has_magic(head, ZIP_MAGIC):
        _refuse_unsupported_zip(path)
    elif CHECKPOINT_NAME.fullmatch(path.name) and not head.startswith((LFS_MAGIC, HDF5_MAGIC)):
        raise ConversionError(f"{path} is part of {CHECKPOINT}")
    for pattern, what in BY_FIRST_BYTES.items():
        if re.match(pattern, head, re.DOTALL):
            raise ConversionError(f"{path} is {what}")


def _refuse_unsupported_zip(path: Path) -> None:
    members = zip_members(path)
    if members and all(name.endswith(".npy") for name in members):
        raise ConversionError(f"{path} holds NumPy arrays and no model. {SAVE_WHOLE}")
