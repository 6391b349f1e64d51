"""op(constants) → the constant that TensorFlow's own kernel computes."""

import tensorflow as tf

from tensorlap.converter.execution import run_node
from tensorlap.converter.graph import CONSTANT, Node, Value, constant
from tensorlap.converter.pattern import Match, Op
from tensorlap.converter.rewrite import Decline, rewrite
from tensorlap.converter.support import is_self_contained
from tensorlap.converter.tf_private import op_definition

# Twice, because a cast from half precision doubles a weight.
MAX_GROWTH, ALWAYS_SMALL_BYTES = 2, 65_536


def _is_foldable(node: Node) -> bool:
    return (
        bool(node.inputs)
        and all(value.node.op == CONSTANT for value in node.inputs)
        and is_self_contained(node)
        and (definition := op_definition(node.op)) is not None
        and not definition.is_stateful
        and all(output.dtype.is_numpy_compatible for output in node.types)
    )


@rewrite(Op(None, ..., where=_is_foldable))
def fold_constants(found: Match) -> list[Value]:
    node = found.node
    try:
        arrays = run_node(node)
    except tf.errors.OpError as error:
        raise Decline("TensorFlow cannot run it on the CPU") from error
    before = sum(value.array.nbytes for value in node.inputs)
    if sum(array.nbytes for array in arrays) > max(MAX_GROWTH * before, ALWAYS_SMALL_BYTES):
        raise Decline("the result would enlarge the download")
    return [constant(array, node.name, output.dtype) for array, output in zip(arrays, node.types, strict=True)]
