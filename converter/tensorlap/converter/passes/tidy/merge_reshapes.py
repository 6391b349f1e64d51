"""Reshape(Reshape(x, …), shape) → Reshape(x, shape)
Reshape(x, its own shape)     → x
"""

from dataclasses import replace

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite


@rewrite(Op("Reshape", "x", "shape"))
def merge_reshapes(found: Match) -> Value | None:
    node, x = found.node, found["x"]
    shape = x.type.shape
    # With one free size at most, equal types are equal shapes.
    if shape is not None and shape == node.types[0].shape and shape.count(None) <= 1 and 0 not in shape:
        return x
    if x.node.op in ("Reshape", "ExpandDims", "Squeeze"):
        return Value(replace(node, inputs=[x.node.inputs[0], found["shape"]]))
    return None
