"""Bitcast(x, int) & the top bit < 0 → x < 0 or 1 / x < 0, which also finds -0. Keras's argmax asks this."""

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite


def _keeps_the_sign(bitcast: Node) -> bool:
    source, target = bitcast.inputs[0].type.dtype, bitcast.types[0].dtype
    return bool(source.is_floating and target.is_integer and not target.is_unsigned and source.size == target.size)


ZERO = Const(where=lambda node: node.types[0].rank == 0 and bool(Value(node).array == 0))
TOP_BIT = Const(where=lambda node: node.types[0].rank == 0 and bool(Value(node).array < 0))


@rewrite(Op("Less", Op("BitwiseAnd", Op("Bitcast", "x", where=_keeps_the_sign), TOP_BIT), ZERO))
def lower_sign_bit(found: Match) -> list[Value]:
    return emit(found.node.name, lambda x: (x < 0) | (1 / x < 0), found["x"])
