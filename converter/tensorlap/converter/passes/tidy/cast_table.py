"""Cast(Gather(a table of bytes), float32) → Gather(Cast(the table, float32))

A browser would hold the bytes as 32-bit integers. As whole floats they can be stored in int8, and read as that.
"""

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit, same_op
from tensorlap.converter.graph.nodes import Value, constant
from tensorlap.converter.graph.pattern import Const, Match, Op
from tensorlap.converter.graph.rewrite import rewrite

OF_BYTES = Const("table", where=lambda node: node.types[0].dtype in (tf.int8, tf.uint8))


@rewrite(Op("Cast", Op("GatherV2", OF_BYTES, "ids", "axis"), where=lambda node: node.types[0].dtype == tf.float32))
def cast_table(found: Match) -> list[Value]:
    gather, table = found.node.inputs[0].node, found["table"]
    floats = constant(table.array, table.node.name, tf.float32)
    return emit(gather.name, lambda *inputs: same_op(gather, *inputs), floats, found["ids"], found["axis"])
