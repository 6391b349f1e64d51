"""Identity(x) → x, and likewise for the ops that only guide training or a compiler, or check or print a value."""

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

IDENTITIES = {
    "CheckNumerics", "CheckNumericsV2", "DebugIdentity", "DebugIdentityV2", "DeepCopy", "EnsureShape", "GuaranteeConst",
    "Identity", "IdentityN", "PlaceholderWithDefault", "PreventGradient", "Print", "RefIdentity", "Snapshot",
    "StopGradient", "XlaOptimizationBarrier", "XlaSharding",
}  # fmt: skip


@rewrite(Op(IDENTITIES, ...))
def drop_identity(found: Match) -> list[Value]:
    return found.node.inputs[: len(found.node.types)]
