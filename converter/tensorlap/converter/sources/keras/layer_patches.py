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

from tensorlap.converter.graph.assignments import CHANGED_BY, with_assigned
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


def with_calls(calls: Sequence[tuple[Any, Callable[..., Any]]]) -> AbstractContextManager[None]:
    """Each layer does something else in place of its own work."""
    return _overridden("call", calls)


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
    for node in with_assigned(graph).all_nodes():
        if node.inputs or node.array is not None:
            repeats[name := renamed(node.name)] += 1
            node.name = name if repeats[name] == 1 else f"{name}.{repeats[name]}"
        if CHANGED_BY in node.attrs:
            node.attrs[CHANGED_BY] = renamed(node.attrs[CHANGED_BY])
    return graph


def _call_of(layer: Any) -> Any:
    patch = {keras.layers.TimeDistributed: _steps_as_one_batch, keras.layers.CenterCrop: _crop_at_any_size}
    return patch[type(layer)](layer) if type(layer) in patch else layer.call


def _crop_at_any_size(layer: Any) -> Any:
    """Keras enlarges an image that is smaller than the crop, but leaves that step out when it traces free sizes."""
    own_call, is_channels_last = layer.call, layer.data_format == "channels_last"

    @functools.wraps(own_call)
    def crop(x: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(x, tf.Tensor) or None not in (x.shape[-3:-1] if is_channels_last else x.shape[-2:]):
            return own_call(x, *arguments, **keywords)
        x = x if is_channels_last else keras.ops.moveaxis(x, -3, -1)
        (height, width), wanted = sizes(x)[-3:-1], (layer.height, layer.width)
        is_small = tf.cast(tf.minimum(height - layer.height, width - layer.width) < 0, tf.int32)
        # Of a small image, the largest part that has the crop's proportions.
        parts = tf.minimum(height, width * wanted[0] // wanted[1]), tf.minimum(width, height * wanted[1] // wanted[0])
        rows, columns = (
            size + is_small * (tf.maximum(part, 1) - size) for size, part in zip(wanted, parts, strict=True)
        )
        leading = [0] * (x.shape.rank - 3)
        starts = [*leading, (height - rows) // 2, (width - columns) // 2, 0]
        part = tf.slice(tf.cast(x, layer.compute_dtype), starts, [*(-1 for _ in leading), rows, columns, -1])
        y = tf.ensure_shape(tf.cast(tf.image.resize(part, wanted), part.dtype), [*x.shape[:-3], *wanted, x.shape[-1]])
        return y if is_channels_last else keras.ops.moveaxis(y, -1, -3)

    return crop


def _steps_as_one_batch(layer: Any) -> Any:
    """Keras would copy TimeDistributed's layer for each step, or take the batch size for a free length."""

    def as_one_batch(inputs: tf.Tensor, training: bool | None = None, mask: tf.Tensor | None = None) -> Any:
        leading = sizes(inputs)[:2]

        def merged(x: tf.Tensor) -> tf.Tensor:
            return reshaped(x, [product(leading), *sizes(x)[2:]])

        wanted = inspect.signature(layer.layer.call).parameters
        given = {"training": training} | ({} if mask is None else {"mask": merged(mask)})
        outputs = layer.layer.call(merged(inputs), **{key: value for key, value in given.items() if key in wanted})
        return reshaped(outputs, [*leading, *sizes(outputs)[1:]])

    return as_one_batch
