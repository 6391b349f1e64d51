"""The passes, in the order they run. Each target then adds its own, in its order.py."""

from tensorlap.converter.graph.rewrite import Pass, Repeat, Steps
from tensorlap.converter.passes.freeze.freeze_tables import freeze_table_sizes, freeze_tables
from tensorlap.converter.passes.freeze.freeze_variables import freeze_plain_variables, freeze_variables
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
from tensorlap.converter.passes.lower.control_flow.lower_cudnn import lower_cudnn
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
from tensorlap.converter.passes.lower.images.lower_colours import lower_colours
from tensorlap.converter.passes.lower.images.lower_resize import lower_resize
from tensorlap.converter.passes.lower.images.lower_sampling import lower_sampling
from tensorlap.converter.passes.lower.images.lower_suppression import lower_suppression
from tensorlap.converter.passes.lower.indexing.lower_ctc import lower_ctc
from tensorlap.converter.passes.lower.indexing.lower_diagonals import lower_diagonals
from tensorlap.converter.passes.lower.indexing.lower_indexing import lower_indexing
from tensorlap.converter.passes.lower.indexing.lower_partitions import lower_partitions
from tensorlap.converter.passes.lower.indexing.lower_scatter import lower_scatter
from tensorlap.converter.passes.lower.indexing.lower_segments import lower_bincount, lower_segments
from tensorlap.converter.passes.lower.indexing.lower_sparse import drop_unique, lower_sparse
from tensorlap.converter.passes.lower.lookups.lower_crossing import lower_crossing
from tensorlap.converter.passes.lower.lookups.lower_hashing import lower_hashing
from tensorlap.converter.passes.lower.lookups.lower_lookup import lower_lookup
from tensorlap.converter.passes.lower.lookups.lower_strings import lower_string_comparison, lower_string_moves
from tensorlap.converter.passes.speed.cancel_transposes import cancel_transposes
from tensorlap.converter.passes.speed.drop_idle_scale import drop_idle_scale
from tensorlap.converter.passes.speed.flatten_matmul import flatten_matmul
from tensorlap.converter.passes.speed.fold_padding import fold_padding
from tensorlap.converter.passes.speed.fold_scale_after import fold_scale_after
from tensorlap.converter.passes.speed.fold_scale_before import fold_scale_before
from tensorlap.converter.passes.speed.lift_scale import lift_scale
from tensorlap.converter.passes.speed.lift_strides import lift_strides
from tensorlap.converter.passes.speed.loops.hoist_projection import hoist_projection
from tensorlap.converter.passes.speed.loops.merge_counters import merge_counters
from tensorlap.converter.passes.speed.merge_branches import merge_branches
from tensorlap.converter.passes.speed.move_bias import move_bias
from tensorlap.converter.passes.speed.resolve_reshape import resolve_reshape
from tensorlap.converter.passes.speed.shorten_gelu import shorten_gelu
from tensorlap.converter.passes.speed.shorten_hard_swish import shorten_hard_swish
from tensorlap.converter.passes.speed.shorten_layer_norm import centre_first, scale_last, shorten_variance
from tensorlap.converter.passes.speed.sink_moves import sink_moves
from tensorlap.converter.passes.tidy.cast_table import cast_table
from tensorlap.converter.passes.tidy.drop_identity import drop_identity
from tensorlap.converter.passes.tidy.drop_idle_dropout import drop_idle_dropout
from tensorlap.converter.passes.tidy.fold_constants import fold_constants
from tensorlap.converter.passes.tidy.fold_static_shape import fold_static_shape, fold_static_sizes
from tensorlap.converter.passes.tidy.gather_shuffle import gather_shuffle
from tensorlap.converter.passes.tidy.infer_shapes import infer_shapes
from tensorlap.converter.passes.tidy.merge_duplicates import merge_duplicates
from tensorlap.converter.passes.tidy.merge_reshapes import merge_reshapes
from tensorlap.converter.passes.tidy.prune_branches import prune_branches
from tensorlap.converter.passes.tidy.prune_loop import prune_loop
from tensorlap.converter.passes.tidy.sink_transposes import sink_transposes
from tensorlap.converter.passes.tidy.trace_sizes import trace_sizes

# The model's own ops, with its weights as constants.
FREEZE: Steps = (
    drop_identity,  # first: an Identity between two nodes hides them from every pattern
    freeze_variables,
    freeze_plain_variables,
    freeze_tables,
    freeze_table_sizes,
    lower_case,
    Repeat((prune_loop, prune_branches)),  # drops the resources that were passed in
)
# Each fold reveals shapes, and each shape allows folds.
TIDY: Steps = (
    drop_identity,
    infer_shapes,  # inlined functions may have been traced for looser shapes than their callers give them
    Repeat(
        (
            fold_static_shape,
            fold_static_sizes,
            fold_constants,
            merge_reshapes,
            prune_loop,
            prune_branches,
            drop_idle_dropout,
        ),
        then=(infer_shapes,),
    ),
)
# From TensorFlow's ops to those in kernels.py. One lowering may use what another removes, so they repeat.
LOWERINGS: tuple[Pass, ...] = (
    lower_cudnn,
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
    lower_pools,
    lower_blocks,
    lower_patches,
    lower_resize,
    lower_sampling,
    lower_suppression,
    lower_ctc,
    lower_partitions,
    lower_diagonals,
    lower_sparse,
    lower_scatter,
    lower_bincount,
    lower_segments,
    drop_unique,  # after lower_segments, which makes the second Gather
    lower_indexing,
    lower_string_comparison,
    lower_string_moves,
    lower_lookup,
    lower_hashing,
    lower_crossing,
    lower_sign_bit,  # before lower_bitwise takes its pattern apart
    lower_bitwise,
    lower_colours,
    lower_reductions,
    lower_arithmetic,
    lower_matmul,
)
# First, while each op still has its own rank.
LAYOUT = Repeat((trace_sizes,), then=TIDY), gather_shuffle, sink_transposes, trace_sizes, fold_constants
LOWER: Steps = (*LAYOUT, cast_table, wrap_small_integers, Repeat(LOWERINGS, then=TIDY), merge_duplicates)

# The passes for speed, whose gains docs/tfjs.md gives. Nothing lowers what they make, so they must keep to the ops
# of kernels.py. Every pass that changes a weight belongs here, so that the targets can share their shards.
MOVES = Repeat((resolve_reshape, cancel_transposes, merge_reshapes))
FOLDS = Repeat((sink_moves, lift_scale, move_bias, fold_scale_after), then=(MOVES,))
OPTIMISE: Steps = (
    drop_idle_scale,
    flatten_matmul,
    trace_sizes,  # the sizes that it reads would keep a product from its bias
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
)
