"""`.keras` and `.h5` files, each loaded by the Keras that wrote it, because Keras 3 changed some formulas."""

import json
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np
import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.common.scratch import scratch_folder
from tensorlap.converter.graph.tf_private import offer_to_lambdas
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.keras.lambdas import Lambda, how_to_define, name_lambdas
from tensorlap.converter.sources.keras.model import require_tensorflow_backend
from tensorlap.converter.sources.model_file import ModelFile, incomplete
from tensorlap.converter.sources.shared.user_modules import custom_objects

# Keras 2 stores `x + 1` or `tf.reshape(x)` as the name of any function of TensorFlow's, and calls it on loading.
PURE_FUNCTION = re.compile(r"(compat\.v1\.)?((math|nn|linalg|image|signal|strings|bitwise|__operators__)\.)?\w+")
IMPURE_NAME = re.compile(r"(?i)print|py_|numpy_|load_|file|save|assert|function|import")
KERAS_METADATA = "keras_metadata.pb"  # in a SavedModel that Keras 2 wrote
RUNS_ANY_OP = re.compile(r"File|Save|Restore|Py|Print|Debug|Dataset|Reader|Checkpoint")


def load_keras_file(source: ModelFile, options: LoadOptions) -> Any:
    require_tensorflow_backend()
    objects = custom_objects(options.imports)
    lambdas: list[Lambda] = []
    try:
        version, config = description(source)
        as_saved = json.dumps(config)
        if source.path.is_file():
            lambdas = [each for each in name_lambdas(objects_in(config)) if each.name not in objects]
        if lost := [each for each in lambdas if each.code is None]:
            raise ConversionError(f"{source.path} uses a lambda whose code Keras did not save. {how_to_define(lost)}")
        if lambdas and not options.trust:
            raise _needs_trust(source.path)
        library = keras
        if version.partition(".")[0] in ("1", "2"):
            import tf_keras as library  # type: ignore[no-redef]

            from tensorlap.converter.sources.keras.keras_2_names import CUDNN_LAYERS, mend_names

            mend_names(objects_in(config))
            objects = CUDNN_LAYERS | objects
            if not options.trust and any(map(runs_python, objects_in(config))):
                raise _needs_trust(source.path)
        if options.trust:
            usual = {"tf": tf, "np": np, "keras": library, "K": library.backend, "ops": keras.ops}
            offer_to_lambdas(objects := usual | objects)
            objects |= {each.name: each.revived(objects) for each in lambdas}
        rewritten = json.dumps(config)
        with _loadable(source, None if rewritten == as_saved else rewritten) as path:
            return library.models.load_model(path, objects, compile=False, safe_mode=not options.trust)
    except ConversionError:
        raise
    except Exception as error:
        raise _explained(source.path, error, lambdas) from error


def description(source: ModelFile) -> tuple[str, Any]:
    """The version of Keras that wrote it, and the model's configuration."""
    if source.format == "h5":
        with h5py.File(source.path, "r") as file:
            version, config = (file.attrs.get(key, "") for key in ("keras_version", "model_config"))
        return version.decode() if isinstance(version, bytes) else str(version), json.loads(config)
    if source.format == "saved_model":
        from tf_keras.protobuf.saved_metadata_pb2 import SavedMetadata

        saved = SavedMetadata.FromString((source.path / KERAS_METADATA).read_bytes())
        return "2", [json.loads(node.metadata) for node in saved.nodes]
    root: Path | zipfile.Path = source.path if source.path.is_dir() else zipfile.Path(source.path)
    metadata = json.loads((root / "metadata.json").read_bytes()) if (root / "metadata.json").exists() else {}
    return str(metadata.get("keras_version", "3")), json.loads((root / "config.json").read_bytes())


def objects_in(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict) and "class_name" in config:
        yield config
    for child in config.values() if isinstance(config, dict) else config if isinstance(config, list) else ():
        yield from objects_in(child)


def runs_python(layer: dict[str, Any]) -> bool:
    kind, config = str(layer["class_name"]), layer.get("config")
    if kind.endswith("OpLambda"):
        function = str(config["function"])  # type: ignore[index]
        return not PURE_FUNCTION.fullmatch(function) or bool(IMPURE_NAME.search(function))
    if kind.endswith("TensorFlowOpLayer"):
        return bool(RUNS_ANY_OP.search(config["node_def"]["op"]))  # type: ignore[index]
    return kind.endswith(("Lambda", "__lambda__", "ClassMethod"))


@contextmanager
def _loadable(source: ModelFile, config: str | None) -> Iterator[str]:
    """The file, or a copy with that configuration. Keras picks its reader by the suffix, whatever the file holds."""
    suffix = f".{source.format}"
    if source.path.is_dir() or (source.path.suffix == suffix and config is None):
        yield str(source.path)
        return
    with scratch_folder() as folder:
        copy = folder / f"model{suffix}"
        if config is None or source.format == "h5":
            shutil.copyfile(source.path, copy)
        if config is not None and source.format == "h5":
            with h5py.File(copy, "r+") as file:
                file.attrs["model_config"] = config
        elif config is not None:
            with zipfile.ZipFile(source.path) as old, zipfile.ZipFile(copy, "w") as new:
                for name in old.namelist():
                    new.writestr(name, config if name == "config.json" else old.read(name))
        yield str(copy)


def not_in_keras(path: Path, name: str) -> ConversionError:
    return ConversionError(
        f"{path} uses {name}, which is not part of Keras. "
        "Run `tensorlap convert` with --import and the module that defines it."
    )


def _needs_trust(path: Path) -> ConversionError:
    return ConversionError(
        f"{path} holds Python code, such as a Lambda layer, which could do anything on this computer. "
        "If you trust its author, run `tensorlap convert` with --trust."
    )


def _explained(path: Path, error: Exception, lambdas: list[Lambda]) -> ConversionError:
    text = str(error)
    if "safe_mode" in text or "enable_unsafe_deserialization" in text:
        return _needs_trust(path)
    if custom := re.search(r"(?:Could not locate (?:class|function)|Unknown [\w ]+:?) '(.+?)'", text):
        return not_in_keras(path, custom[1])
    if isinstance(error, zipfile.BadZipFile | EOFError | json.JSONDecodeError):
        return incomplete(path)
    # Keras puts each enclosing layer's whole configuration before the cause.
    cause = summary_of(ValueError(text.rpartition("Exception encountered: ")[2]) if text else error)
    if lambdas:
        return ConversionError(f"Keras could not load {path}, which holds a lambda: {cause}. {how_to_define(lambdas)}")
    return ConversionError(
        f"Keras could not load {path}: {cause}. "
        "If the file is whole, export it as a SavedModel with the Keras that made it, and convert that."
    )
