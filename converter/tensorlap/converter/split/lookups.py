"""Where a model is cut if the user names no node: after its embedding lookups."""

from collections.abc import Collection

from tensorlap.converter.graph.nodes import Graph, Node, Value

GATHERS = ("Gather", "SparseSegment")


def after_lookups(graph: Graph, fed: Collection[Node]) -> list[Value]:
    """`fed` are the nodes that depend on an input."""
    lookups: dict[Node, None] = {}
    for node in graph.nodes():
        if node in fed and node.op.startswith(GATHERS):
            table = node.inputs[0]
            is_table = table.node not in fed and table.type.dtype.is_floating and (table.type.rank or 0) >= 2
            # embedding_lookup_sparse gathers the distinct rows first, and then pools them.
            if is_table or (node.op.startswith("SparseSegment") and table.node in lookups):
                lookups[node] = None
    return [Value(node) for node in lookups]
