"""Reshape(x, sizes worked out from shapes) → Reshape(x, a constant with -1), where one size at most is free"""

from dataclasses import replace

from tensorlap.converter.graph.nodes import Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("Reshape", "x", Op(None, ..., name="sizes", where=lambda node: node.array is None)))
def resolve_reshape(found: Match) -> Value | None:
    node, shape = found.node, found.node.types[0].shape
    if shape is None or shape.count(None) > 1 or 0 in shape:
        return None
    sizes = constant([size or -1 for size in shape], f"{node.name}/shape", found["sizes"].type.dtype)
    return Value(replace(node, inputs=[found["x"], sizes]))
