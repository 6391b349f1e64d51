"""A SavedModel folder, through its serving signature."""

import re
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from google.protobuf.message import DecodeError

from tensorlap.converter.errors import ConversionError, gist
from tensorlap.converter.load.detect import ModelFile, incomplete
from tensorlap.converter.load.model import LoadedModel, trace
from tensorlap.converter.reader import CALLS

DEFAULT_SIGNATURE = "serving_default"


def load_saved_model(source: ModelFile) -> LoadedModel:
    try:
        loaded = tf.saved_model.load(str(source.path))
    except Exception as error:
        if _is_incomplete(error):
            raise incomplete(source.path) from error
        raise ConversionError(
            f"TensorFlow {tf.__version__} could not load {source.path}: {gist(error)}. Export the model again."
        ) from error
    key = _signature_key(source, list(loaded.signatures))
    inputs = _inputs_in_order(loaded.signatures[key])

    def call(tensors: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        # Going through `loaded` keeps its variables alive.
        outputs = loaded.signatures[key](**dict(zip(inputs, tensors, strict=True)))
        return {name: outputs[name] for name in sorted(outputs, key=_natural_order)}

    return trace(source.name, inputs, call)


def _is_incomplete(error: BaseException | None) -> bool:
    kinds = (DecodeError, tf.errors.DataLossError, tf.errors.OutOfRangeError, tf.errors.NotFoundError, IndexError)
    while error is not None:
        # A damaged index of variables arrives as a plain RuntimeError.
        if "sstable" in str(error) or (isinstance(error, kinds) and "Op type not registered" not in str(error)):
            return True
        error = error.__cause__ or error.__context__
    return False


def _signature_key(source: ModelFile, keys: list[str]) -> str:
    if DEFAULT_SIGNATURE in keys or len(keys) == 1:
        return DEFAULT_SIGNATURE if DEFAULT_SIGNATURE in keys else keys[0]
    if not keys:
        raise ConversionError(
            f"{source.path} has no signature. Save it with tf.saved_model.save(model, path, signatures=function)."
        )
    raise ConversionError(
        f"{source.path} has the signatures {', '.join(keys)}, and no {DEFAULT_SIGNATURE}. "
        "Pass one of tf.saved_model.load(path).signatures to tensorlap.converter.convert()."
    )


def _inputs_in_order(signature: Any) -> dict[str, tf.TensorSpec]:
    """A signature sorts its inputs by name, but hands them to the function it wraps in that function's order."""
    specs = signature.structured_input_signature[1]
    names = {tensor.ref(): name for tensor, name in zip(signature.inputs, sorted(specs), strict=False)}
    calls = [op for op in signature.graph.get_operations() if op.type in CALLS]
    passed = [names[tensor.ref()] for tensor in calls[0].inputs if tensor.ref() in names] if len(calls) == 1 else []
    return {name: specs[name] for name in [*passed, *sorted(specs, key=_natural_order)]}


def _natural_order(name: str) -> list[tuple[int, str]]:
    """output_2 comes before output_10."""
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in re.split(r"(\d+)", name)]
