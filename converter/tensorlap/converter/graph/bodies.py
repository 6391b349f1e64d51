"""Copies of the body of a loop or branch."""

from collections.abc import Sequence
from dataclasses import replace

from tensorlap.converter.graph.nodes import Graph, Node, TensorType, Value, placeholder


def applied(body: Graph, arguments: Sequence[Value]) -> list[Value]:
    """Its results, from new nodes that read `arguments`. Constants are shared."""
    given = dict(zip(body.parameters, arguments, strict=True))
    copies: dict[Node, Node] = {}

    def outside(value: Value) -> Value:
        return given.get(value) or Value(copies.get(value.node, value.node), value.index)

    for node in body.nodes():
        if node.inputs:
            bodies = {key: retyped(each, [x.type for x in each.parameters]) for key, each in node.bodies.items()}
            copies[node] = replace(node, inputs=list(map(outside, node.inputs)), types=list(node.types), bodies=bodies)
    return list(map(outside, body.results))


def retyped(body: Graph, types: Sequence[TensorType]) -> Graph:
    """A copy whose parameters have these types."""
    parameters = [placeholder(value.node.name, each) for value, each in zip(body.parameters, types, strict=True)]
    return Graph.body(parameters, applied(body, parameters))
