"""Write a replacement as ordinary TensorFlow code, in which a size is a number if known and a tensor if free."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.attributes import to_proto
from tensorlap.converter.graph.nodes import Node, TensorType, Value, placeholder
from tensorlap.converter.graph.reader import read_graph
from tensorlap.converter.graph.rewrite import Decline
from tensorlap.converter.graph.tf_private import add_op, op_definition

Size = Any  # an int, or an int32 scalar tensor

# TensorFlow infers shapes from the values of small constants, such as a Reshape's target.
LARGEST_INLINE_CONSTANT = 64
FIX_SIZES = "a size is free, which --shape can fix"


def emit(name: str, formula: Callable[..., Any], *arguments: Value) -> list[Value]:
    """Nodes that compute `formula(*arguments)`, which returns one tensor or several."""
    with tf.Graph().as_default() as body:
        parameters = [
            tf.constant(value.array, value.type.dtype)
            if is_inline(value)
            else tf.compat.v1.placeholder(value.type.dtype, value.type.shape)
            for value in arguments
        ]
        results = [tf.convert_to_tensor(result) for result in tf.nest.flatten(formula(*parameters))]
    given = {parameter.op.name: value for parameter, value in zip(parameters, arguments, strict=True)}
    return read_graph(body, given, results, f"{name}/")


def emit_for(node: Node, formula: Callable[..., Any]) -> list[Value]:
    """`emit`, on a node's own inputs and under its name."""
    return emit(node.name, formula, *node.inputs)


def is_inline(value: Value) -> bool:
    return value.is_constant and value.array.size <= LARGEST_INLINE_CONSTANT


def unread(tensor_type: TensorType) -> Value:
    """Stands in for an output that nothing reads."""
    return placeholder("unread", tensor_type)


def same_op(node: Node, *inputs: Any, **changes: Any) -> Any:
    """The node's op on other inputs, which may be of other types, and with some attributes changed."""
    tensors = [tf.convert_to_tensor(each) for each in inputs]
    attrs, position = {**node.attrs, **changes}, 0
    for argument in op_definition(node.op).input_arg:
        if argument.type_attr:
            attrs[argument.type_attr] = tensors[position].dtype
        position += attrs[argument.number_attr] if argument.number_attr else 1
    outputs = add_op(node.op, tensors, {key: to_proto(value) for key, value in attrs.items()})
    return outputs[0] if len(outputs) == 1 else outputs


def known(tensor: tf.Tensor, what: str) -> Any:
    """A tensor's value as Python numbers."""
    if (value := tf.get_static_value(tensor)) is None:
        raise Decline(f"its {what} is not constant")
    return value.tolist()


def rank(x: tf.Tensor) -> int:
    if x.shape.rank is None:
        raise Decline("a tensor's rank is unknown")
    return int(x.shape.rank)


def known_axes(x: tf.Tensor, given: tf.Tensor) -> list[int]:
    """Counted from the front, in order, and each once."""
    return sorted({axis % rank(x) for axis in tf.nest.flatten(known(given, "axis"))})


def sizes(x: tf.Tensor) -> list[Size]:
    return [tf.shape(x)[axis] if x.shape[axis] is None else x.shape[axis] for axis in range(rank(x))]


def fixed(size: Size) -> int:
    if not isinstance(size, int):
        raise Decline(FIX_SIZES)
    return size


def elements(vector: tf.Tensor) -> list[Size]:
    """The integers in a tensor of fixed size, flattened."""
    if (count := vector.shape.num_elements()) is None:
        raise Decline("a tensor's rank is unknown")
    values = tf.get_static_value(vector, partial=True)
    flat = tf.cast(vector if vector.shape.rank == 1 else tf.reshape(vector, [-1]), tf.int32)
    return [
        flat[index] if values is None or values.flat[index] is None else int(values.flat[index])
        for index in range(count)
    ]


def product(factors: Sequence[Size]) -> Size:
    result: Size = math.prod(size for size in factors if isinstance(size, int))
    for size in factors:
        if not isinstance(size, int):
            result = size if isinstance(result, int) and result == 1 else result * size
    return result


def larger(a: Size, b: Size) -> Size:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else tf.maximum(a, b)


def reshaped(x: tf.Tensor, target: Sequence[Size]) -> tf.Tensor:
    """A single free size is left to Reshape, which spares the browser the arithmetic."""
    numbers = [size for size in target if isinstance(size, int)]
    if len(target) - len(numbers) == 1 and 0 not in numbers and -1 not in numbers:
        target = [size if isinstance(size, int) else -1 for size in target]
    return tf.reshape(x, list(target) or tf.constant([], tf.int32))


def along(x: tf.Tensor, axis: int, operation: Callable[[tf.Tensor], tf.Tensor], span: int = 1) -> tf.Tensor:
    """Apply to `span` axes from `axis` an operation on the middle of [before, those axes, after]."""
    shape = sizes(x)
    axis %= len(shape)
    before, after = shape[:axis], shape[axis + span :]
    result = operation(reshaped(x, [product(before), product(shape[axis : axis + span]), product(after)]))
    return reshaped(result, [*before, *sizes(result)[1:-1], *after])


def same_padding(size: Size, window: int, stride: int) -> list[Size]:
    """What padding="SAME" adds before and after."""
    total = window - 1 if is_one(stride) or is_one(window) else larger((size - 1) // stride * stride + window - size, 0)
    return [total // 2, total - total // 2]


def is_one(size: Size) -> bool:
    return isinstance(size, int) and size == 1


def broadcast_sizes(shapes: Sequence[Sequence[Size]]) -> tuple[list[Size], list[list[Size]]]:
    """The shape that tensors broadcast to, and their own with ones in front.

    A size of their own that is sure to be the result's is the same object.
    """
    depth = max(map(len, shapes))
    padded = [[1] * (depth - len(shape)) + list(shape) for shape in shapes]
    result = []
    for axis, column in enumerate(zip(*padded, strict=True)):
        wide = [size for size in column if not is_one(size)] or [1]
        number = next((size for size in wide if isinstance(size, int)), None)
        result.append(functools.reduce(larger, wide) if number is None else number)
        for shape in padded:
            if isinstance(shape[axis], int) and shape[axis] == number:
                shape[axis] = number
    return result, padded
