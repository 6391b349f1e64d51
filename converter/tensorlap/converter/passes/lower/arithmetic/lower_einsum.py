"""Einsum(a, b) → one matrix product between transposes and reshapes. WASM has no Einsum kernel.

Each label is batch (in a, b and the result), contracted (in a and b alone) or free (in one operand and the result):

    a → [batch, free in a, contracted]
    b → [batch, contracted, free in b]
    a @ b → [batch…, free in a…, free in b…] → the result's order

A label found nowhere else is summed first.
A plain product over several batch axes, as in attention, is left to the targets.
"""

import string

import tensorflow as tf

from tensorlap.converter.graph.formulas import Size, broadcast_sizes, emit_for, product, reshaped, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite


def is_batched_product(node: Node) -> bool:
    """Whether each operand has the same batch labels, at least two, and besides them one of its own and one to sum."""
    terms, result = node.attrs["equation"].split("->")
    if terms.count(",") != 1 or "." in terms or any(x.is_constant for x in node.inputs):
        return False
    left, right = terms.split(",")
    a, b, out = set(left), set(right), set(result)
    has_no_repeats = len(a) == len(b) == len(out) == len(left) == len(right) == len(result)
    return has_no_repeats and len(a) >= 4 and len(a - b) == 1 and a ^ b <= out <= a | b


@rewrite(Op("Einsum", ..., where=lambda node: not is_batched_product(node)))
def lower_einsum(found: Match) -> list[Value]:
    return as_product(found.node)


def as_product(node: Node) -> list[Value]:
    operands, result, ellipsis = _labels(node)

    def formula(*tensors: tf.Tensor) -> tf.Tensor:
        if len(tensors) == 1:
            return arranged(*_summed(*_diagonals(tensors[0], operands[0]), keep=result), result)
        (a, left), (b, right) = _broadcast(list(map(_diagonals, tensors, operands)), ellipsis)
        a, left = _summed(a, left, keep=result + right)
        b, right = _summed(b, right, keep=result + left)
        return arranged(*_product(a, left, b, right, result), result)

    return emit_for(node, formula)


def _labels(node: Node) -> tuple[list[str], str, str]:
    """The labels of each operand and of the result, with `...` spelled out, and those that it stands for."""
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
    return operands, result.replace("...", spare[:widest][::-1]), spare[:widest]


def _diagonals(x: tf.Tensor, labels: str) -> tuple[tf.Tensor, str]:
    """A label that an operand has twice takes its diagonal."""
    while repeated := next((label for label in labels if labels.count(label) > 1), None):
        pair = [labels.index(repeated), labels.rindex(repeated)]
        others = [axis for axis in range(len(labels)) if axis not in pair]
        x = tf.linalg.diag_part(tf.transpose(x, [*others, *pair]))
        labels = "".join(labels[axis] for axis in others) + repeated
    return x, labels


def _broadcast(operands: list[tuple[tf.Tensor, str]], ellipsis: str) -> list[tuple[tf.Tensor, str]]:
    """The axes behind `...` may have size 1 in one operand."""
    shared = [label for label in ellipsis if all(label in labels for _, labels in operands)]
    shapes = [dict(zip(labels, sizes(x), strict=True)) for x, labels in operands]
    common, own = broadcast_sizes([[shape[label] for label in shared] for shape in shapes])
    results = []
    for (x, labels), shape, mine in zip(operands, shapes, own, strict=True):
        if any(size is not wanted for size, wanted in zip(mine, common, strict=True)):
            x = tf.broadcast_to(x, list((shape | dict(zip(shared, common, strict=True))).values()))
        results.append((x, labels))
    return results


def _summed(x: tf.Tensor, labels: str, keep: str) -> tuple[tf.Tensor, str]:
    axes = [axis for axis, label in enumerate(labels) if label not in keep]
    return tf.reduce_sum(x, axes) if axes else x, "".join(label for label in labels if label in keep)


def _product(a: tf.Tensor, left: str, b: tf.Tensor, right: str, result: str) -> tuple[tf.Tensor, str]:
    batch = "".join(label for label in left if label in right and label in result)
    contracted = "".join(label for label in left if label not in result)
    rows = "".join(label for label in left if label not in right)
    columns = "".join(label for label in right if label not in left)
    lengths: dict[str, Size] = {}
    for x, labels in ((a, left), (b, right)):
        for label, size in zip(labels, sizes(x), strict=True):
            if not isinstance(lengths.get(label), int):
                lengths[label] = size

    def matrices(x: tf.Tensor, labels: str, *groups: str) -> tf.Tensor:
        groups = (batch, *groups) if batch else groups
        merged = [product([lengths[label] for label in group]) for group in groups]
        return reshaped(arranged(x, labels, "".join(groups)), merged)

    result_matrices = tf.matmul(matrices(a, left, rows, contracted), matrices(b, right, contracted, columns))
    order = batch + rows + columns
    return reshaped(result_matrices, [lengths[label] for label in order]), order


def arranged(x: tf.Tensor, labels: str, order: str) -> tf.Tensor:
    if len(set(order)) < len(order):
        raise Decline("its result repeats a label")
    return x if labels == order else tf.transpose(x, [labels.index(label) for label in order])
