"""x · 1 → x, as Keras's swish has it"""

from tensorlap.converter.graph import Value
from tensorlap.converter.passes.speed.layers import is_float
from tensorlap.converter.pattern import Const, Match, Op
from tensorlap.converter.rewrite import rewrite


@rewrite(Op("Mul", "x", Const(where=lambda node: Value(node).array.tolist() == 1), where=is_float))
def drop_idle_scale(found: Match) -> Value:
    return found["x"]
