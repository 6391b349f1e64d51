"""Every op that has a function here. The `onnx` package expands those that ONNX defines by other ops.

A function takes the op's inputs in order, with None for one that is left out, and its attributes by name. So one
parameter serves where a later opset made an attribute an input. It may also ask for `opset`, for the count of its
`outputs`, for `own_node`, and for `as_pytorch`: whether the answers to give are PyTorch's, and not ONNX Runtime's. It
returns one tensor or a list, or raises `Decline`.
"""

from tensorlap.converter.sources.onnx.ops import (
    control_flow,
    convolutions,
    elementwise,
    fused,
    indexing,
    normalisation,
    pools,
    products,
    pytorch,
    quantised,
    recurrent,
    reductions,
    resampling,
    shapes,
)
from tensorlap.converter.sources.onnx.ops.classical import ensembles, features, linear

KINDS = (
    control_flow, convolutions, elementwise, fused, indexing, normalisation, pools, products, pytorch, quantised,
    recurrent, reductions, resampling, shapes, ensembles, features, linear,
)  # fmt: skip
OPS = {name: function for kind in KINDS for name, function in kind.OPS.items()}
# These change nothing in inference, or concern only types that are refused.
HINTS = {"momentum", "round_mode", "saturate", "seed", "stash_type"}
