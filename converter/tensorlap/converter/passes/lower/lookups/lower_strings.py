"""Ops on strings → ops on numbers, with a Lookup before or after. Tables are the one part that all backends share.

x = "constant"         → Lookup(x, {"constant": 1}) ≠ 0
move(constant strings) → Lookup(move(0, 1, 2, …), the strings)
"""

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph.formulas import emit, same_op
from tensorlap.converter.graph.nodes import Node, Value, constant
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite
from tensorlap.converter.passes.freeze.freeze_tables import lookup


def _is_text(node: Node) -> bool:
    return bool(node.types[0].dtype == tf.string)


@rewrite(Op({"Equal", "NotEqual"}, "x", Const("word", where=lambda node: _is_text(node) and node.types[0].rank == 0)))
def lower_string_comparison(found: Match) -> list[Value]:
    name = found.node.name
    word = constant(found["word"].array.reshape(1), name, tf.string)
    is_word = lookup(name, found["x"], constant(0, name, tf.int32), word, constant([1], name, tf.int32))
    return emit(name, lambda x: tf.equal(x, int(found.node.op == "Equal")), is_word)


@rewrite(Op({"BroadcastTo", "GatherV2", "Tile"}, Const("strings", where=_is_text), ...))
def lower_string_moves(found: Match) -> Value:
    node, strings = found.node, found["strings"].array
    numbers = np.arange(strings.size, dtype=np.int32)
    [moved] = emit(node.name, lambda *rest: same_op(node, numbers.reshape(strings.shape), *rest), *node.inputs[1:])
    keys, values = constant(numbers, node.name), constant(strings.ravel(), node.name, tf.string)
    return lookup(node.name, moved, constant(b"", node.name, tf.string), keys, values)
