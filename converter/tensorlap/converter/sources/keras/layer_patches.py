"""What is changed in a model's layers while it is traced, and put back afterwards."""

import functools
import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import keras
import tensorflow as tf

from tensorlap.converter.graph.formulas import product, reshaped, sizes
from tensorlap.converter.graph.nodes import Graph


@contextmanager
def _overridden(attribute: str, values: Sequence[tuple[Any, Any]]) -> Iterator[None]:
    """Sets an attribute of some layers for a time, behind the back of Keras's tracking."""
    before = [(layer, {key: value for key, value in vars(layer).items() if key == attribute}) for layer, _ in values]
    for layer, value in values:
        vars(layer)[attribute] = value
    try:
        yield
    finally:
        for layer, own in before:
            del vars(layer)[attribute]
            vars(layer).update(own)


def without_cudnn(layers: list[Any]) -> AbstractContextManager[None]:
    """With a GPU present, a recurrent layer would become one op that only CUDA has."""
    return _overridden("use_cudnn", [(layer, False) for layer in layers if hasattr(layer, "use_cudnn")])


def marked(layers: list[Any]) -> AbstractContextManager[None]:
    """TensorFlow's scopes add numbers to a layer's name, so that dense becomes dense_1. A mark of our own does not."""

    def scoped(number: int, call: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(call)
        def within_scope(*arguments: Any, **keywords: Any) -> Any:
            with tf.name_scope(f"layer.{number}."):
                return call(*arguments, **keywords)

        return within_scope

    return _overridden("call", [(layer, scoped(number, _call_of(layer))) for number, layer in enumerate(layers)])


def named_by_layer(graph: Graph, layers: list[Any]) -> Graph:
    def renamed(name: str) -> str:
        path = dict.fromkeys(layers[int(number)].name for number in re.findall(r"(?:^|/)layer\.(\d+)\.", name))
        return "/".join([*path, name.removesuffix("/ReadVariableOp").rpartition("/")[2]])

    repeats = Counter[str]()
    for node in graph.all_nodes():
        if node.inputs or node.array is not None:
            repeats[name := renamed(node.name)] += 1
            node.name = name if repeats[name] == 1 else f"{name}.{repeats[name]}"
        if "changed_by" in node.attrs:
            node.attrs["changed_by"] = renamed(node.attrs["changed_by"])
    return graph


def _call_of(layer: Any) -> Any:
    """TimeDistributed takes all its steps as one batch.

    Keras would copy the inner layer for each step, or with a free length take the batch size for the length.
    """
    if type(layer) is not keras.layers.TimeDistributed:
        return layer.call

    def as_one_batch(inputs: tf.Tensor, training: bool | None = None, mask: tf.Tensor | None = None) -> Any:
        leading = sizes(inputs)[:2]

        def merged(x: tf.Tensor) -> tf.Tensor:
            return reshaped(x, [product(leading), *sizes(x)[2:]])

        wanted = inspect.signature(layer.layer.call).parameters
        given = {"training": training} | ({} if mask is None else {"mask": merged(mask)})
        outputs = layer.layer.call(merged(inputs), **{key: value for key, value in given.items() if key in wanted})
        return reshaped(outputs, [*leading, *sizes(outputs)[1:]])

    return as_one_batch
