"""x · relu6(x + 3) / 6 → y · relu6(6 y + 3), with y = x / 6, where x is a convolution's result

The convolution takes in the first scale, and `fuse_scale` makes one kernel of the gate: two are left of four.
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import affine_behind, is_float, is_linear, is_scalar, step_of

GATE = Op("Relu6", Op("AddV2", "x", Const(where=lambda node: is_scalar(3, Value(node))), sole=True), sole=True)


@rewrite(Op("Mul", "x", Op({"Mul", "RealDiv"}, GATE, Const(), name="scaled", sole=True), where=is_float))
def shorten_hard_swish(found: Match) -> list[Value] | None:
    x, step = found["x"], step_of(found["scaled"])
    layer = affine_behind(x, found.readers, shared=True).source.node
    if step is None or step.scale.size > 1 or not np.isclose(step.scale[0], 1 / 6, rtol=1e-6):
        return None
    if x.type.rank != 4 or found.readers[x] > 2 or not is_linear(layer) or found.readers[layer.inputs[1]] > 1:
        return None

    def formula(x: tf.Tensor) -> tf.Tensor:
        y = x * (1 / 6)
        return y * tf.nn.relu6(y * 6 + 3)

    return emit(found.node.name, formula, x)
