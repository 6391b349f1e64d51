"""A `tf.function` with an input signature, or one of its concrete functions."""

import inspect
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tensorlap.converter.errors import ConversionError
from tensorlap.converter.load.model import LoadedModel, leaves, named, refill, trace


def from_function(function: Any) -> LoadedModel:
    if isinstance(function, tf.types.experimental.ConcreteFunction):
        concrete, name = function, function.graph.name
    else:
        concrete, name = _concrete(function), function.__name__
    bound = concrete.function_type.bind_partial(*concrete.structured_input_signature[0])
    # Arguments that were traced as Python values are part of the graph, and no input.
    arguments = {
        key: value
        for key, value in {**bound.arguments, **concrete.structured_input_signature[1]}.items()
        if any(isinstance(leaf, tf.TypeSpec) for _, leaf in leaves(value))
    }
    positional_only = [
        key for key, p in concrete.function_type.parameters.items() if p.kind is inspect.Parameter.POSITIONAL_ONLY
    ]

    def call(tensors: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        keywords = refill(arguments, iter(tensors))
        outputs = concrete(*[keywords.pop(key) for key in positional_only], **keywords)
        return named(outputs, "output")

    specs = [spec for _, spec in leaves(arguments)]
    names = [getattr(spec, "name", None) or key for key, spec in named(arguments, "input").items()]
    return trace(name, named(specs, "input", names), call)


def _concrete(function: Any) -> Any:
    if function.input_signature is None:
        raise ConversionError(
            f"{function.__name__} does not say what inputs it takes. Give tf.function an input_signature, "
            "or pass function.get_concrete_function(tf.TensorSpec(...))."
        )
    return function.get_concrete_function()
