"""The passes, in the order they run. One file a rewrite."""

from tensorlap.converter.graph.rewrite import Pass, Repeat, Steps
from tensorlap.converter.passes.freeze.freeze_tables import freeze_tables
from tensorlap.converter.passes.freeze.freeze_variables import freeze_plain_variables, freeze_variables
from tensorlap.converter.passes.lower.arithmetic.lower_arg_max import lower_arg_max
from tensorlap.converter.passes.lower.arithmetic.lower_arithmetic import lower_arithmetic
from tensorlap.converter.passes.lower.arithmetic.lower_bitwise import lower_bitwise
from tensorlap.converter.passes.lower.arithmetic.lower_complex import lower_complex
from tensorlap.converter.passes.lower.arithmetic.lower_einsum import lower_einsum
from tensorlap.converter.passes.lower.arithmetic.lower_fake_quant import lower_fake_quant
from tensorlap.converter.passes.lower.arithmetic.lower_matmul import lower_matmul
from tensorlap.converter.passes.lower.arithmetic.lower_reductions import lower_reductions
from tensorlap.converter.passes.lower.arithmetic.lower_sign_bit import lower_sign_bit
from tensorlap.converter.passes.lower.arithmetic.wrap_small_integers import wrap_small_integers
from tensorlap.converter.passes.lower.control_flow.lower_case import lower_case
from tensorlap.converter.passes.lower.control_flow.lower_lists import lower_lists
from tensorlap.converter.passes.lower.control_flow.type_lists import type_lists
from tensorlap.converter.passes.lower.convolutions.lower_batch_norm import lower_batch_norm
from tensorlap.converter.passes.lower.convolutions.lower_blocks import lower_blocks
from tensorlap.converter.passes.lower.convolutions.lower_channels_first import lower_channels_first
from tensorlap.converter.passes.lower.convolutions.lower_dilation import lower_dilation
from tensorlap.converter.passes.lower.convolutions.lower_explicit_padding import lower_explicit_padding
from tensorlap.converter.passes.lower.convolutions.lower_grouped_conv import lower_grouped_conv
from tensorlap.converter.passes.lower.convolutions.lower_patches import lower_patches
from tensorlap.converter.passes.lower.convolutions.lower_pools import lower_pools
from tensorlap.converter.passes.lower.convolutions.lower_transposed_conv import lower_transposed_conv
from tensorlap.converter.passes.lower.convolutions.pad_sparse_conv import pad_sparse_conv
from tensorlap.converter.passes.lower.images.lower_colours import lower_colours
from tensorlap.converter.passes.lower.images.lower_resize import lower_resize
from tensorlap.converter.passes.lower.images.lower_sampling import lower_sampling
from tensorlap.converter.passes.lower.indexing.lower_batched_gather import lower_batched_gather
from tensorlap.converter.passes.lower.indexing.lower_diagonals import lower_diagonals
from tensorlap.converter.passes.lower.indexing.lower_indexing import lower_indexing
from tensorlap.converter.passes.lower.indexing.lower_scatter import lower_scatter
from tensorlap.converter.passes.lower.indexing.lower_segments import lower_bincount, lower_segments
from tensorlap.converter.passes.lower.indexing.lower_sparse import drop_unique, lower_sparse
from tensorlap.converter.passes.lower.indexing.lower_strided_slice import lower_strided_slice
from tensorlap.converter.passes.lower.lookups.lower_crossing import lower_crossing
from tensorlap.converter.passes.lower.lookups.lower_hashing import lower_hashing
from tensorlap.converter.passes.lower.lookups.lower_lookup import lower_lookup
from tensorlap.converter.passes.lower.lookups.lower_strings import lower_string_comparison, lower_string_moves
from tensorlap.converter.passes.tidy.drop_identity import drop_identity
from tensorlap.converter.passes.tidy.fold_constants import fold_constants
from tensorlap.converter.passes.tidy.fold_static_shape import fold_static_shape, fold_static_sizes
from tensorlap.converter.passes.tidy.infer_shapes import infer_shapes
from tensorlap.converter.passes.tidy.merge_duplicates import merge_duplicates
from tensorlap.converter.passes.tidy.merge_reshapes import merge_reshapes
from tensorlap.converter.passes.tidy.prune_branches import prune_branches
from tensorlap.converter.passes.tidy.prune_loop import prune_loop
from tensorlap.converter.targets.tfjs.workarounds.flatten_axis_ops import flatten_axis_ops
from tensorlap.converter.targets.tfjs.workarounds.flatten_elementwise import flatten_elementwise
from tensorlap.converter.targets.tfjs.workarounds.flatten_transpose import flatten_transpose
from tensorlap.converter.targets.tfjs.workarounds.guard_edge_cases import guard_edge_cases
from tensorlap.converter.targets.tfjs.workarounds.keep_on_cpu import keep_on_cpu
from tensorlap.converter.targets.tfjs.workarounds.lower_cast_to_bool import lower_cast_to_bool
from tensorlap.converter.targets.tfjs.workarounds.reduce_last_axes import reduce_last_axes
from tensorlap.converter.targets.tfjs.workarounds.store_floats import store_floats
from tensorlap.converter.targets.tfjs.workarounds.widen_types import widen_types

