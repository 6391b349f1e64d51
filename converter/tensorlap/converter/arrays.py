"""Tensors as NumPy holds them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from tensorlap.bundle.manifest import BrowserType, StoredTensor
from tensorlap.common.errors import ConversionError

Array = npt.NDArray[Any]
Feed = Mapping[str, Array]
Predictor = Callable[[Feed], dict[str, Array]]  # runs a model on one feed

MAX_INPUT_VALUES = 2**26
KINDS: dict[str, BrowserType] = {"b": "bool", "i": "int32", "u": "int32", "O": "string"}
NUMPY_TYPES: dict[str, Any] = {"float32": np.float32, "int32": np.int32, "bool": np.bool_, "string": object}
STORED_AS = {"float32": "<f4", "int32": "<i4"}


@dataclass(frozen=True)
class Case:
    inputs: Feed
    outputs: dict[str, Array]
    name: str | None = None  # where a user's own sample came from
    quantised: dict[str, Array] | None = None  # the outputs once the weights are quantised


@dataclass(frozen=True)
class State:
    """A variable that a call updates: the input that takes its value, and the output that gives the next."""

    input: str
    output: str
    initial: Array

    def described(self) -> dict[str, Any]:
        values = spelt_out(encoded(self.initial, self.input))
        initial = values[0] if len(set(values)) == 1 else values
        return {"dtype": stored_type(self.initial), "shape": list(self.initial.shape), "initial": initial}


@dataclass(frozen=True)
class Tokenizer:
    """What makes some of a model's inputs from a text."""

    kind: Literal["keras", "hugging_face"]
    input: str  # the text's name
    ports: list[str]
    settings: Mapping[str, Any]  # for the browser's tokenizer of this kind
    encode: Callable[[str], dict[str, Array]]  # the original's own
    words: Sequence[str]  # some that it knows


@dataclass(frozen=True)
class Witness:
    """What a model's own pipeline makes of a raw input."""

    feeds: list[dict[str, Array]]  # one for each time that it runs the model
    answer: Any  # None where Python has no pipeline that goes so far


RawPipeline = Callable[[Any, Mapping[str, Any]], Witness]  # takes the input and the options of `answer`


def stored_type(array: Array) -> BrowserType:
    return KINDS.get(array.dtype.kind, "float32")


def encoded(array: Array, what: str) -> Array:
    """As TF.js reads it from a shard."""
    dtype = stored_type(array)
    if dtype == "string":
        return np.frombuffer(b"".join(len(text).to_bytes(4, "little") + text for text in array.flat), np.uint8)
    if dtype == "bool":
        return array
    if array.dtype == np.int64:
        # The ends of the range mean "no bound", as in a slice, and go on meaning that.
        array = np.where(np.abs(array // 2) >= 2**62 - 1, np.clip(array, -(2**31), 2**31 - 1), array)
    with np.errstate(over="ignore"):
        narrow = array.astype(STORED_AS[dtype], copy=False)
    if narrow.dtype != array.dtype:
        lost = narrow != array if dtype == "int32" else np.isfinite(array) & ~np.isfinite(narrow)
        if lost.any():
            raise too_large(what, array[lost].flat[0], dtype)
    return narrow


def spelt_out(array: Array) -> list[float | str]:
    """For JSON, which has no infinity. JavaScript reads one from its name."""
    names = {math.inf: "Infinity", -math.inf: "-Infinity"}
    return [x if math.isfinite(x) else names.get(x, "NaN") for x in array.ravel().tolist()]


def read_stored(tensor: StoredTensor, path: Path) -> Array:
    """`path` is the file of the reference."""
    if tensor.dtype == "string":
        return np.array([text.encode() for text in tensor.strings or ()], object).reshape(tensor.shape)
    count = math.prod(tensor.shape)
    return np.fromfile(path, NUMPY_TYPES[tensor.dtype], count, offset=tensor.offset).reshape(tensor.shape)


def too_large(where: str, value: float, dtype: str) -> ConversionError:
    return ConversionError(
        f"{where} holds {value}, which does not fit the {dtype} of TensorFlow.js. "
        "Keep the model's values within that type."
    )


def check_sample_size(name: str, shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > MAX_INPUT_VALUES:
        raise ConversionError(
            f"A sample of {name} would have the shape {list(shape)}, which is over the limit of "
            f"{MAX_INPUT_VALUES:,} values. Give the model a smaller input."
        )


def stored_bytes(arrays: Iterable[Array]) -> int:
    return sum(encoded(a, "").nbytes if a.dtype.hasobject else a.size * (1 if a.dtype == bool else 4) for a in arrays)
