"""What every loader returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.errors import ConversionError, gist
from tensorlap.converter.graph import Array

FlatCall = Callable[[Sequence[tf.Tensor]], dict[str, tf.Tensor]]


@dataclass(frozen=True)
class LoadedModel:
    name: str
    inputs: dict[str, tf.TensorSpec]
    output_names: list[str]
    call: FlatCall  # the user's own model, which the reference comes from
    traced: tf.types.experimental.ConcreteFunction  # the same as a graph, from flat inputs to flat outputs
    warnings: list[str] = field(default_factory=list)

    def tensors(self, feed: Mapping[str, Array]) -> list[tf.Tensor]:
        return [tf.convert_to_tensor(feed[name], spec.dtype) for name, spec in self.inputs.items()]

    def answer(self, feed: Mapping[str, Array]) -> dict[str, Array]:
        with tf.device("/CPU:0"):
            return {name: np.asarray(tensor) for name, tensor in self.call(self.tensors(feed)).items()}


def trace(name: str, inputs: dict[str, tf.TensorSpec], call: FlatCall, warnings: Sequence[str] = ()) -> LoadedModel:
    if not inputs:
        raise ConversionError(f"{name} takes no tensors, so there is nothing to run it on. Give it an input.")
    for input_name, spec in inputs.items():
        if not isinstance(spec, tf.TensorSpec):
            raise ConversionError(f"The input {input_name} is ragged or sparse. TensorFlow.js needs a dense tensor.")
        if spec.shape.rank is None:
            raise ConversionError(
                f"The input {input_name} has no shape. Give it one, with None for each free dimension."
            )
    output_names: list[str] = []

    def flat(*tensors: tf.Tensor) -> list[tf.Tensor]:
        outputs = call(tensors)
        for output_name, output in outputs.items():
            if not isinstance(output, tf.Tensor):
                raise ConversionError(f"The output {output_name} is not a dense tensor. Return one from the model.")
        output_names[:] = outputs
        return list(outputs.values())

    specs = [tf.TensorSpec(spec.shape, spec.dtype) for spec in inputs.values()]
    try:
        traced = tf.function(flat, autograph=False).get_concrete_function(*specs)
    except ConversionError:
        raise
    except Exception as error:
        raise ConversionError(
            f"TensorFlow could not trace {name} as a graph: {gist(error)}. Check that it runs inside tf.function."
        ) from error
    if not output_names:
        raise ConversionError(f"{name} returns no tensors. Return at least one.")
    return LoadedModel(name, inputs, output_names, call, traced, list(warnings))


def leaves(structure: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Each leaf of nested dicts, lists and tuples with its path, in the user's order: `tf.nest` would sort keys."""
    if isinstance(structure, Mapping):
        children: Any = ((str(key), value) for key, value in structure.items())
    elif isinstance(structure, list | tuple):
        children = zip(getattr(structure, "_fields", range(len(structure))), structure, strict=True)
    else:
        if structure is not None:
            yield path, structure
        return
    for key, child in children:
        yield from leaves(child, (*path, key))


def refill(structure: Any, values: Iterator[Any]) -> Any:
    """The inverse of `leaves`: `structure` with each leaf replaced by the next of `values`."""
    if isinstance(structure, Mapping):
        return {key: refill(child, values) for key, child in structure.items()}
    if isinstance(structure, list | tuple):
        children = [refill(child, values) for child in structure]
        if hasattr(structure, "_fields"):
            return type(structure)(*children)
        return children if isinstance(structure, list) else tuple(children)
    return None if structure is None else next(values)


def named(structure: Any, stem: str, given: Sequence[str] = ()) -> dict[str, Any]:
    """Name each leaf by its dict keys; failing that from `given`; failing that by `stem` and its position."""
    found = list(leaves(structure))
    result: dict[str, Any] = {}
    for position, (path, leaf) in enumerate(found):
        if any(isinstance(key, str) for key in path):
            name = "_".join(map(str, path))
        elif len(given) == len(found):
            name = given[position]
        else:
            name = f"{stem}_{position}" if path else stem
        while name in result:
            name = f"{name}_{position}"
        result[name] = leaf
    return result
