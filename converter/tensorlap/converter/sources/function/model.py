"""A `tf.function` with an input signature, or one of its concrete functions."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tensorlap.common.errors import ConversionError
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.shared.structures import leaves, named, refill
from tensorlap.converter.sources.shared.traced import trace


def is_function(thing: object) -> bool:
    return isinstance(thing, tf.types.experimental.PolymorphicFunction | tf.types.experimental.ConcreteFunction)


def from_function(function: Any) -> LoadedModel:
    if isinstance(function, tf.types.experimental.ConcreteFunction):
        concrete, name = function, function.graph.name
    else:
        concrete, name = _concrete(function), function.__name__
    signature = concrete.structured_input_signature
    # Arguments that were traced as Python values are part of the graph, and no input.
    specs = [leaf for _, leaf in leaves(signature) if isinstance(leaf, tf.TypeSpec)]

    def call(tensors: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        given = iter(tensors)
        values = (next(given) if isinstance(leaf, tf.TypeSpec) else leaf for _, leaf in leaves(signature))
        positional, keywords = refill(signature, values)
        return named(concrete(*positional, **keywords), "output")

    return trace(name, named(specs, "input", [getattr(spec, "name", None) or "input" for spec in specs]), call)


def _concrete(function: Any) -> Any:
    if function.input_signature is None:
        raise ConversionError(
            f"{function.__name__} does not say what inputs it takes. Give tf.function an input_signature, "
            "or pass function.get_concrete_function(tf.TensorSpec(...))."
        )
    return function.get_concrete_function()
