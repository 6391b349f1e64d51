"""Shape(x), Size(x), Rank(x) → a constant, where x's type tells it
Shape(x)[i]                → a constant, where the sizes picked are fixed though others are free
"""

from dataclasses import replace

import numpy as np

from tensorlap.converter.graph.execution import run_node
from tensorlap.converter.graph.nodes import Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

FREE = -1


@rewrite(Op({"Shape", "Size", "Rank"}, "x"))
def fold_static_shape(found: Match) -> Value | None:
    node, shape = found.node, found["x"].type.shape
    if shape is None or (None in shape and node.op != "Rank"):
        return None
    sizes = np.array([size or 0 for size in shape], np.int64)
    value = sizes if node.op == "Shape" else np.array(sizes.prod() if node.op == "Size" else len(shape))
    return constant(value, node.name, node.types[0].dtype)


@rewrite(Op({"StridedSlice", "Slice", "GatherV2"}, Op("Shape", "x", name="shape"), ...))
def fold_static_sizes(found: Match) -> Value | None:
    node, shape = found.node, found["x"].type.shape
    if shape is None or not all(value.is_constant for value in node.inputs[1:]):
        return None
    marked = constant([FREE if size is None else size for size in shape], node.name, found["shape"].type.dtype)
    [picked] = run_node(replace(node, inputs=[marked, *node.inputs[1:]]))
    return None if (picked == FREE).any() else constant(picked, node.name, node.types[0].dtype)
