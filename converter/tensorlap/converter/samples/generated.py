"""Seeded inputs that a model accepts."""

import re
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array, Feed, check_sample_size
from tensorlap.converter.graph.nodes import BATCH_AXES, Graph
from tensorlap.converter.pictures.lifelike import lifelike_picture
from tensorlap.converter.samples.input_ranges import id_limits, pixel_inputs, switches, vocabularies

LARGEST_EXACT = {tf.bfloat16: 2**8, tf.float16: 2**11, tf.float32: 2**24, tf.float64: 2**24}
PIXEL_MEAN, PIXEL_SPREAD = 115, 58  # of photos
LEAST_PICTURE_SIDE = 24
# By their names: the lengths of padded sequences, and a few positive numbers that steer a model.
LENGTHS, SETTINGS = re.compile(r"(?i)(.*_)?(lengths?|lens)"), re.compile(r"(?i)scale|threshold|speed|temperature")
MOST_SETTINGS = 4
UNKNOWN_SHARE = 0.25
WORDS = np.array([word.encode() for word in ("lorem", "ipsum", "dolor", "sit", "amet", "café", "7")], object)


@dataclass(frozen=True)
class Guess:
    """A choice for all that a model's signature leaves open."""

    free_size: int = 64
    batch: int = 1
    integer_limit: int = 10
    positive: bool = False
    ascending: bool = False  # as segment ids must be
    lifelike: bool = False  # pictures, and not noise, for an input of their shape


class Sampler:
    def __init__(self, graph: Graph) -> None:
        self._types = {name: value.type for name, value in graph.inputs.items()}
        self._batch_axes = {name: value.node.attrs.get(BATCH_AXES) or [0] for name, value in graph.inputs.items()}
        self._id_limits = id_limits(graph)
        self._vocabularies = vocabularies(graph)
        self._pixels, self._switches = pixel_inputs(graph), switches(graph)

    def feed(self, guess: Guess, seed: int) -> Feed:
        rng = np.random.default_rng(seed)
        return {
            name: np.asarray(self._values(name, shape, guess, rng, seed), self._types[name].dtype.as_numpy_dtype)
            for name, shape in self.shapes(guess).items()
        }

    def shapes(self, guess: Guess) -> dict[str, tuple[int, ...]]:
        # A lone vector is a signal, not a batch.
        is_signal = [tensor_type.rank for tensor_type in self._types.values()] == [1]
        return {
            name: tuple(
                (guess.free_size if is_signal or axis not in self._batch_axes[name] else guess.batch)
                if size is None
                else size
                for axis, size in enumerate(tensor_type.shape or ())
            )
            for name, tensor_type in self._types.items()
        }

    def _values(self, name: str, shape: tuple[int, ...], guess: Guess, rng: np.random.Generator, seed: int) -> Array:
        check_sample_size(name, shape)
        dtype = self._types[name].dtype
        if dtype == tf.string or name in self._vocabularies:
            unknown = rng.choice(WORDS, shape) if dtype == tf.string else rng.integers(0, guess.integer_limit, shape)
            is_unknown = rng.random(shape) < (UNKNOWN_SHARE if guess.integer_limit > 2 else 0)
            return np.where(is_unknown, unknown, rng.choice(self._vocabularies.get(name, WORDS), shape))
        if guess.ascending and dtype.is_integer and shape:
            return np.sort(rng.integers(0, min(self._id_limits.get(name, guess.integer_limit), 2**16), shape))
        if "attention_mask" in name.lower() and len(shape) == 2:  # ones over the text, and zeros over its padding
            return np.arange(shape[1]) < rng.integers((shape[1] + 1) // 2, shape[1] + 1, (shape[0], 1))
        if name in self._switches and seed % 2 == 0:  # so that both branches are checked
            return np.full(shape, self._switches[name])
        if dtype.is_integer and LENGTHS.fullmatch(name) and len(shape) == 1 and (steps := self._steps(guess)):
            return rng.integers((steps + 1) // 2, steps + 1, shape)
        if dtype.is_floating and "boxes" in name.lower() and shape[-1:] == (4,):
            corners = rng.uniform(0, 0.6, (*shape[:-1], 2))
            return np.concatenate([corners, corners + rng.uniform(0.1, 0.4, corners.shape)], -1).astype(np.float32)
        if dtype.is_floating and SETTINGS.search(name) and np.prod(shape) <= MOST_SETTINGS:
            return np.asarray(rng.uniform(0.3, 0.9, shape), np.float32)
        if name in self._id_limits:
            # Ids may arrive as floats, which hold whole numbers only up to their precision.
            exact = LARGEST_EXACT.get(dtype, 2)
            return rng.integers(0, min(self._id_limits[name], dtype.max + 1 if dtype.is_integer else exact), shape)
        is_pixels = name in self._pixels or dtype == tf.uint8
        if guess.lifelike and (is_pixels or dtype.is_floating) and (pixels := _pictures(shape, rng)) is not None:
            scaled = (pixels + 1) / 256 if guess.positive else (pixels - PIXEL_MEAN) / PIXEL_SPREAD
            return pixels if is_pixels else scaled.astype(np.float32)
        if is_pixels:
            return rng.integers(0, 256, shape)
        if dtype == tf.bool or (dtype.is_integer and "mask" in name.lower()):
            return rng.integers(0, 2, shape)
        if dtype.is_integer:
            return rng.integers(int(guess.positive), min(guess.integer_limit, dtype.max + 1), shape)
        # Drawn as float32, so that a float64 model gets exactly what the browser gets.
        return np.asarray(rng.uniform(0.05, 0.95, shape) if guess.positive else rng.normal(size=shape), np.float32)

    def _steps(self, guess: Guess) -> int | None:
        """The length of the shortest input that has one."""
        return min((shape[1] for shape in self.shapes(guess).values() if shape[1:]), default=None)


def _pictures(shape: tuple[int, ...], rng: np.random.Generator) -> Array | None:
    """Pixels from 0 to 255, if that is the shape of a batch of pictures."""
    axis = next((axis for axis in (3, 1) if len(shape) == 4 and shape[axis] in (1, 3)), None)
    if axis is None:
        return None
    height, width = shape[1:3] if axis == 3 else shape[2:]
    if min(height, width) < LEAST_PICTURE_SIDE:
        return None
    pictures = [lifelike_picture((width, height), int(seed)) for seed in rng.integers(2**31, size=shape[0])]
    return np.moveaxis(np.array(pictures, np.float32)[..., : shape[axis]], 3, axis)
