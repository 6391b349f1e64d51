"""For each rewrite: formulas on which it must fire, and a near miss that it must leave alone."""

from tests.support.rewrites import (
    arithmetic,
    control_flow,
    convolutions,
    images,
    indexing,
    lookups,
    tidying,
    workarounds,
)

CASES = [
    case
    for kind in (tidying, control_flow, arithmetic, convolutions, images, indexing, lookups, workarounds)
    for case in kind.CASES
]
