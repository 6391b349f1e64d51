"""A graph as it was at one moment, for another target to go on from."""

from dataclasses import replace

from tensorlap.converter.graph.nodes import Graph, Node, Value


class Fork:
    def __init__(self, graph: Graph) -> None:
        self._originals: dict[Node, Node] = {}
        self._graph = _copied(graph, self._originals)

    def branch(self) -> tuple[Graph, dict[Node, Node]]:
        """A new copy, and for each of its nodes the one that it was in the original graph."""
        sources: dict[Node, Node] = {}
        graph = _copied(self._graph, sources)
        return graph, {copy: self._originals[source] for copy, source in sources.items()}


def latest(value: Value) -> Value:
    """What rewrites have put in its place."""
    while value.node.successors:
        value = value.node.successors[value.index]
    return value


def _copied(graph: Graph, sources: dict[Node, Node]) -> Graph:
    """Constants are shared, since no pass changes one."""
    copies: dict[Node, Node] = {}

    def copy_of(value: Value) -> Value:
        return Value(copies.get(value.node, value.node), value.index)

    for node in graph.nodes():
        if node.array is None:
            bodies = {key: _copied(body, sources) for key, body in node.bodies.items()}
            inputs = list(map(copy_of, node.inputs))
            copies[node] = replace(node, inputs=inputs, types=list(node.types), attrs=dict(node.attrs), bodies=bodies)
            sources[copies[node]] = node
    return Graph(*({name: copy_of(x) for name, x in side.items()} for side in (graph.inputs, graph.outputs)))
