"""ReadVariableOp(v)      → the value of v
ResourceGather(v, ids) → GatherV2(the value of v, ids, axis = batch_dims)
"""

import tensorflow as tf

from tensorlap.converter.graph import RESOURCE, Value, constant
from tensorlap.converter.pattern import Match, Op
from tensorlap.converter.reader import emit
from tensorlap.converter.rewrite import rewrite


@rewrite(Op({"ReadVariableOp", "ResourceGather"}, Op(RESOURCE, name="variable"), ...))
def freeze_variables(found: Match) -> Value:
    node = found.node
    value = tf.raw_ops.ReadVariableOp(resource=found["variable"].node.attrs["handle"], dtype=node.attrs["dtype"])
    weights = constant(value.numpy(), node.name.removesuffix("/ReadVariableOp"), value.dtype)
    if node.op == "ReadVariableOp":
        return weights
    depth = node.attrs["batch_dims"]
    return emit(
        node.name,
        lambda table, ids: tf.raw_ops.GatherV2(params=table, indices=ids, axis=depth, batch_dims=depth),
        weights,
        node.inputs[1],
    )
