"""`.keras` and `.h5` files."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import keras

from tensorlap.converter.errors import ConversionError, gist
from tensorlap.converter.load.detect import ModelFile, incomplete
from tensorlap.converter.load.keras_model import from_keras, require_tensorflow_backend
from tensorlap.converter.load.model import LoadedModel

FROM_PYTHON = "Load the model in Python and pass it to tensorlap.converter.convert(model, out)."


def load_keras_file(source: ModelFile) -> LoadedModel:
    require_tensorflow_backend()
    try:
        with _with_proper_suffix(source) as path:
            model = keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:
        raise _explained(source.path, error) from error
    return from_keras(model)


@contextmanager
def _with_proper_suffix(source: ModelFile) -> Iterator[Path]:
    """Keras picks its reader by the suffix, whatever the file holds."""
    suffix = f".{source.format}"
    if source.path.is_dir() or source.path.suffix == suffix:
        yield source.path
        return
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copyfile(source.path, Path(folder, f"model{suffix}")))


def _explained(path: Path, error: Exception) -> ConversionError:
    text = str(error)
    if "safe_mode" in text or "enable_unsafe_deserialization" in text:
        return ConversionError(
            f"{path} holds Python code (a Lambda layer), which is not run from a file. {FROM_PYTHON}"
        )
    if custom := re.search(r"(?:Could not locate (?:class|function)|Unknown layer:) '(.+?)'", text):
        return ConversionError(f"{path} uses {custom[1]}, which is not part of Keras. {FROM_PYTHON}")
    if isinstance(error, zipfile.BadZipFile | EOFError):
        return incomplete(path)
    return ConversionError(
        f"Keras {keras.__version__} could not load {path}: {gist(error)}. "
        "If the file is whole, export it as a SavedModel with the Keras that made it, and convert that."
    )
