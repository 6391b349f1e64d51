"""What an uploaded Keras file may hold. Keras's own safe mode stops less, and in Keras 2 almost nothing."""

import re
import zipfile
from pathlib import Path
from typing import Any

import h5py
import keras

from tensorlap.common.errors import AT_HOME, ConversionError
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.sources.archive import unpack
from tensorlap.converter.sources.keras.files import description, objects_in, runs_python
from tensorlap.converter.sources.model_file import HDF5_MAGIC, ModelFile, incomplete

KERAS_MODULE = re.compile(
    r"(tf_)?keras(\.(src\.)?(activations|applications|constraints|dtype_policies|engine|initializers|layers|"
    r"legacy\.layers|losses|metrics|mixed_precision|models|ops|optimizers|quantizers|regularizers)(\.\w+)*)?"
)
# A name in lower case, or with a dot in it, can reach any function that the module has imported.
CLASS_NAME = re.compile(r"([\w ]+>)?[A-Z]\w*|__\w+__")
LOADS_OTHER_CODE = {"FlaxLayer", "InstanceMethod", "InstanceProperty", "JaxLayer", "TFSMLayer", "TorchModuleWrapper"}
FUNCTIONS = {
    name for module in (keras.activations, keras.losses, keras.metrics) for name in dir(module) if name[0] != "_"
} - {"get", "serialize", "deserialize"}


def screen_keras_file(source: ModelFile, max_bytes: int) -> None:
    try:
        with scratch_folder() as folder:
            for file in _files_of(source.path, folder, max_bytes):
                _screen_weights(source.path, file)
        config = description(source)[1]
        if isinstance(config, dict):
            config.pop("compile_config", None)  # it is not loaded
        reasons = [reason for each in objects_in(config) if (reason := _objection(each))]
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
        raise incomplete(source.path) from error
    if reasons:
        raise ConversionError(f"{source.path} {reasons[0]}, which an upload may not. {AT_HOME}")


def _files_of(path: Path, scratch: Path, max_bytes: int) -> list[Path]:
    is_h5 = path.is_file() and _is_hdf5(path)
    if path.is_file() and not is_h5:
        with zipfile.ZipFile(path) as archive:
            if len(set(map(Path, archive.namelist()))) < len(archive.namelist()):
                raise incomplete(path)
        unpack(path, scratch, max_bytes)
        path = scratch
    return [path] if is_h5 else [each for each in path.rglob("*") if each.is_file()]


def _is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HDF5_MAGIC)) == HDF5_MAGIC


def _screen_weights(shown: Path, file: Path) -> None:
    if file.suffix == ".npz":
        raise ConversionError(f"{shown} holds weights that may be pickled, which an upload may not. {AT_HOME}")
    # Its list of shards may name any path.
    if file.name.endswith(".weights.json"):
        raise ConversionError(f"{shown} holds its weights in shards, which an upload may not. {AT_HOME}")
    if not h5py.is_hdf5(file):
        return
    with h5py.File(file, "r") as weights:

        def points_outside(name: str, link: object) -> str | None:
            if not isinstance(link, h5py.HardLink):
                return None if isinstance(link, h5py.SoftLink) else name
            item = weights[name]
            return name if isinstance(item, h5py.Dataset) and (item.is_virtual or item.external) else None

        if outside := weights.visititems_links(points_outside):
            raise ConversionError(
                f"{shown} points at another file, from {outside[:100]}. Save the model again with its weights inside."
            )


def _objection(thing: dict[str, Any]) -> str | None:
    kind, module, config = thing["class_name"], thing.get("module"), thing.get("config")
    names = {kind, thing.get("registered_name") or kind}
    if kind == "function":
        is_known = config in FUNCTIONS and names <= {"function", config}
        if not (is_known and (module in (None, "builtins") or KERAS_MODULE.fullmatch(module))):
            return f"calls the function {str(config)[:80]}"
    elif runs_python(thing) or names & LOADS_OTHER_CODE:
        return f"runs Python code through {kind[:80]}"
    elif not all(map(CLASS_NAME.fullmatch, names)) or (module is not None and not KERAS_MODULE.fullmatch(module)):
        return f"uses {kind[:80]} from outside Keras's own layers"
    elif isinstance(config, dict) and any(isinstance(config.get(key), str) for key in ("vocabulary", "idf_weights")):
        return "reads its vocabulary from a path"
    return None
