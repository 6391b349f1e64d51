"""The passes that make a graph faster, in the order they run. They take the ops of kernels.py, and keep to them.

docs/speed.md says what each was measured to gain, and what was tried and left out.
"""

from tensorlap.converter.graph.rewrite import Repeat, Steps
from tensorlap.converter.passes.speed.cancel_transposes import cancel_transposes
from tensorlap.converter.passes.speed.drop_idle_scale import drop_idle_scale
from tensorlap.converter.passes.speed.flatten_matmul import flatten_matmul
from tensorlap.converter.passes.speed.fold_padding import fold_padding
from tensorlap.converter.passes.speed.fold_scale_after import fold_scale_after
from tensorlap.converter.passes.speed.fold_scale_before import fold_scale_before
from tensorlap.converter.passes.speed.fuse_activation import fuse_activation, fuse_bias, fuse_prelu
from tensorlap.converter.passes.speed.fuse_scale import fuse_scale
from tensorlap.converter.passes.speed.lift_scale import lift_scale
from tensorlap.converter.passes.speed.lift_strides import lift_strides
from tensorlap.converter.passes.speed.loops.hoist_projection import hoist_projection
from tensorlap.converter.passes.speed.loops.join_steps import join_steps
from tensorlap.converter.passes.speed.loops.merge_counters import merge_counters
from tensorlap.converter.passes.speed.loops.unroll_loop import unroll_loop
from tensorlap.converter.passes.speed.merge_branches import merge_branches
from tensorlap.converter.passes.speed.move_bias import move_bias
from tensorlap.converter.passes.speed.product_for_mean import product_for_mean
from tensorlap.converter.passes.speed.resolve_reshape import resolve_reshape
from tensorlap.converter.passes.speed.shorten_gelu import shorten_gelu
from tensorlap.converter.passes.speed.shorten_hard_swish import shorten_hard_swish
from tensorlap.converter.passes.speed.shorten_layer_norm import centre_first, scale_last, shorten_variance
from tensorlap.converter.passes.speed.sink_moves import sink_moves
from tensorlap.converter.passes.tidy.fold_constants import fold_constants
from tensorlap.converter.passes.tidy.merge_reshapes import merge_reshapes
from tensorlap.converter.passes.tidy.prune_loop import prune_loop

MOVES = Repeat((resolve_reshape, cancel_transposes, merge_reshapes))
FOLDS = Repeat((sink_moves, lift_scale, move_bias, fold_scale_after), then=(MOVES,))
OPTIMISE: Steps = (
    drop_idle_scale,
    flatten_matmul,
    product_for_mean,
    MOVES,
    fold_padding,  # before the scales, which a Pad would keep from their convolution
    shorten_variance,
    scale_last,
    centre_first,
    shorten_gelu,
    shorten_hard_swish,
    FOLDS,  # first: a scale between two layers is cheaper to fold backwards, where padding does not matter
    fold_scale_before,
    FOLDS,  # merges the biases that it made
    lift_strides,  # on layers that are folded, and so have nothing but a bias and an activation between them
    merge_branches,  # after lift_strides has taken the strides off the shortcuts
    merge_counters,
    hoist_projection,  # after move_bias has put the bias beside the product
    prune_loop,
    unroll_loop,  # after all that could change the body's weights, which the steps then share
    MOVES,
    fold_constants,
    join_steps,  # once the rows that the steps write are constants
    # Last, since TensorFlow does not know the fused ops.
    fuse_bias,
    fuse_prelu,
    fuse_activation,
    fuse_scale,
)
