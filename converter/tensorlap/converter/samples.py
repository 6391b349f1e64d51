"""Seeded inputs that a model accepts."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tensorlap.converter.errors import ConversionError
from tensorlap.converter.graph import Array, Graph
from tensorlap.converter.input_ranges import id_limits, pixel_inputs

Feed = dict[str, Array]

MAX_INPUT_VALUES = 2**26


@dataclass(frozen=True)
class Guess:
    """A choice for all that a model's signature leaves open."""

    free_size: int = 64
    batch: int = 1
    integer_limit: int = 10
    positive: bool = False


class Sampler:
    def __init__(self, graph: Graph) -> None:
        self._types = {name: value.type for name, value in graph.inputs.items()}
        self._id_limits = id_limits(graph)
        self._pixels = pixel_inputs(graph)

    def feed(self, guess: Guess, seed: int) -> Feed:
        rng = np.random.default_rng(seed)
        return {
            name: self._values(name, shape, guess, rng).astype(self._types[name].dtype.as_numpy_dtype)
            for name, shape in self.shapes(guess).items()
        }

    def shapes(self, guess: Guess) -> dict[str, tuple[int, ...]]:
        return {
            name: tuple(
                (guess.free_size if axis else guess.batch) if size is None else size
                for axis, size in enumerate(tensor_type.shape or ())
            )
            for name, tensor_type in self._types.items()
        }

    def _values(self, name: str, shape: tuple[int, ...], guess: Guess, rng: np.random.Generator) -> Array:
        if np.prod(shape, dtype=float) > MAX_INPUT_VALUES:
            raise ConversionError(
                f"A sample of {name} would have the shape {list(shape)}, which is over the limit of "
                f"{MAX_INPUT_VALUES:,} values. Give the model a smaller input."
            )
        dtype = self._types[name].dtype
        if name in self._id_limits:
            # Ids may arrive as floats, which hold whole numbers only up to their precision.
            exact = 2 ** (np.finfo(dtype.as_numpy_dtype).nmant + 1) if dtype.is_floating else 2
            return rng.integers(0, min(self._id_limits[name], dtype.max + 1 if dtype.is_integer else exact), shape)
        if name in self._pixels or dtype == tf.uint8:
            return rng.integers(0, 256, shape)
        if dtype == tf.bool or (dtype.is_integer and "mask" in name.lower()):
            return rng.integers(0, 2, shape)
        if dtype.is_integer:
            return rng.integers(0, guess.integer_limit, shape)
        # Drawn as float32, so that a float64 model gets exactly what the browser gets.
        return (rng.uniform(0.05, 0.95, shape) if guess.positive else rng.normal(size=shape)).astype(np.float32)
