"""Einsum(a, b) over several batch axes → one product of rank 3. WASM has no Einsum kernel."""

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.lower.arithmetic.lower_einsum import as_product, is_batched_product


@rewrite(Op("Einsum", ..., where=is_batched_product))
def flatten_einsum(found: Match) -> list[Value]:
    return as_product(found.node)
