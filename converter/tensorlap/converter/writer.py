"""Write a bundle's files: the TF.js graph model, and the reference."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict

from tensorlap.converter.bundle import MODEL_FILE, REFERENCE_FILE
from tensorlap.converter.graph import Array, Graph, Value
from tensorlap.converter.graph_def import for_tfjs, type_name
from tensorlap.converter.kernels import browser_type
from tensorlap.converter.manifest import BrowserType, Port, Sample, StoredTensor
from tensorlap.converter.reference import Case
from tensorlap.converter.verdicts import too_large

SHARD_BYTES = 4 * 2**20  # small enough for browsers to cache
STORED_AS = {"float32": "<f4", "int32": "<i4"}


def ports(values: Mapping[str, Value]) -> list[Port]:
    return [
        Port(name=name, dtype=browser_type(value.type.dtype) or "float32", shape=value.type.shape)
        for name, value in values.items()
    ]


def write_model(graph: Graph, folder: Path, versions: Mapping[str, str]) -> int:
    """Returns the size of the weights in bytes."""
    export = for_tfjs(graph)
    weights = [_encoded(array, f"The constant {name}") for name, array in export.weights.items()]
    document = {
        "format": "graph-model",
        "generatedBy": versions["tensorflow"],
        "convertedBy": f"tensorlap {versions['tensorlap']}",
        "signature": {
            "inputs": _signature(graph.inputs, export.inputs),
            "outputs": _signature(graph.outputs, export.outputs),
        },
        "modelTopology": export.topology,
        **({"modelInitializer": export.initializer} if export.initializer else {}),
        "weightsManifest": [
            {
                "paths": _write_shards(weights, folder),
                "weights": [
                    {"name": name, "shape": array.shape, "dtype": _type_of(array)}
                    for name, array in export.weights.items()
                ],
            }
        ],
    }
    (folder / MODEL_FILE).write_text(json.dumps(document, separators=(",", ":")), encoding="ascii")
    return sum(array.nbytes for array in weights)


def weight_bytes(graph: Graph) -> int:
    arrays = [node.array for node in graph.all_nodes() if node.array is not None]
    return sum(_encoded(a, "").nbytes if a.dtype.hasobject else a.size * (1 if a.dtype == bool else 4) for a in arrays)


def write_reference(cases: list[Case], folder: Path) -> list[Sample]:
    path = folder / REFERENCE_FILE
    path.parent.mkdir()
    with path.open("wb") as file:

        def store(name: str, array: Array) -> StoredTensor:
            file.write(bytes(-file.tell() % 4))  # typed arrays must be aligned
            tensor = StoredTensor(name=name, dtype=_type_of(array), shape=list(array.shape), offset=file.tell())
            if tensor.dtype == "string":
                return tensor.model_copy(update={"strings": [text.decode(errors="replace") for text in array.flat]})
            file.write(_encoded(array, f"A sample of {name}").tobytes())
            return tensor

        return [
            Sample(
                inputs=[store(*item) for item in case.inputs.items()],
                outputs=[store(*item) for item in case.outputs.items()],
            )
            for case in cases
        ]


def _signature(values: Mapping[str, Value], node_names: Mapping[str, str]) -> dict[str, Any]:
    return {
        name: MessageToDict(
            tf.compat.v1.TensorInfo(
                name=f"{node_names[name]}:0",
                dtype=type_name(value.type.dtype),
                tensor_shape=tf.TensorShape(value.type.shape).as_proto(),
            )
        )
        for name, value in values.items()
    }


def _write_shards(arrays: list[Array], folder: Path) -> list[str]:
    count = math.ceil(sum(array.nbytes for array in arrays) / SHARD_BYTES)
    names = [f"group1-shard{number}of{count}.bin" for number in range(1, count + 1)]
    written = 0
    for array in arrays:
        data = np.ravel(array).view(np.uint8)
        while data.size:
            room = SHARD_BYTES - written % SHARD_BYTES
            with (folder / names[written // SHARD_BYTES]).open("ab") as shard:
                written += shard.write(data[:room].data)
            data = data[room:]
    return names


def _type_of(array: Array) -> BrowserType:
    return browser_type(tf.as_dtype(array.dtype)) or "float32"


def _encoded(array: Array, what: str) -> Array:
    """As TF.js reads it from a shard."""
    dtype = _type_of(array)
    if dtype == "string":
        return np.frombuffer(b"".join(len(text).to_bytes(4, "little") + text for text in array.flat), np.uint8)
    if dtype == "bool":
        return array
    if array.dtype == np.int64:
        # The ends of the range mean "no bound", as in a slice, and go on meaning that.
        array = np.where(np.abs(array // 2) >= 2**62 - 1, np.clip(array, -(2**31), 2**31 - 1), array)
    with np.errstate(over="ignore"):
        narrow = array.astype(STORED_AS[dtype], copy=False)
    if narrow.dtype != array.dtype:
        lost = narrow != array if dtype == "int32" else np.isfinite(array) & ~np.isfinite(narrow)
        if lost.any():
            raise too_large(what, array[lost].flat[0], dtype)
    return narrow
