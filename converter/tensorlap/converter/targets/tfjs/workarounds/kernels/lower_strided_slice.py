"""x[a:b:step] of integers or booleans → Gather(x, the positions that the step picks)

WASM's kernel for steps other than 1 writes floats, whatever it is given.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit_for, product, reshaped, same_op, sizes
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def _needs_it(node: Node) -> bool:
    steps = node.inputs[3]
    return not node.types[0].dtype.is_floating and not (steps.is_constant and (steps.array == 1).all())


@rewrite(Op("StridedSlice", ..., where=_needs_it))
def lower_strided_slice(found: Match) -> list[Value]:
    def formula(x: tf.Tensor, *bounds: tf.Tensor) -> tf.Tensor:
        positions = reshaped(tf.range(product(sizes(x)), dtype=tf.float32), sizes(x))
        return tf.gather(tf.reshape(x, [-1]), tf.cast(same_op(found.node, positions, *bounds), tf.int32))

    return emit_for(found.node, formula)
