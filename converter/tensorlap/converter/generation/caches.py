"""Join a step's open caches to the rows that it makes for them.

    Attention(q, keys, values, …), with the outputs k and v
        → Attention(q, CacheWrite(keys, k, rows), CacheWrite(values, v, rows), …, how many rows are written)

An entry that keeps nothing starts from caches with room for just its own tokens, and writing to those costs nothing.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

import tensorflow as tf

from tensorlap.converter.generation.defaults import give_default
from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Graph, Node, Value
from tensorlap.converter.quantise.matrices import padded
from tensorlap.converter.sources.writing import NEW, Side
from tensorlap.converter.targets.tensorlap.entries import Cache
from tensorlap.converter.targets.tensorlap.whole.attention import cached_attention
from tensorlap.converter.targets.tensorlap.whole.layer import layer

ROWS = 2  # the axis
PANEL = 8  # a backend may keep so many keys, or columns of the values, together
ROLES = {"keys": 1, "values": 2}  # with their places among attention's inputs

Readers = Mapping[Value, Sequence[Node]]


def cache_write(cache: tf.Tensor, new: tf.Tensor, rows: tf.Tensor, *, role: str) -> tf.Tensor:
    return tf.concat([cache[:, :, : rows[0]], new, cache[:, :, rows[-1] + 1 :]], ROWS)


def join_caches(step: Graph, side: Side, most_rows: int) -> list[Cache]:
    opened = {name: x for name, x in step.inputs.items() if NEW + name in step.outputs and name.startswith(side)}
    readers = _readers_of(step)
    is_direct = all(_only_attention_reads(x, _role(name), opened, readers) for name, x in opened.items())
    [first, *_] = opened
    count = _size(step.inputs["tokens"], 1) if side == "own" else _size(step.outputs[NEW + first], ROWS)
    start = step.inputs["position"] if side == "own" else None
    [rows] = emit(f"{side}_rows", _rows, opened[first], count, *([start] if start else []))

    shapes = {name: tuple(size or 0 for size in x.type.shape or ()) for name, x in opened.items()}
    written = {
        name: layer(
            "CacheWrite",
            x.node,
            [x, step.outputs[NEW + name], rows],
            cache_write,
            role=_role(name) if is_direct else "plain",
        )
        for name, x in opened.items()
    }
    if side == "own":
        [length] = emit("own_length", lambda rows: rows[-1] + 1, rows)
    else:
        told = step.inputs["source_length"]
        give_default(told, emit("source_length", partial(tf.cast, dtype=told.type.dtype), count)[0])
        [length] = emit("source_length", _within_cache, told, written[first])

    for name, x in opened.items():
        whole = written[name] if is_direct else emit(name, _without_stale_rows, written[name], length)[0]
        for reader in readers[x]:
            # The rows of the decoder's own cache may come from its size, by way of the mask.
            if reader.op != "Shape" or side == "source":
                reader.inputs = [whole if each == x else each for each in reader.inputs]
            if is_direct and reader.op == "Attention" and _role(name) == "keys":
                _attend_to_written(reader, length)
        give_default(x, emit(name, partial(_empty, shapes[name]), count)[0])
    capacity = padded(most_rows, PANEL) if is_direct else most_rows
    return [
        Cache(name, (*shapes[name][:ROWS], capacity, shapes[name][-1]), x, written[name]) for name, x in opened.items()
    ]


def _role(name: str) -> str:
    return name.split("_")[1]


def _readers_of(graph: Graph) -> Readers:
    readers = defaultdict(list)
    for node in graph.nodes():
        for value in dict.fromkeys(node.inputs):
            readers[value].append(node)
    return readers


def _only_attention_reads(cache: Value, role: str, opened: Mapping[str, Value], readers: Readers) -> bool:
    def is_attending(node: Node) -> bool:
        places = [place for place, value in enumerate(node.inputs) if value == cache]
        return node.op == "Attention" and places == [ROLES[role]] and set(node.inputs[1:3]) <= set(opened.values())

    width = (cache.type.shape or ())[-1] or 0
    return width % PANEL == 0 and all(node.op == "Shape" or is_attending(node) for node in readers[cache])


def _attend_to_written(attention: Node, length: Value) -> None:
    attention.meaning = partial(cached_attention, **attention.attrs)
    attention.inputs, attention.attrs = [*attention.inputs, length], attention.attrs | {"is_cached": True}


def _size(x: Value, axis: int) -> Value:
    return emit(x.node.name, lambda x: tf.shape(x)[axis], x)[0]


def _rows(cache: tf.Tensor, count: tf.Tensor, start: tf.Tensor | int = 0) -> tf.Tensor:
    """By a gather, which refuses a row that is outside the cache."""
    return tf.gather(tf.range(tf.shape(cache)[ROWS]), tf.range(count) + tf.cast(start, tf.int32))


def _within_cache(length: tf.Tensor, cache: tf.Tensor) -> tf.Tensor:
    return tf.minimum(tf.maximum(tf.cast(length, tf.int32), 1), tf.shape(cache)[ROWS])


def _without_stale_rows(cache: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """The mask hides them, unless an earlier call left NaN there."""
    return tf.where((tf.range(tf.shape(cache)[ROWS]) < length)[:, None], cache, 0.0)


def _empty(shape: Sequence[int], count: tf.Tensor) -> tf.Tensor:
    return tf.fill([*shape[:ROWS], count, shape[-1]], 0.0)
