"""While(i < a and j < b), where i and j count alike → While(i < min(a, b))

TensorFlow adds a counter of its own to every loop. TF.js runs the `and` on the GPU, and waits for it at every step.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import WHILE, Graph, Node, Value
from tensorlap.converter.graph.pattern import Const, Match, Op, match
from tensorlap.converter.graph.rewrite import rewrite

BOTH = Op("LogicalAnd", Op("Less", "i", "a"), Op("Less", "j", "b"))
COUNTS = Op("AddV2", "counter", Const("step"))


@rewrite(Op(WHILE, ...))
def merge_counters(found: Match) -> list[Value] | None:
    loop = found.node
    cond, body = loop.bodies["cond"], loop.bodies["body"]
    both = match(BOTH, cond.results[0].node, {})
    if both is None or not {both["i"], both["j"]} <= set(cond.parameters):
        return None
    first, second = (cond.parameters.index(both[name]) for name in "ij")
    if (course := _course(loop, body, first)) is None or course != _course(loop, body, second):
        return None
    [goes_on] = emit(loop.name, lambda i, a, b: i < tf.minimum(a, b), both["j"], both["a"], both["b"])
    loop.bodies["cond"] = Graph.body(cond.parameters, [goes_on])
    return loop.outputs


def _course(loop: Node, body: Graph, index: int) -> object:
    """Where a counter starts, and its step."""
    start, counts = loop.inputs[index], match(COUNTS, body.results[index].node, {})
    if counts is None or counts["counter"] != body.parameters[index] or not start.is_constant:
        return None
    return start.type, start.array.tolist(), counts["step"].array.tolist()
