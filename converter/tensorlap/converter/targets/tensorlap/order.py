"""The passes for our runtime's graph. They follow those that all targets share, and change no weight."""

from tensorlap.converter.graph.rewrite import Steps
from tensorlap.converter.passes.order import MOVES
from tensorlap.converter.passes.tidy.fold_constants import fold_constants
from tensorlap.converter.passes.tidy.merge_duplicates import merge_duplicates
from tensorlap.converter.passes.tidy.trace_sizes import trace_sizes
from tensorlap.converter.targets.tensorlap.compute_in_floats import compute_in_floats
from tensorlap.converter.targets.tensorlap.count_loop import count_loop
from tensorlap.converter.targets.tensorlap.einsum_as_matmul import einsum_as_matmul
from tensorlap.converter.targets.tensorlap.whole.attention import drop_full_mask, find_attention
from tensorlap.converter.targets.tensorlap.whole.gelu import find_gelu, merge_gelu_scales
from tensorlap.converter.targets.tensorlap.whole.norms import find_norm
from tensorlap.converter.targets.tensorlap.whole.rotary import find_rotary

LOWER: Steps = (einsum_as_matmul, compute_in_floats, fold_constants)
# `--no-optimize` leaves these out.
OPTIMISE: Steps = (
    drop_full_mask,
    trace_sizes,  # a size that is read from a layer's pieces would keep them in the graph
    MOVES,
    merge_duplicates,  # so that a tensor which a layer reads twice is one value
    find_norm,
    find_gelu,
    merge_gelu_scales,
    find_rotary,
    find_attention,
    count_loop,  # last, since it copies the loop's body
)
