"""While(… Gather(xs, i) @ W + b …) → While(… Gather(ys, i) …), with ys = xs @ W + b worked out once, before the loop

A recurrent layer then does one large product for all its steps, and half as many in the loop.
"""

from collections import Counter
from dataclasses import replace

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit, reshaped, sizes
from tensorlap.converter.graph.nodes import WHILE, Graph, Node, TensorType, Value, placeholder
from tensorlap.converter.graph.pattern import Const, Match, Op, match
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import is_linear

STEP = Op("GatherV2", "sequence", "index", Const("axis"), name="item", sole=True)
PRODUCT = Op("MatMul", STEP, Const("weights"), sole=True, where=is_linear)
PROJECTIONS = (Op("BiasAdd", PRODUCT, Const("bias")), PRODUCT)


@rewrite(Op(WHILE, ...))
def hoist_projection(found: Match) -> list[Value] | None:
    loop = found.node
    cond, body = loop.bodies["cond"], loop.bodies["body"]
    readers = Counter([*body.results, *(value for node in body.nodes() for value in node.inputs)])
    for pattern, node in ((pattern, node) for pattern in PROJECTIONS for node in body.nodes()):
        step = match(pattern, node, readers)
        if step is None or step["sequence"] not in body.parameters or step["index"].type.rank != 0:
            continue
        position = body.parameters.index(step["sequence"])
        if body.results[position] != step["sequence"] or step["axis"].array != 0 or step["sequence"].type.rank != 3:
            continue
        constants = [step[name] for name in ("weights", "bias") if name in step.bindings]
        [projected] = emit(node.name, _projected, loop.inputs[position], *constants)
        kind = TensorType(tf.float32, projected.type.shape)
        inside, unused = placeholder(f"{node.name}/projected", kind), placeholder(f"{node.name}/projected", kind)
        gather = step["item"].node
        body.substitute(
            {Value(node): Value(replace(gather, inputs=[inside, *gather.inputs[1:]], types=list(node.types)))}
        )
        bodies = {
            "cond": Graph.body([*cond.parameters, unused], cond.results),
            "body": Graph.body([*body.parameters, inside], [*body.results, inside]),
        }
        return Node(WHILE, loop.name, [*loop.inputs, projected], [*loop.types, kind], bodies=bodies).outputs[:-1]
    return None


def _projected(sequence: tf.Tensor, weights: tf.Tensor, *bias: tf.Tensor) -> tf.Tensor:
    rows = tf.matmul(tf.reshape(sequence, [-1, weights.shape[0]]), weights)
    return reshaped(tf.nn.bias_add(rows, bias[0]) if bias else rows, [*sizes(sequence)[:2], weights.shape[1]])
