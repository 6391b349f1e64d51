"""relu(image · scale + shift) → a fused depthwise convolution of one pixel, and likewise relu6

A batch norm that follows no convolution, as in DenseNet, then takes one kernel in place of three.
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.nodes import Node, Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite
from tensorlap.converter.passes.speed.linear import DEPTHWISE, ONE_PIXEL, affine_behind, width_of
from tensorlap.converter.targets.tfjs.speed.fuse_activation import fused

LARGEST_SHIFT = 256


@rewrite(Op({"Relu", "Relu6"}, "x"))
def fuse_scale(found: Match) -> Value | None:
    node, steps, width = found.node, affine_behind(found["x"], found.readers), width_of(found["x"])
    if steps.steps < 2 or found["x"].type.rank != 4 or not width or np.abs(steps.scale).max() > tf.float32.max:
        return None
    if np.abs(steps.shift).max() > LARGEST_SHIFT:
        raise Decline("scaling before so large a shift would lose digits")
    scope = found["x"].node.name.rpartition("/")[0] or node.name
    scale = constant(np.broadcast_to(steps.scale, width).reshape(1, 1, width, 1).copy(), f"{scope}/scale", tf.float32)
    shift = constant(np.broadcast_to(steps.shift, width).copy(), f"{scope}/shift", tf.float32)
    result = fused(Node(DEPTHWISE, node.name, [steps.source, scale], node.types, ONE_PIXEL), shift)
    result.node.attrs["fused_ops"] = ["BiasAdd", node.op]
    return result
