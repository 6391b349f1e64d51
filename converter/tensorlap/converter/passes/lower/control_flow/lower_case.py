"""Case(i, a, b, c) → If(i == 0, a, If(i == 1, b, c)). The last branch takes every other index, as in TensorFlow."""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import CASE, IF, Graph, Node, Value, placeholder
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op(CASE, ...))
def lower_case(found: Match) -> list[Value]:
    return _chain(found.node, found.node.inputs, 0)


def _chain(case: Node, inputs: list[Value], number: int) -> list[Value]:
    """`inputs` are the index, then the branches' arguments."""
    branch = case.bodies[str(number)]
    if number == len(case.bodies) - 1:
        branch.substitute(dict(zip(branch.parameters, inputs[1:], strict=True)))
        return branch.results
    parameters = [placeholder(case.name, value.type) for value in inputs]
    bodies = {
        "then_branch": Graph.body([placeholder(case.name, inputs[0].type), *branch.parameters], branch.results),
        "else_branch": Graph.body(parameters, _chain(case, parameters, number + 1)),
    }
    [is_this] = emit(case.name, lambda index: tf.equal(index, number), inputs[0])
    return Node(IF, case.name, [is_this, *inputs], list(case.types), bodies=bodies).outputs
