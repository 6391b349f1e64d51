"""x · 1, x ÷ 1 → x, as Keras's swish and pinned dropout have them"""

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import is_float


@rewrite(Op({"Mul", "RealDiv"}, "x", Const(where=lambda node: Value(node).array.tolist() == 1), where=is_float))
def drop_idle_scale(found: Match) -> Value:
    return found["x"]
