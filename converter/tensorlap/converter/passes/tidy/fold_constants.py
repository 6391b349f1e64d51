"""op(constants) → the constant that TensorFlow's own kernel computes."""

import math

import tensorflow as tf

from tensorlap.converter.graph.execution import is_pure, run_node
from tensorlap.converter.graph.kernels import KERNELS
from tensorlap.converter.graph.nodes import Node, Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite

MAX_GROWTH, ALWAYS_SMALL_VALUES = 2, 16_384


def _is_foldable(node: Node) -> bool:
    return (
        bool(node.inputs)
        and all(value.is_constant for value in node.inputs)
        and is_pure(node)
        and all(output.dtype.is_numpy_compatible for output in node.types)
    )


@rewrite(Op(None, ..., where=_is_foldable))
def fold_constants(found: Match) -> list[Value]:
    node = found.node
    allowed = max(MAX_GROWTH * sum(value.array.size for value in node.inputs), ALWAYS_SMALL_VALUES)

    def refuse_growth(count: int) -> None:
        if count > allowed and node.op in KERNELS:
            raise Decline("the result would enlarge the download")

    refuse_growth(sum(math.prod(size or 0 for size in output.shape or ()) for output in node.types))
    try:
        arrays = run_node(node)
    except tf.errors.OpError as error:
        raise Decline("TensorFlow cannot run it on the CPU") from error
    refuse_growth(sum(array.size for array in arrays))
    return [constant(array, node.name, output.dtype) for array, output in zip(arrays, node.types, strict=True)]
