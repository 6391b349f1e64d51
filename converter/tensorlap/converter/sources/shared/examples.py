"""A model that parses `tf.Example` records, which no page can supply → one input for each feature."""

from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.graph.execution import constant_value
from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Graph, Node, TensorType, Value, placeholder, upstream
from tensorlap.converter.sources.model import LoadedModel, read_ahead

PASSES_ON = {"Identity", "Reshape", "Squeeze"}


@dataclass(frozen=True)
class _Parser:
    records: str  # the input that it reads
    features: dict[str, Value]


def with_features_as_inputs(model: LoadedModel) -> LoadedModel:
    ahead, graph = read_ahead(model)
    if (parser := _replace_parser(graph)) is None:
        return ahead

    def read() -> Graph:
        _replace_parser(graph := model.read())
        return graph

    def serialised(feed: Feed) -> Feed:
        rows = zip(*(feed[name] for name in parser.features), strict=True)
        records = np.array([_record(dict(zip(parser.features, row, strict=True))) for row in rows], object)
        return {**feed, parser.records: records.reshape(-1, *[1] * ((rank or 1) - 1))}

    rank = model.read().inputs[parser.records].type.rank
    return replace(
        model,
        origin=None,
        read=read,
        answer=lambda feed: model.answer(serialised(feed)),
        runner=lambda device: lambda feed: model.runner(device)(serialised(feed)),
    )


def _replace_parser(graph: Graph) -> _Parser | None:
    names = {value.node: name for name, value in graph.inputs.items()}
    for node in graph.nodes():
        if node.op in ("ParseExample", "ParseExampleV2"):
            source = node.inputs[0].node
            while source.op in PASSES_ON:
                source = source.inputs[0].node
            if source in names and not node.attrs.get("ragged_value_types"):
                features = _substitute_features(graph, node)
                if source in upstream(graph.results):
                    raise ConversionError(
                        f"The input {names[source]} is used for more than parsing tf.Example records. "
                        "Export a signature that takes the features themselves."
                    )
                graph.inputs = {
                    name: value for name, value in graph.inputs.items() if value.node is not source
                } | features
                return _Parser(names[source], features)
    return None


def _substitute_features(graph: Graph, parser: Node) -> dict[str, Value]:
    sparse_count, dense_count = len(parser.attrs["sparse_types"]), len(parser.attrs["Tdense"])
    key_inputs = (
        parser.inputs[2:4] if parser.op == "ParseExampleV2" else parser.inputs[2 : 2 + sparse_count + dense_count]
    )
    keys = [key.decode() for value in key_inputs for key in np.ravel(np.asarray(constant_value(value), object))]
    features: dict[str, Value] = {}
    replacements: dict[Value, Value] = {}
    for index, name in enumerate(keys[:sparse_count]):
        features[name] = placeholder(name, TensorType(parser.attrs["sparse_types"][index], (None, None)))
        parts = emit(name, _as_sparse, features[name])
        replacements |= {Value(parser, index + sparse_count * part): value for part, value in enumerate(parts)}
    for index, name in enumerate(keys[sparse_count:]):
        shape = (None, *parser.attrs["dense_shapes"][index].as_list())
        features[name] = placeholder(name, TensorType(parser.attrs["Tdense"][index], shape))
        replacements[Value(parser, 3 * sparse_count + index)] = features[name]
    graph.substitute(replacements)
    return features


def _as_sparse(x: tf.Tensor) -> list[tf.Tensor]:
    """A feature of free length is given with the same length in every row."""
    entries, width = tf.range(tf.size(x))[:, None], tf.shape(x)[1]
    indices = tf.concat([entries // width, entries % width], 1)
    return [tf.cast(indices, tf.int64), tf.reshape(x, [-1]), tf.cast(tf.shape(x), tf.int64)]


def _record(features: dict[str, Array]) -> bytes:
    record = tf.train.Example()
    for name, given in features.items():
        values = np.ravel(given)
        kind = {"f": "float_list", "i": "int64_list"}.get(values.dtype.kind, "bytes_list")
        getattr(record.features.feature[name], kind).value.extend(values.tolist())
    return bytes(record.SerializeToString())
