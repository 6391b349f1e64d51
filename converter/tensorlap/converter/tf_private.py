"""Every use of a private part of TensorFlow or Keras, so that an upgrade has one file to check."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import function_def_to_graph, op_def_registry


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


def run_kernel(op: str, inputs: Sequence[tf.Tensor], attrs: Mapping[str, Any], output_count: int) -> list[tf.Tensor]:
    flat_attrs = tuple(item for pair in attrs.items() for item in pair)
    return list(execute.quick_execute(op.encode(), output_count, list(inputs), flat_attrs, context.context()))


def symbolic_structures(model: keras.Model) -> tuple[Any, Any] | None:
    """A functional model's inputs and the names of its output layers, nested as the user gave them."""
    functional = model._functional if isinstance(model, keras.Sequential) else model
    if not hasattr(functional, "_inputs_struct"):
        return None

    def layer_names(outputs: Any) -> Any:
        if isinstance(outputs, dict):
            return {key: layer_names(child) for key, child in outputs.items()}
        if isinstance(outputs, list | tuple):
            return [layer_names(child) for child in outputs]
        return outputs._keras_history.operation.name

    return functional._inputs_struct, layer_names(functional._outputs_struct)
