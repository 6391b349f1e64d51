"""Identity(x) → x, and likewise for the ops that only guide training or check a value."""

from tensorlap.converter.graph import Value
from tensorlap.converter.pattern import Match, Op
from tensorlap.converter.rewrite import rewrite

IDENTITIES = {"Identity", "IdentityN", "Snapshot", "StopGradient", "PreventGradient", "CheckNumerics", "EnsureShape"}


@rewrite(Op({*IDENTITIES, "PlaceholderWithDefault"}, ...))
def drop_identity(found: Match) -> list[Value]:
    return found.node.inputs