# The model's own ops, with its weights as constants.
FREEZE: Steps = (
    drop_identity,  # first: an Identity between two nodes hides them from every pattern
    freeze_variables,
    freeze_plain_variables,
    freeze_tables,
    lower_case,
    Repeat((prune_loop, prune_branches)),  # drops the resources that were passed in
)
# Each fold reveals shapes, and each shape allows folds.
TIDY: Steps = (
    drop_identity,
    infer_shapes,  # inlined functions may have been traced for looser shapes than their callers give them
    Repeat(
        (fold_static_shape, fold_static_sizes, fold_constants, merge_reshapes, prune_loop, prune_branches),
        then=(infer_shapes,),
    ),
)
# From TensorFlow's ops to those in kernels.py. One lowering may use what another removes, so they repeat.
LOWERINGS: tuple[Pass, ...] = (
    type_lists,
    lower_lists,  # straight after: in between, the list ops have types that TensorFlow would refuse
    lower_complex,  # before the rest, which would take its ops for real ones
    lower_einsum,
    lower_batch_norm,
    lower_fake_quant,
    lower_channels_first,  # before the other rules for convolutions, which expect channels last
    lower_explicit_padding,
    lower_grouped_conv,
    lower_dilation,
    lower_transposed_conv,
    pad_sparse_conv,
    lower_pools,
    lower_blocks,
    lower_patches,
    lower_resize,
    lower_sampling,
    lower_diagonals,
    lower_sparse,
    lower_scatter,
    lower_bincount,
    lower_segments,
    drop_unique,  # after lower_segments, which makes the second Gather
    lower_indexing,
    lower_batched_gather,
    lower_string_comparison,
    lower_string_moves,
    lower_lookup,
    lower_hashing,
    lower_crossing,
    lower_sign_bit,  # before lower_bitwise takes its pattern apart
    lower_bitwise,
    lower_colours,
    lower_reductions,
    lower_arg_max,
    lower_arithmetic,
    lower_strided_slice,
    lower_matmul,
)
# From those ops to the ranks and types at which every backend runs them. Each can make work for the others.
FITTINGS: tuple[Pass, ...] = (
    flatten_elementwise,
    flatten_transpose,
    flatten_axis_ops,
    reduce_last_axes,
    widen_types,
    lower_cast_to_bool,
)
TO_KERNELS: Steps = (
    wrap_small_integers,
    Repeat(LOWERINGS, then=TIDY),
    Repeat(FITTINGS, then=TIDY),  # only now have the weights' own deep reshapes and transposes been folded away
    guard_edge_cases,  # once, and on floats: its result holds what it matches
    fold_constants,
    merge_duplicates,
)
# These come after the passes of speed/, which would undo them.
SAFEGUARDS: Steps = (
    store_floats,  # after all that could take its + 0 for idle
    merge_duplicates,
    keep_on_cpu,  # last: it makes duplicates on purpose
)
LOWER: Steps = (*TO_KERNELS, *SAFEGUARDS)
