"""The inputs of layers: what they are like on the samples, and what rounding them does."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.graph.execution import run_graph, run_op
from tensorlap.converter.graph.nodes import Graph, Node
from tensorlap.converter.quantise.matrices import PANEL, IntegerKind, IntegerMatrix, padded
from tensorlap.converter.quantise.weights import CONVOLUTIONS, Weight
from tensorlap.converter.sources.model import MODEL_REFUSALS

LARGEST_CODE, LEAST_RANGE = 127, 1e-30  # as in the runtime's kernels
KEPT_ROWS, JUDGED_ROWS = 4096, 256
LEAST_SIDE = 16
SHORTER_BLOCKS = (128, 64)  # each costs a little more time, and four bytes for each column


def rounded(x: tf.Tensor, matrix: IntegerMatrix) -> tf.Tensor:
    """Along its last axis, as the layers of that matrix round it. web/runtime/plan/encoded.ts says how."""
    if matrix.factors is None:
        return _in_blocks(x, matrix.kind, matrix.block)
    return _in_blocks(x * matrix.factors, matrix.kind, matrix.block) / matrix.factors


def may_round(shape: tuple[int, ...]) -> bool:
    """A layer with few channels or columns would spend more on rounding than it saves."""
    return min(shape[1:]) >= LEAST_SIDE


def _in_blocks(x: tf.Tensor, kind: IntegerKind, block: int) -> tf.Tensor:
    *rows, channels = x.shape
    wide = tf.pad(x, [*([0, 0] for _ in rows), [0, padded(channels, block) - channels]])
    blocks = tf.reshape(wide, [-1, block])
    offset = tf.reduce_min(blocks, -1, keepdims=True) if kind == "int8" else 0.0
    extent = tf.maximum(tf.reduce_max(tf.abs(blocks - offset), -1, keepdims=True), LEAST_RANGE)
    values = tf.round((blocks - offset) * (LARGEST_CODE / extent)) * (extent / LARGEST_CODE) + offset
    return tf.reshape(values, wide.shape)[..., :channels]


@contextmanager
def through(changes: Mapping[Node, Callable[[tf.Tensor], tf.Tensor]]) -> Iterator[None]:
    """While it is open, each of these layers takes what its function makes of its input."""

    def changed(layer: Node, x: tf.Tensor, weights: tf.Tensor) -> list[tf.Tensor]:
        return run_op(layer, changes[layer](x), weights)

    for layer in changes:
        layer.meaning = partial(changed, layer)
    try:
        yield
    finally:
        for layer in changes:
            layer.meaning = None


class SampledRows:
    """Some of the rows that a weight has met. A language model's would take twice its own memory as float32."""

    def __init__(self, weight: Weight, most_at_once: int) -> None:
        self._room = np.empty((2 * KEPT_ROWS + most_at_once, *weight.shape[:2]), tf.bfloat16.as_numpy_dtype)
        self._count = 0

    def add(self, rows: Array) -> None:
        self._room[self._count : self._count + len(rows)] = rows
        self._count += len(rows)
        if self._count > 2 * KEPT_ROWS:  # a loop meets its weights again and again
            self._count //= 2
            self._room[: self._count] = self._room[: 2 * self._count : 2]

    @property
    def is_usable(self) -> bool:
        return self._count > 0 and bool(np.isfinite(self.floats()).all())

    def floats(self) -> Array:
        """As [rows, taps, channels]."""
        return self._room[: self._count].astype(np.float32)


def sampled_rows(
    graph: Graph, weights: Sequence[Weight], feeds: Sequence[Feed], advance: Callable[[int], None]
) -> dict[Weight, SampledRows]:
    """For each weight that some layer multiplied."""
    rng, each_time = np.random.default_rng(0), -(-KEPT_ROWS // max(len(feeds), 1))
    found = {weight: SampledRows(weight, each_time) for weight in weights if weight.layers}

    def keep(weight: Weight, layer: Node, x: tf.Tensor) -> tf.Tensor:
        if x.shape.num_elements():
            found[weight].add(_some_rows(np.asarray(x), weight, layer, each_time, rng))
        return x

    with through({layer: partial(keep, weight, layer) for weight in weights for layer in weight.layers}):
        for done, feed in enumerate(feeds, 1):
            with suppress(*MODEL_REFUSALS):  # a generated input need not suit it
                run_graph(graph, feed)
            advance(done)
    return {weight: rows for weight, rows in found.items() if rows.is_usable}


def _some_rows(x: Array, weight: Weight, layer: Node, most: int, rng: np.random.Generator) -> Array:
    if layer.op not in CONVOLUTIONS:
        rows = x.reshape(-1, 1, x.shape[-1])
        return rows[rng.permutation(len(rows))[:most]]
    # Windows anywhere in the image will do, whatever the stride.
    sizes, dilations = weight.array.shape[:-2], layer.attrs["dilations"][1:-1]
    taps = np.array(list(itertools.product(*map(range, sizes)))) * dilations
    reach = taps[-1] + 1
    margins = reach // 2 if layer.attrs["padding"] != "VALID" else np.maximum(reach - x.shape[1:-1], 0)
    image = np.pad(x, [(0, 0), *((margin, margin) for margin in margins), (0, 0)])
    corners = (len(image), *(image.shape[1:-1] - reach + 1))
    items, *starts = np.unravel_index(rng.permutation(np.prod(corners))[:most], corners)
    places = [start[:, None] + taps[:, axis] for axis, start in enumerate(starts)]
    return np.asarray(image[(items[:, None], *places)])


def roundings_of(matrix: IntegerMatrix, rows: Array) -> dict[IntegerMatrix, float]:
    """From the longest block to the shortest, each with how much it changes the layer's output, as a share of that.

    An outlier stretches its block's range, and so coarsens the other values in it.
    """
    taps, channels, columns = matrix.codes.shape
    blocks = [matrix.block]
    if matrix.kind == "int8":
        # Of equal length, so that the last needs little filling up.
        blocks += [padded(-(-channels // round(channels / most)), PANEL) for most in SHORTER_BLOCKS if channels > most]
    x = rows[:: max(len(rows) // JUDGED_ROWS, 1)]
    weights = matrix.values.reshape(taps * channels, columns)
    lengths = np.linalg.norm(x.reshape(len(x), -1) @ weights, axis=1)

    def change(offer: IntegerMatrix) -> float:
        errors = (np.asarray(rounded(tf.constant(x), offer)) - x).reshape(len(x), -1) @ weights
        # Row by row, or one row with huge values would hide what becomes of the others.
        return float(np.sqrt(np.mean(np.square(np.linalg.norm(errors, axis=1) / (lengths + LEAST_RANGE)))))

    offers = [replace(matrix, block=block, rounds=True) for block in dict.fromkeys(blocks)]
    return {offer: change(offer) for offer in offers}
