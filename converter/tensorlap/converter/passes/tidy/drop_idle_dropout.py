"""Dropout that keeps everything, as it does once its rate is pinned → its input. U is uniform noise from [0, 1).

x · ⌊1 + U⌋,  x · Cast(U ≥ 0),  Select(U ≥ 0, x, 0) → x
"""

from tensorlap.converter.graph.nodes import Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

ADDS = ("Add", "AddV2")


def _other_than(node: Node, number: int) -> Node | None:
    """One operand, if the other is that number."""
    pairs = (node.inputs, node.inputs[::-1])
    return next((x.node for x, other in pairs if other.is_constant and other.array.tolist() == number), None)


def _is_uniform(node: Node | None) -> bool:
    """tf.random.uniform scales its noise by 1 and shifts it by 0."""
    while node is not None and node.op in (*ADDS, "Mul"):
        node = _other_than(node, int(node.op == "Mul"))
    return node is not None and node.op == "RandomUniform"


def _keeps_all(mask: Value) -> bool:
    node = mask.node.inputs[0].node if mask.node.op == "Cast" else mask.node
    if node.op == "Floor":
        return (total := node.inputs[0].node).op in ADDS and _is_uniform(_other_than(total, 1))
    return (
        node.op == "GreaterEqual" and _other_than(node, 0) is node.inputs[0].node and _is_uniform(node.inputs[0].node)
    )


@rewrite(Op({"Mul", "SelectV2"}, "a", "b", ...))
def drop_idle_dropout(found: Match) -> Value | None:
    pairs = [(found["a"], found["b"]), *([(found["b"], found["a"])] if found.node.op == "Mul" else [])]
    return next((x for mask, x in pairs if _keeps_all(mask) and x.type.rank != 0), None)
