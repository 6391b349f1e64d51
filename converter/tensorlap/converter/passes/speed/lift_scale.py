"""Move(Move(Linear(x)) @ k) · c → Move(Move(Linear(x) · c) @ k), for a number c

Attention scales its scores, which outnumber its queries. At the queries' projection the scale is folded away.
"""

from dataclasses import replace

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import affine_behind, is_linear, step_of

PASS_A_SCALE_ON = {"BatchMatMulV2", "Einsum", "Reshape", "Transpose"}


@rewrite(Op({"Mul", "RealDiv"}, ...))
def lift_scale(found: Match) -> Value | None:
    step = step_of(Value(found.node))
    if step is None or step.scale.size > 1:
        return None
    x, path = step.source, list[Node]()
    while x.node.op in PASS_A_SCALE_ON and found.readers[x] <= 1:
        path.append(x.node)
        x = x.node.inputs[0]
    if not path or found.readers[x] > 1 or not is_linear(affine_behind(x, found.readers).source.node):
        return None
    [x] = emit(found.node.name, lambda x: x * tf.constant(step.scale[0], tf.float32), x)
    for node in reversed(path):
        x = Value(replace(node, inputs=[x, *node.inputs[1:]]))
    return x
