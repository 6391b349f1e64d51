"""A Keras 3 model in memory."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tensorlap.converter.errors import ConversionError
from tensorlap.converter.load.model import LoadedModel, leaves, named, refill, trace
from tensorlap.converter.tf_private import symbolic_structures

WRAP_IT = "Wrap it with its inputs: x = keras.Input(shape, dtype=...); keras.Model(x, model(x))."


def require_tensorflow_backend() -> None:
    if keras.backend.backend() != "tensorflow":
        raise ConversionError(
            f"Keras is running on {keras.backend.backend()} in this process. "
            "Save the model as a .keras file and run `tensorlap convert` on it."
        )


def from_keras(model: keras.Model) -> LoadedModel:
    require_tensorflow_backend()
    warnings = []
    if structures := symbolic_structures(model):
        structure, symbolic_outputs = structures
        inputs = named(structure, "input", [tensor.name for _, tensor in leaves(structure)])
        output_names = [name for _, name in leaves(symbolic_outputs)]
    else:
        structure, symbolic_outputs = _inputs_from_build_shapes(model), None
        inputs, output_names = named(structure, "input"), []
        warnings.append(
            f"A subclassed model records no input types, so {model.input_dtype} and a free batch size were assumed. "
            f"If that is wrong: {WRAP_IT}"
        )

    def call(tensors: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        outputs = model(refill(structure, iter(tensors)), training=False)
        return named(_in_order_of(symbolic_outputs, outputs), "output", output_names)

    return trace(model.name, {name: _spec(tensor) for name, tensor in inputs.items()}, call, warnings)


def _spec(tensor: keras.KerasTensor) -> tf.TypeSpec:
    kind = tf.SparseTensorSpec if tensor.sparse else tf.RaggedTensorSpec if tensor.ragged else tf.TensorSpec
    return kind(tensor.shape, tensor.dtype)


def _in_order_of(declared: Any, outputs: Any) -> Any:
    if isinstance(declared, dict) and isinstance(outputs, dict):
        return {key: _in_order_of(child, outputs[key]) for key, child in declared.items()}
    return outputs


def _inputs_from_build_shapes(model: keras.Model) -> Any:
    config = model.get_build_config() or {}
    if not model.built or config.get("input_shape") is None:
        raise ConversionError(f"{model.name} does not say what inputs it takes. {WRAP_IT}")

    def symbolic(shapes: Any) -> Any:
        if isinstance(shapes, dict):
            return {key: symbolic(shape) for key, shape in shapes.items()}
        if all(size is None or isinstance(size, int) for size in shapes):
            return keras.KerasTensor((None, *shapes[1:]), model.input_dtype)
        return [symbolic(shape) for shape in shapes]

    return symbolic(config["input_shape"])
