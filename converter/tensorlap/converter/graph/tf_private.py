"""Every use of a private part of TensorFlow or Keras, so that an upgrade has one file to check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf
from keras.src.utils import python_utils
from tensorflow.core.protobuf import meta_graph_pb2, saved_model_pb2
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import function_def_to_graph, op_def_registry

SavedModel, AssetFileDef = saved_model_pb2.SavedModel, meta_graph_pb2.AssetFileDef


def op_definition(op: str) -> Any:
    """TensorFlow's OpDef, or None for an op that it does not have."""
    return op_def_registry.get(op)


def function_body(graph: tf.Graph, name: str) -> tf.Graph:
    """`graph` is the caller. The function may be registered with it, a graph around it, or the eager context."""
    owner = graph
    while owner is not None and not owner._is_function(name):
        owner = getattr(owner, "outer_graph", None)
    definition = owner._get_function(name).cached_definition if owner else context.context().get_function_def(name)
    with graph.as_default():
        return function_def_to_graph.function_def_to_graph(definition)


def is_function(graph: tf.Graph, op: str) -> bool:
    """In TensorFlow 1 a call is an op that has the function's name."""
    return bool(graph._is_function(op))


def add_op(op: str, inputs: Sequence[tf.Tensor], attrs: Mapping[str, Any]) -> list[tf.Tensor]:
    return list(tf.compat.v1.get_default_graph()._create_op_internal(op, list(inputs), attrs=attrs).outputs)


def run_kernel(op: str, inputs: Sequence[tf.Tensor], attrs: Mapping[str, Any], output_count: int) -> list[tf.Tensor]:
    flat_attrs = tuple(item for pair in attrs.items() for item in pair)
    return list(execute.quick_execute(op.encode(), output_count, list(inputs), flat_attrs, context.context()))


def offer_to_lambdas(names: Mapping[str, object]) -> None:
    """Keras 3 revives a Lambda's code with one of its own modules for globals, where no name of the user's is."""
    for name, value in names.items():
        vars(python_utils).setdefault(name, value)


def all_layers(model: Any) -> list[Any]:
    return list(model._flatten_layers(include_self=False))


@dataclass(frozen=True)
class Call:
    """One use of a layer, or of an op of Keras 3, in a functional model."""

    layer: Any
    key: object  # the same for all the tensors that it gave
    arguments: Sequence[Any]
    keywords: Mapping[str, Any]


def source_of(tensor: Any) -> tuple[Call, int]:
    """The call that gave a symbolic tensor, and which of its outputs that is."""
    layer, number, index = tensor._keras_history
    node = layer._inbound_nodes[number]
    given = (
        (node.arguments.args, node.arguments.kwargs)
        if hasattr(node, "arguments")
        else (node.call_args, node.call_kwargs)
    )
    return Call(layer, node, *given), index


def is_symbolic(thing: object) -> bool:
    return hasattr(thing, "_keras_history")


def mask_of(tensor: Any) -> Any:
    return getattr(tensor, "_keras_mask", None)


def symbolic_tensors(model: Any) -> tuple[Any, Any] | None:
    """A functional model's inputs and outputs, nested as the user gave them."""
    functional = model._functional if isinstance(model, keras.Sequential) else model
    if hasattr(functional, "_inputs_struct"):
        return functional._inputs_struct, functional._outputs_struct
    if getattr(functional, "_is_graph_network", False):  # Keras 2
        return functional._nested_inputs, functional._nested_outputs
    return None


def symbolic_structures(model: Any) -> tuple[Any, Any] | None:
    """`symbolic_tensors`, with each output's layer's name in its place."""
    if (tensors := symbolic_tensors(model)) is None:
        return None
    inputs, outputs = tensors

    def layer_names(outputs: Any) -> Any:
        if isinstance(outputs, dict):
            return {key: layer_names(child) for key, child in outputs.items()}
        if isinstance(outputs, list | tuple):
            return [layer_names(child) for child in outputs]
        return outputs._keras_history[0].name

    return inputs, layer_names(outputs)
