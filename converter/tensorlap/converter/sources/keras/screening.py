"""What a Keras file may hold without --trust. Keras's own safe mode stops less, and in Keras 2 almost nothing."""

import re
import sys
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import h5py
import keras

from tensorlap.common.errors import AT_HOME, ConversionError
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.sources.archive import unpack
from tensorlap.converter.sources.keras.files import description, not_in_keras, objects_in, runs_python
from tensorlap.converter.sources.model_file import HDF5_MAGIC, MAX_BYTES, ModelFile, incomplete
from tensorlap.converter.sources.shared.user_modules import custom_objects

KERAS_MODULE = re.compile(
    r"(tf_)?keras(\.(src\.)?(activations|applications|constraints|dtype_policies|engine|initializers|layers|"
    r"legacy\.layers|losses|metrics|mixed_precision|models|ops|optimizers|quantizers|random|regularizers)(\.\w+)*)?"
)
# A name in lower case, or with a dot in it, can reach any function that the module has imported.
CLASS_NAME = re.compile(r"([\w ]+>)?[A-Z]\w*|__\w+__")
LOADS_OTHER_CODE = {"FlaxLayer", "InstanceMethod", "InstanceProperty", "JaxLayer", "TFSMLayer", "TorchModuleWrapper"}
FUNCTIONS = {
    name
    for module in (keras.activations, keras.losses, keras.metrics, keras.ops)
    for name, member in vars(module).items()
    if callable(member) and name[0] != "_"
} - {"get", "serialize", "deserialize"}


class _Objection(Exception):
    """Says what the file does. `name` is that of a class or function which --import could allow."""

    def __init__(self, deed: str, name: str | None = None) -> None:
        super().__init__(deed)
        self.name = name


def screen_upload(source: ModelFile, max_bytes: int) -> None:
    try:
        _screen(source, max_bytes, lambda thing: False)
    except _Objection as found:
        raise ConversionError(f"{source.path} {found}, which an upload may not. {AT_HOME}") from None


def screen_untrusted(source: ModelFile, imports: Sequence[str]) -> None:
    """As an upload, but it may name what `imports` define, and what this process has registered with Keras."""
    objects = custom_objects(imports)

    def is_known(name: object) -> bool:
        libraries = [sys.modules[each] for each in ("keras", "tf_keras") if each in sys.modules]
        return name in objects or any(each.saving.get_registered_object(name) for each in libraries)

    def is_allowed(thing: dict[str, Any]) -> bool:
        """Keras imports the module that a file names, unless it knows the name that it looks up first."""
        kind, config, module = thing["class_name"], thing.get("config"), thing.get("module")
        if runs_python(thing):  # loading says how to define a lambda, and a named function is screened in its turn
            function = config.get("function") if isinstance(config, dict) else None
            return kind == "__lambda__" or (kind == "Lambda" and isinstance(function, dict) and _is_keras(module))
        name = config if kind == "function" else thing.get("registered_name") if module else kind
        return isinstance(name, str) and name not in LOADS_OTHER_CODE and is_known(name)

    try:
        _screen(source, MAX_BYTES, is_allowed)
    except _Objection as found:
        if found.name:
            raise not_in_keras(source.path, found.name[:80]) from None
        raise ConversionError(
            f"{source.path} {found}, and loading it could do anything on this computer. "
            "If you trust its author, run `tensorlap convert` with --trust."
        ) from None


def _screen(source: ModelFile, max_bytes: int, is_allowed: Callable[[dict[str, Any]], bool]) -> None:
    try:
        with scratch_folder() as folder:
            for file in _files_of(source.path, folder, max_bytes):
                _screen_weights(source.path, file)
        config = description(source)[1]
        for model in config if isinstance(config, list) else [config]:
            for key in ("compile_config", "training_config") if isinstance(model, dict) else ():
                model.pop(key, None)  # it is not loaded
        for thing in objects_in(config):
            if not is_allowed(thing):
                _screen_object(thing)
    except (OSError, KeyError, TypeError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
        raise incomplete(source.path) from error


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
        raise _Objection("holds weights that may be pickled")
    # Its list of shards may name any path.
    if file.name.endswith(".weights.json"):
        raise _Objection("holds its weights in shards")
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


def _screen_object(thing: dict[str, Any]) -> None:
    kind, module, config = thing["class_name"], thing.get("module"), thing.get("config")
    names = {kind, thing.get("registered_name") or kind}
    if kind == "function":
        if not (config in FUNCTIONS and names <= {"function", config} and (module == "builtins" or _is_keras(module))):
            is_keras = module is not None and _is_keras(module)
            raise _Objection(f"calls the function {str(config)[:80]}", None if is_keras else str(config))
    elif runs_python(thing) or names & LOADS_OTHER_CODE:
        raise _Objection(f"runs Python code through {kind[:80]}")
    elif not all(map(CLASS_NAME.fullmatch, names)) or not _is_keras(module):
        raise _Objection(f"uses {kind[:80]} from outside Keras's own layers", kind)
    elif isinstance(config, dict) and any(isinstance(config.get(key), str) for key in ("vocabulary", "idf_weights")):
        raise _Objection("reads its vocabulary from a path")


def _is_keras(module: str | None) -> bool:
    return module is None or bool(KERAS_MODULE.fullmatch(module))
