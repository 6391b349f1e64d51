"""Linear(x, W) · scale + shift → Linear(x, W · scale) + shift

Batch norm arrives as such steps. Any number of them end as one bias, which `fuse_activation` then takes in.
"""

import numpy as np

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import (
    DEPTHWISE,
    STEPS,
    affine_behind,
    bias_name,
    is_linear,
    own_kernel,
    with_bias,
    with_kernel,
)


@rewrite(Op(STEPS, ...))
def fold_scale_after(found: Match) -> Value | None:
    steps = affine_behind(Value(found.node), found.readers, shared=True)
    result, layer = steps.source, steps.source.node
    if not steps.steps or not is_linear(layer) or found.readers[result] > 1:
        return None
    if steps.steps == 1 and found.node.op == "BiasAdd":
        return None
    if (steps.scale != 1).any():
        kernel = own_kernel(found, layer)
        by_output = (
            steps.scale.reshape(kernel.shape[2:]) if layer.op == DEPTHWISE and steps.scale.size > 1 else steps.scale
        )
        with np.errstate(over="ignore"):
            result = with_kernel(layer, layer.inputs[0], kernel * by_output.astype(np.float32))
    return with_bias(result, steps.shift, bias_name(layer))
