"""LookupTableFindV2(table, x, default) → Lookup(x, default, the table's keys, its values)
LookupTableSizeV2(table)             → a constant
"""

import tensorflow as tf

from tensorlap.converter.graph.nodes import LOOKUP, RESOURCE, Node, TensorType, Value, constant
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import Decline, rewrite
from tensorlap.converter.passes.freeze.freeze_variables import is_unchanging


def lookup(name: str, x: Value, default: Value, keys: Value, values: Value) -> Value:
    return Value(Node(LOOKUP, name, [x, default, keys, values], [TensorType(values.type.dtype, x.type.shape)]))


@rewrite(Op("LookupTableFindV2", Op(RESOURCE, name="table", where=is_unchanging), "x", "default"))
def freeze_tables(found: Match) -> Value:
    node = found.node
    try:
        keys, values = found["table"].node.attrs["resource"].table(node.name, node.attrs["Tin"], node.attrs["Tout"])
    except (tf.errors.OpError, ValueError) as error:
        raise Decline("its table cannot be read") from error
    if keys.type.rank != 1 or values.type.rank != 1:
        raise Decline("its table's keys or values are not scalars")
    return lookup(node.name, found["x"], found["default"], keys, values)


@rewrite(Op("LookupTableSizeV2", Op(RESOURCE, name="table", where=is_unchanging)))
def freeze_table_sizes(found: Match) -> Value:
    return constant(found["table"].node.attrs["resource"].table_size(), found.node.name, tf.int64)
