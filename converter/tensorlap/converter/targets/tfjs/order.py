"""The passes for a TF.js graph model: the general ones, and between them those that only work round TF.js."""

from tensorlap.converter.graph.rewrite import Pass, Repeat
from tensorlap.converter.passes.order import LOWER, OPTIMISE, TIDY
from tensorlap.converter.passes.tidy.fold_constants import fold_constants
from tensorlap.converter.passes.tidy.fold_static_shape import fold_static_sizes
from tensorlap.converter.passes.tidy.merge_duplicates import merge_duplicates
from tensorlap.converter.targets.lowering import PassOrder
from tensorlap.converter.targets.tfjs.caveats import assess
from tensorlap.converter.targets.tfjs.workarounds.correct_quotients import correct_quotients
from tensorlap.converter.targets.tfjs.workarounds.flatten_axis_ops import flatten_axis_ops
from tensorlap.converter.targets.tfjs.workarounds.flatten_elementwise import flatten_elementwise
from tensorlap.converter.targets.tfjs.workarounds.flatten_transpose import flatten_transpose
from tensorlap.converter.targets.tfjs.workarounds.guard_edge_cases import guard_edge_cases
from tensorlap.converter.targets.tfjs.workarounds.guard_empty_tensors import guard_empty_tensors
from tensorlap.converter.targets.tfjs.workarounds.guard_functions import guard_functions
from tensorlap.converter.targets.tfjs.workarounds.keep_on_cpu import keep_on_cpu
from tensorlap.converter.targets.tfjs.workarounds.lower_cast_to_bool import lower_cast_to_bool
from tensorlap.converter.targets.tfjs.workarounds.reduce_last_axes import reduce_last_axes
from tensorlap.converter.targets.tfjs.workarounds.shift_overlap_threshold import shift_overlap_threshold
from tensorlap.converter.targets.tfjs.workarounds.store_floats import store_floats
from tensorlap.converter.targets.tfjs.workarounds.uncross_slices import uncross_slices
from tensorlap.converter.targets.tfjs.workarounds.widen_types import widen_types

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
        *LOWER,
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
    optimise=OPTIMISE,
    finish=(
        store_floats,  # after all that could take its + 0 for idle
        merge_duplicates,
        keep_on_cpu,  # last: it makes duplicates on purpose
    ),
)
