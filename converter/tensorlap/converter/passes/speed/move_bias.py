"""(Linear(x) + y) + bias → (Linear(x) + bias) + y, as in an LSTM, so that the bias can be fused"""

from dataclasses import replace

from tensorlap.converter.graph.nodes import Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.speed.linear import LINEAR, is_linear, width_of

SUM = Op("AddV2", Op(LINEAR, ..., name="layer", sole=True, where=is_linear), "y", name="sum", sole=True)


@rewrite(Op("BiasAdd", SUM, Const("bias")))
def move_bias(found: Match) -> Value | None:
    layer = found["layer"]
    if width_of(layer) != found["bias"].array.size or found["y"].is_constant:
        return None
    biased = Value(replace(found.node, inputs=[layer, found["bias"]], types=[layer.type]))
    return Value(replace(found["sum"].node, inputs=[biased, found["y"]]))
