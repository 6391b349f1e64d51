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
from tensorlap.converter.errors import ConversionError
from tensorlap.converter.graph import Array, Graph, Value
from tensorlap.converter.graph_def import for_tfjs
from tensorlap.converter.manifest import BrowserType, Port, Sample, StoredTensor
from tensorlap.converter.reference import Case

SHARD_BYTES = 4 * 2**20  # small enough for browsers to cache
STORED_AS = {"float32": "<f4", "int32": "<i4"}


def ports(values: Mapping[str, Value]) -> list[Port]:
    return [
        Port(name=name, dtype=_browser_type(value.type.dtype), shape=value.type.shape) for name, value in values.items()
    ]


def write_model(graph: Graph, folder: Path, versions: Mapping[str, str]) -> int:
    """Returns the size of the weights in bytes."""
    export = for_tfjs(graph)
    weights = {name: _narrowed(array, f"The constant {name}") for name, array in export.weights.items()}
    document = {
        "format": "graph-model",
        "generatedBy": versions["tensorflow"],
        "convertedBy": f"tensorlap {versions['tensorlap']}",
        "signature": {
            "inputs": _signature(graph.inputs, export.inputs),
            "outputs": _signature(graph.outputs, export.outputs),
        },
        # Protobuf's maps have no fixed order, and the same model must give the same bytes.
        "modelTopology": json.loads(json.dumps(MessageToDict(export.graph_def), sort_keys=True)),
        "weightsManifest": [
            {
                "paths": _write_shards(list(weights.values()), folder),
                "weights": [
                    {"name": name, "shape": array.shape, "dtype": _browser_type(tf.as_dtype(array.dtype))}
                    for name, array in weights.items()
                ],
            }
        ],
    }
    (folder / MODEL_FILE).write_text(json.dumps(document, separators=(",", ":")), encoding="ascii")
    return sum(array.nbytes for array in weights.values())


def write_reference(cases: list[Case], folder: Path) -> list[Sample]:
    path = folder / REFERENCE_FILE
    path.parent.mkdir()
    with path.open("wb") as file:

        def store(name: str, array: Array) -> StoredTensor:
            file.write(bytes(-file.tell() % 4))  # typed arrays must be aligned
            offset, narrow = file.tell(), _narrowed(array, f"A sample of {name}")
            file.write(narrow.tobytes())
            dtype = _browser_type(tf.as_dtype(narrow.dtype))
            return StoredTensor(name=name, dtype=dtype, shape=list(narrow.shape), offset=offset)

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
                dtype=tf.as_dtype(_browser_type(value.type.dtype)).as_datatype_enum,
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


def _browser_type(dtype: tf.DType) -> BrowserType:
    return "bool" if dtype == tf.bool else "int32" if dtype.is_integer else "float32"


def _narrowed(array: Array, what: str) -> Array:
    """In the type that TF.js will hold it in."""
    dtype = _browser_type(tf.as_dtype(array.dtype))
    if dtype == "bool":
        return array
    with np.errstate(over="ignore"):
        narrow = array.astype(STORED_AS[dtype], copy=False)
    if array.itemsize > narrow.itemsize:
        lost = narrow != array if dtype == "int32" else np.isfinite(array) & ~np.isfinite(narrow)
        if lost.any():
            raise ConversionError(
                f"{what} holds {array[lost].flat[0]}, which does not fit the {dtype} of TensorFlow.js. "
                "Keep the model's values within that type."
            )
    return narrow
