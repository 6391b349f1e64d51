"""A Keras model in memory."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import tensorflow as tf

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Feed
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.graph.tf_private import all_layers, symbolic_structures
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.keras.layer_patches import marked, named_by_layer, without_cudnn
from tensorlap.converter.sources.keras.text import TextCut, vectorisers_among
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.shared.structures import leaves, named, refill
from tensorlap.converter.sources.shared.traced import trace

WRAP_IT = "Wrap it with its inputs: x = keras.Input(shape, dtype=...); keras.Model(x, model(x))."


def require_tensorflow_backend() -> None:
    if keras.backend.backend() != "tensorflow":
        raise ConversionError(
            f"Keras is running on {keras.backend.backend()} in this process. "
            "Save the model as a .keras file and run `tensorlap convert` on it."
        )


def is_keras_model(thing: object) -> bool:
    return isinstance(thing, keras.Model | getattr(sys.modules.get("tf_keras"), "Model", keras.Model))


def from_keras(model: Any, shapes: Mapping[str, Sequence[int | None]], cuts_text: bool = True) -> LoadedModel:
    require_tensorflow_backend()
    warnings = []
    if structures := symbolic_structures(model):
        structure, symbolic_outputs = structures
        inputs = named(structure, "input", [tensor.name.partition("/")[0] for _, tensor in leaves(structure)])
        output_names = [name for _, name in leaves(symbolic_outputs)]
    else:
        structure, symbolic_outputs = _inputs_from_build_shapes(model), None
        inputs, output_names = named(structure, "input"), []
        warnings.append(
            f"A subclassed model records no input types, so {model.compute_dtype} and a free batch size were assumed. "
            f"If that is wrong: {WRAP_IT}"
        )

    def call(tensors: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        with without_cudnn(layers):
            outputs = model(refill(structure, iter(tensors)), training=False)
        return named(_in_order_of(symbolic_outputs, outputs), "output", output_names)

    layers = all_layers(model)
    specs = {name: _spec(tensor, shapes.get(name, shapes.get(""))) for name, tensor in inputs.items()}
    vectorisers = vectorisers_among(layers) if cuts_text else []
    if text := vectorisers and TextCut(vectorisers, specs, call):
        traced = replace(trace(model.name, text.specs, text.call, lambda: marked(layers)), tokenizers=text.tokenizers)
    else:
        traced = trace(model.name, specs, call, lambda: marked(layers))

    def read(pins: Feed) -> Graph:
        return named_by_layer(traced.read_pinned(pins), layers)

    return replace(traced, read=lambda: read({}), read_pinned=read, warnings=warnings, origin=None if text else model)


def part_between_layers(model: Any, options: LoadOptions) -> Any:
    """The part that --inputs and --outputs ask for, if they all name layers of a functional model."""
    layers = {layer.name: layer for layer in model.layers}
    names = {*options.inputs, *options.outputs}
    if not names or not names <= layers.keys() or (structures := symbolic_structures(model)) is None:
        return None
    # A Sequential model may have called its layers more than once.
    if isinstance(model, keras.Sequential):
        return None
    outputs = {name: layers[name].output for name in options.outputs} or model.output
    starts = {name: layers[name].output for name in options.inputs}
    kind = keras.Model if isinstance(model, keras.Model) else sys.modules["tf_keras"].Model
    try:
        return kind(starts or structures[0], outputs, name=model.name)
    except ValueError:
        return None  # the cut leaves some of the model's own inputs in use


def _spec(tensor: Any, wanted: Sequence[int | None] | None) -> tf.TypeSpec:
    """Some layers trace only with fixed sizes. A shape that does not fit is refused later."""
    shape = tf.TensorShape(tensor.shape)
    shape = shape.merge_with(wanted) if wanted is not None and shape.is_compatible_with(wanted) else shape
    own = type(getattr(tensor, "type_spec", None))  # Keras 2
    is_sparse = getattr(tensor, "sparse", False) or own is tf.SparseTensorSpec
    is_ragged = getattr(tensor, "ragged", False) or own is tf.RaggedTensorSpec
    return (tf.SparseTensorSpec if is_sparse else tf.RaggedTensorSpec if is_ragged else tf.TensorSpec)(
        shape, tensor.dtype
    )


def _in_order_of(declared: Any, outputs: Any) -> Any:
    if isinstance(declared, dict) and isinstance(outputs, dict):
        return {key: _in_order_of(child, outputs[key]) for key, child in declared.items()}
    return outputs


def _inputs_from_build_shapes(model: Any) -> Any:
    config = model.get_build_config() or {}
    if not model.built or config.get("input_shape") is None:
        raise ConversionError(f"{model.name} does not say what inputs it takes. {WRAP_IT}")

    def symbolic(shapes: Any) -> Any:
        if isinstance(shapes, dict):
            return {key: symbolic(shape) for key, shape in shapes.items()}
        if all(size is None or isinstance(size, int) for size in shapes):
            return keras.KerasTensor((None, *shapes[1:]), model.compute_dtype)
        return [symbolic(shape) for shape in shapes]

    return symbolic(config["input_shape"])
