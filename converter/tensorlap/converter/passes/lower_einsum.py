"""Einsum(a, b) → one matrix product between transposes and reshapes. WASM has no Einsum kernel.

Each label is batch (in a, b and the result), contracted (in a and b alone) or free (in one operand and the result):

    a → [batch, free in a, contracted]
    b → [batch, contracted, free in b]
    a @ b → [batch…, free in a…, free in b…] → the result's order

A label found nowhere else is summed first.
"""

import functools
import operator
import string
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph import Node, Value
from tensorlap.converter.pattern import Match, Op
from tensorlap.converter.reader import emit
from tensorlap.converter.rewrite import Decline, rewrite


@rewrite(Op("Einsum", ...))
def lower_einsum(found: Match) -> Value:
    operands, result = _labels(found.node)
    _check_sizes(found.node, operands)

    def formula(*tensors: tf.Tensor) -> tf.Tensor:
        if len(tensors) == 1:
            return _transposed(*_summed(tensors[0], operands[0], keep=result), result)
        a, left = _summed(tensors[0], operands[0], keep=result + operands[1])
        b, right = _summed(tensors[1], operands[1], keep=result + operands[0])
        return _transposed(*_product(a, left, b, right, result), result)

    return emit(found.node.name, formula, *found.node.inputs)


def _labels(node: Node) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with `...` spelled out."""
    equation = node.attrs["equation"]
    terms, result = equation.split("->")
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    operands, widest = [], 0
    for term, value in zip(terms.split(","), node.inputs, strict=True):
        if value.type.shape is None:
            raise Decline("an operand's rank is unknown")
        hidden = len(value.type.shape) - len(term.replace("...", ""))
        widest = max(widest, hidden)
        operands.append(term.replace("...", spare[:hidden][::-1]))
    result = result.replace("...", spare[:widest][::-1])
    if any(len(set(labels)) < len(labels) for labels in [*operands, result]):
        raise Decline("it takes a diagonal")
    return operands, result


def _check_sizes(node: Node, operands: list[str]) -> None:
    sizes: dict[str, int | None] = {}
    for labels, value in zip(operands, node.inputs, strict=True):
        for label, size in zip(labels, value.type.shape or (), strict=True):
            other = sizes.setdefault(label, size)
            if label not in node.attrs["equation"] and other != size and 1 in (other, size):
                raise Decline("it broadcasts one operand against the other")


def _summed(x: tf.Tensor, labels: str, keep: str) -> tuple[tf.Tensor, str]:
    axes = [axis for axis, label in enumerate(labels) if label not in keep]
    return tf.reduce_sum(x, axes) if axes else x, "".join(label for label in labels if label in keep)


def _product(a: tf.Tensor, left: str, b: tf.Tensor, right: str, result: str) -> tuple[tf.Tensor, str]:
    batch = "".join(label for label in left if label in right and label in result)
    contracted = "".join(label for label in left if label not in result)
    rows = "".join(label for label in left if label not in right)
    columns = "".join(label for label in right if label not in left)
    sizes: dict[str, Any] = {}
    for x, labels in ((a, left), (b, right)):
        for axis, label in enumerate(labels):
            if not isinstance(sizes.get(label), int):
                sizes[label] = tf.shape(x)[axis] if x.shape[axis] is None else x.shape[axis]

    def matrices(x: tf.Tensor, labels: str, *groups: str) -> tf.Tensor:
        groups = (batch, *groups) if batch else groups
        merged = [functools.reduce(operator.mul, (sizes[label] for label in group), 1) for group in groups]
        return _reshaped(_transposed(x, labels, "".join(groups)), merged)

    product = tf.matmul(matrices(a, left, rows, contracted), matrices(b, right, contracted, columns))
    order = batch + rows + columns
    return _reshaped(product, [sizes[label] for label in order]), order


def _transposed(x: tf.Tensor, labels: str, order: str) -> tf.Tensor:
    return x if labels == order else tf.transpose(x, [labels.index(label) for label in order])


def _reshaped(x: tf.Tensor, sizes: Sequence[Any]) -> tf.Tensor:
    """A single free size is left to Reshape, which spares the browser the arithmetic."""
    if sum(not isinstance(size, int) for size in sizes) == 1:
        sizes = [size if isinstance(size, int) else -1 for size in sizes]
    return tf.reshape(x, sizes or tf.constant([], tf.int32))
