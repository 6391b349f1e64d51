"""The passes for a TF.js graph model: those that work round TF.js, and those that make it faster."""

from tensorlap.converter.graph.rewrite import Pass, Repeat
from tensorlap.converter.passes.order import MOVES, TIDY
from tensorlap.converter.passes.tidy.fold_constants import fold_constants
from tensorlap.converter.passes.tidy.fold_static_shape import fold_static_sizes
from tensorlap.converter.passes.tidy.merge_duplicates import merge_duplicates
from tensorlap.converter.passes.tidy.trace_sizes import trace_sizes
from tensorlap.converter.targets.lowering import PassOrder
from tensorlap.converter.targets.tfjs.caveats import assess
from tensorlap.converter.targets.tfjs.speed.fuse_activation import fuse_activation, fuse_bias, fuse_prelu
from tensorlap.converter.targets.tfjs.speed.fuse_scale import fuse_scale
from tensorlap.converter.targets.tfjs.speed.join_steps import join_steps
from tensorlap.converter.targets.tfjs.speed.product_for_mean import product_for_mean
from tensorlap.converter.targets.tfjs.speed.unroll_loop import unroll_loop
from tensorlap.converter.targets.tfjs.workarounds.correct_quotients import correct_quotients
from tensorlap.converter.targets.tfjs.workarounds.flatten_axis_ops import flatten_axis_ops
from tensorlap.converter.targets.tfjs.workarounds.flatten_elementwise import flatten_elementwise
from tensorlap.converter.targets.tfjs.workarounds.flatten_transpose import flatten_transpose
from tensorlap.converter.targets.tfjs.workarounds.guard_edge_cases import guard_edge_cases
from tensorlap.converter.targets.tfjs.workarounds.guard_empty_tensors import guard_empty_tensors
from tensorlap.converter.targets.tfjs.workarounds.guard_functions import guard_functions
from tensorlap.converter.targets.tfjs.workarounds.keep_on_cpu import keep_on_cpu
from tensorlap.converter.targets.tfjs.workarounds.kernels.flatten_batches import flatten_batches
from tensorlap.converter.targets.tfjs.workarounds.kernels.flatten_einsum import flatten_einsum
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_arg_max import lower_arg_max
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_batched_gather import lower_batched_gather
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_strided_slice import lower_strided_slice
from tensorlap.converter.targets.tfjs.workarounds.kernels.lower_top_k import lower_top_k
from tensorlap.converter.targets.tfjs.workarounds.kernels.pad_sparse_conv import pad_sparse_conv
from tensorlap.converter.targets.tfjs.workarounds.lower_cast_to_bool import lower_cast_to_bool
from tensorlap.converter.targets.tfjs.workarounds.reduce_last_axes import reduce_last_axes
from tensorlap.converter.targets.tfjs.workarounds.shift_overlap_threshold import shift_overlap_threshold
from tensorlap.converter.targets.tfjs.workarounds.store_floats import store_floats
from tensorlap.converter.targets.tfjs.workarounds.uncross_slices import uncross_slices
from tensorlap.converter.targets.tfjs.workarounds.walk_trees import walk_trees
from tensorlap.converter.targets.tfjs.workarounds.widen_types import widen_types

FAULTY_KERNELS: tuple[Pass, ...] = (
    flatten_einsum,
    flatten_batches,
    pad_sparse_conv,
    lower_top_k,
    lower_batched_gather,
    lower_arg_max,
    lower_strided_slice,
)
# From the ops of kernels.py to the ranks and types at which every backend runs them. Each can make work for the others.
FITTINGS: tuple[Pass, ...] = (
    flatten_elementwise,
    flatten_transpose,
    flatten_axis_ops,
    reduce_last_axes,
    widen_types,
    lower_cast_to_bool,
)
PASSES = PassOrder(
    assess=assess,
    lower=(
        Repeat((walk_trees, *FAULTY_KERNELS), then=TIDY),
        # Each of these holds what it matches, and may leave work for the fittings.
        correct_quotients,
        guard_functions,
        shift_overlap_threshold,
        uncross_slices,
        guard_empty_tensors,
        Repeat((fold_static_sizes, fold_constants), then=TIDY),
        Repeat(FITTINGS, then=TIDY),  # only now have the weights' own deep reshapes and transposes been folded away
        guard_edge_cases,  # once, and on floats: its result holds what it matches
        fold_constants,
        merge_duplicates,
    ),
    optimise=(
        trace_sizes,
        product_for_mean,
        unroll_loop,
        MOVES,
        fold_constants,
        join_steps,  # once the rows that the steps write are constants
        # Last, since TensorFlow does not know the fused ops.
        fuse_bias,
        fuse_prelu,
        fuse_activation,
        fuse_scale,
    ),
    finish=(
        store_floats,  # after all that could take its + 0 for idle
        merge_duplicates,
        keep_on_cpu,  # last: it makes duplicates on purpose
    ),
)
