"""Shape(x) → a constant, when x has no free dimension."""

from tensorlap.converter.graph import Value, constant
from tensorlap.converter.pattern import Match, Op
from tensorlap.converter.rewrite import rewrite


@rewrite(Op("Shape", "x", where=lambda node: node.inputs[0].type.is_static))
def fold_static_shape(found: Match) -> Value:
    sizes = [size for size in found["x"].type.shape or () if size is not None]
    return constant(sizes, found.node.name, found.node.types[0].dtype)
