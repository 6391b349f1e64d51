"""ReadVariableOp(v)      → the value of v
ResourceGather(v, ids) → GatherV2(the value of v, ids, axis = batch_dims)
"""

import posixpath

import tensorflow as tf

from tensorlap.converter.graph.assignments import ASSIGNED, CHANGED_BY
from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import RESOURCE, Node, Value
from tensorlap.converter.graph.pattern import Match, Op
from tensorlap.converter.graph.rewrite import rewrite

READS = {"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"}


def is_unchanging(resource: Node) -> bool:
    return not {ASSIGNED, CHANGED_BY} & resource.attrs.keys()


@rewrite(Op(READS, Op(RESOURCE, name="variable", where=is_unchanging), ...))
def freeze_variables(found: Match) -> Value | list[Value]:
    node, variable = found.node, found["variable"].node
    name = node.name.removesuffix("/ReadVariableOp")
    resource = variable.attrs["resource"]
    own_name = posixpath.join(posixpath.dirname(name), resource.label) if resource.label else name
    weights: Value = resource.variable(own_name, node.attrs.get("dtype", tf.float32))
    if node.op == "ReadVariableOp":
        return weights
    if node.op == "VariableShape":
        return emit(name, lambda x: tf.shape(x, node.types[0].dtype), weights)
    if node.op == "ResourceGatherNd":
        return emit(name, tf.gather_nd, weights, node.inputs[1])
    depth = node.attrs["batch_dims"]
    return emit(
        name,
        lambda table, ids: tf.raw_ops.GatherV2(params=table, indices=ids, axis=depth, batch_dims=depth),
        weights,
        node.inputs[1],
    )


@rewrite(Op(RESOURCE, where=lambda node: is_unchanging(node) and node.types[0].dtype != tf.resource))
def freeze_plain_variables(found: Match) -> Value:
    """A variable of TensorFlow 1 is read as if it were a tensor."""
    weights: Value = found.node.attrs["resource"].variable(found.node.name, found.node.types[0].dtype)
    return weights
