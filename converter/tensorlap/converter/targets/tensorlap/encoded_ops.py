"""Have our graph read its encoded weights as they are stored.

    MatMul(x, W) → EncodedMatMul(x, words)          GatherV2(W, ids, 0) → EncodedGather(words, ids)
    Conv2D(x, W) → EncodedConv(x, words)            any other reader    → Decode(words), in W's own shape

This comes last, since the converter cannot run these ops. It has run the layers on the decoded weights instead.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Graph, Node, TensorType, Value, constant
from tensorlap.converter.quantise.encodings import Packed
from tensorlap.converter.quantise.matrices import IntegerMatrix
from tensorlap.converter.quantise.weights import CONVOLUTIONS, Weight, weights_of
from tensorlap.converter.targets.tensorlap.constants import AS_STORED
from tensorlap.converter.targets.tensorlap.graph_file import GraphFile

LEAST_KEPT_AS_HALVES = 1024  # values; a smaller weight saves less than the code to read it takes


def read_integers(weight: Weight, matrix: IntegerMatrix) -> None:
    words = _words(weight, matrix.words(), None)
    taps, channels, columns = weight.shape

    def in_own_shape(rows: tf.Tensor) -> tf.Tensor:
        return tf.reshape(rows if weight.side == "first" else tf.transpose(rows, [1, 2, 0]), weight.array.shape)

    direct = weight.direct
    for reader in [each for each in weight.readers if each not in direct]:
        # One for each reader, since those may be in different bodies.
        types = [TensorType(tf.float32, (columns, taps, channels))]
        decode = Node("Decode", f"{weight.node.name}/decode", [words], types, matrix.attributes)
        [decoded] = emit(decode.name, in_own_shape, Value(decode))
        reader.inputs = [decoded if value.node is weight.node else value for value in reader.inputs]
    _read_directly(weight, direct, words, matrix.attributes)
    if matrix.factors is not None:
        # They are stored for whole blocks, as the words are.
        factors = constant(np.pad(matrix.factors, (0, -channels % matrix.block)), f"{weight.node.name}/factors")
        for layer in direct:
            layer.inputs.append(factors)


def read_halves(graph: Graph, weight: Weight, packed: Packed, shared_as: str | None = None) -> bool:
    """`shared_as` is its name in model.json, if it is there. False if it is better expanded as it arrives.

    That is so if anything but one kind of layer reads it, if its rows would not be whole words, or if it is in a loop,
    whose every step would decode it again.
    """
    taps, channels, columns = weight.shape
    is_table, direct = weight.side == "first", weight.direct
    if packed.kind != "float16" or weight.is_result or direct != weight.readers or (is_table and weight.layers):
        return False
    if (channels if is_table else weight.array.size) % 2 or not set(direct) <= set(graph.nodes()):
        return False
    words = _words(weight, packed.data.reshape(columns if is_table else 1, -1), shared_as)
    _read_directly(weight, direct, words, {"kind": "float16", "taps": taps, "channels": channels, "columns": columns})
    return True


def read_shared_halves(graph: Graph, graph_file: GraphFile, packed: Mapping[str, Packed]) -> None:
    """For the weights of model.json. Two constants with the same values share one, which must then arrive as floats."""
    users = Counter(entry.get("weight") for entry in graph_file.constants.entries.values())
    for weight in weights_of(graph):
        name = graph_file.weight_of(weight.node) or ""
        if name in packed and users[name] == 1 and weight.array.size >= LEAST_KEPT_AS_HALVES:
            read_halves(graph, weight, packed[name], name)


def _words(weight: Weight, data: Array, shared_as: str | None) -> Value:
    words = np.ascontiguousarray(data).view("<i4")
    value = constant(words if weight.side == "first" or len(words) > 1 else words[0], weight.node.name)
    value.node.attrs[AS_STORED] = shared_as
    return value


def _read_directly(weight: Weight, readers: list[Node], words: Value, encoding: Json) -> None:
    for reader in readers:
        if reader.op == "GatherV2":
            reader.op, reader.inputs, reader.attrs = "EncodedGather", [words, reader.inputs[1]], encoding
        elif reader.op in CONVOLUTIONS:
            attrs = reader.attrs | encoding | {"window": list(weight.array.shape[:-2])}
            reader.op, reader.inputs, reader.attrs = "EncodedConv", [reader.inputs[0], words], attrs
        else:
            reader.op, reader.inputs, reader.attrs = "EncodedMatMul", [reader.inputs[0], words], encoding
