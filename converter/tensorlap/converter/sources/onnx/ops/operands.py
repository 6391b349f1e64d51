"""What the ops share: constant settings, vectors of sizes, types and layouts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, elements, known, rank, reshaped, sizes
from tensorlap.converter.graph.rewrite import Decline

Ops = dict[str, Callable[..., Any]]
# Makes a node that TensorFlow has no op for, from its op, its inputs, its type, and perhaps a `meaning` and attributes.
OwnNode = Callable[..., tf.Tensor]
Setting = Any  # an attribute in one opset and an input in another: Python numbers, a tensor, or None

TYPES = {
    getattr(onnx.TensorProto, name): tf.as_dtype({"FLOAT": "float32"}.get(name, name.lower()))
    for name in "FLOAT DOUBLE FLOAT16 BFLOAT16 BOOL STRING INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64".split()  # noqa: SIM905
}


def dtype_of(code: int) -> tf.DType:
    if code not in TYPES:
        names = {number: name.lower() for name, number in onnx.TensorProto.DataType.items()}
        raise Decline(f"a browser has no {names.get(code, 'such')} tensors")
    return TYPES[code]


def setting(given: Setting, what: str) -> Any:
    return known(given, what) if tf.is_tensor(given) else given


def number(given: Setting, what: str) -> Any:
    return np.ravel(setting(given, what)).item()


def axes_of(given: Setting, depth: int) -> list[int]:
    """Counted from the front."""
    return [range(depth)[axis] for axis in np.ravel(setting(given, "axes")).tolist()]


def scalar(x: tf.Tensor) -> tf.Tensor:
    return reshaped(x, []) if x.shape.rank != 0 else x


def is_constant(x: object) -> bool:
    return tf.is_tensor(x) and not tf.is_symbolic_tensor(x)


def made_by(x: tf.Tensor, op: str) -> bool:
    return bool(tf.is_symbolic_tensor(x) and x.op.type == op)


def from_sizes(values: Sequence[Size] | Size) -> tf.Tensor:
    """As ONNX's int64, in a form that `sizes_in` can take apart again."""
    if all(isinstance(each, int) for each in tf.nest.flatten(values)):
        with tf.init_scope():
            return tf.constant(values, tf.int64)
    if not isinstance(values, Sequence):
        return tf.cast(values, tf.int64)
    limits = tf.int32.min, tf.int32.max  # larger ones mean "to the end"
    return tf.cast(tf.stack([int(np.clip(x, *limits)) if isinstance(x, int) else x for x in values]), tf.int64)


def is_from_sizes(x: tf.Tensor) -> bool:
    if not made_by(x, "Cast") or (x.op.inputs[0].dtype, x.dtype) != (tf.int32, tf.int64):
        return False
    return bool(x.shape.rank == 0 or (x.shape.rank == 1 and made_by(x.op.inputs[0], "Pack")))


def sizes_in(given: Setting) -> list[Size]:
    """Each integer of a scalar or vector: a number where it is known."""
    if not tf.is_symbolic_tensor(given):
        return list(np.ravel(given).tolist())
    if not is_from_sizes(given):
        if not given.shape.is_fully_defined():
            raise Decline("the length of one of its lists of sizes is not fixed")
        return elements(given)
    narrow = given.op.inputs[0]
    parts = narrow.op.inputs if given.shape.rank else [narrow]
    return [int(tf.get_static_value(x)) if made_by(x, "Const") else x for x in parts]


def is_measured(size: Size) -> bool:
    """Whether it is a tensor's own size, and so never negative."""
    return made_by(size, "StridedSlice") and made_by(size.op.inputs[0], "Shape")


def gathered_texts(x: tf.Tensor, places: tf.Tensor, axis: int) -> tf.Tensor:
    """A browser can only slice and join those."""
    chosen, axis = np.array(known(places, "index")), range(rank(x))[axis]
    parts = [x[(slice(None),) * axis + (slice(at, at + 1 or None),)] for at in chosen.ravel().tolist()]
    return reshaped(tf.concat(parts, axis), [*sizes(x)[:axis], *chosen.shape, *sizes(x)[axis + 1 :]])


def moved(x: tf.Tensor, source: int, target: int) -> tf.Tensor:
    order = list(range(rank(x)))
    order.insert(range(len(order))[target], order.pop(source))
    return x if order == sorted(order) else tf.transpose(x, order)


def on_last_axis(x: tf.Tensor, axis: int, operation: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """With axis 1 that is channels last. `sink_transposes` then removes the transposes between such ops."""
    return moved(operation(moved(x, axis, -1)), -1, axis)


def along_axis(vector: tf.Tensor, axis: int, depth: int) -> tf.Tensor:
    """Ready to broadcast against a tensor of that rank."""
    return tf.reshape(vector, [-1, *[1] * (depth - 1 - range(depth)[axis])])


def plus(x: tf.Tensor, *terms: tf.Tensor | None) -> tf.Tensor:
    for term in terms:
        x = x if term is None else x + term
    return x
