"""The passes, in the order they run. One file a rewrite."""

from tensorlap.converter.passes.drop_identity import drop_identity
from tensorlap.converter.passes.fold_constants import fold_constants
from tensorlap.converter.passes.fold_static_shape import fold_static_shape
from tensorlap.converter.passes.freeze_variables import freeze_variables
from tensorlap.converter.passes.infer_shapes import infer_shapes
from tensorlap.converter.passes.lower_einsum import lower_einsum
from tensorlap.converter.passes.lower_erfc import lower_erfc
from tensorlap.converter.passes.merge_constants import merge_constants
from tensorlap.converter.rewrite import Pass

PASSES: tuple[Pass, ...] = (
    drop_identity,  # first: an Identity between two nodes hides them from every pattern
    freeze_variables,  # before anything that looks for constants
    infer_shapes,  # inlined functions may have been traced for looser shapes than their callers give them
    fold_static_shape,
    fold_constants,
    infer_shapes,  # folding reveals more, and lower_einsum needs ranks
    lower_einsum,
    lower_erfc,
    fold_constants,  # lowering transposes and reshapes weights
    merge_constants,  # last: until here, each reader may change its own copy
)
