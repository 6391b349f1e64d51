"""Write one of our graphs as a SavedModel, with the ops that the user's model had."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.attributes import to_proto
from tensorlap.converter.graph.nodes import IF, LOOKUP, WHILE, Graph, Node
from tensorlap.converter.graph.tf_private import add_op
from tensorlap.converter.targets.names import plain_name

LARGEST_CONSTANT = 1024  # larger ones become variables, since a graph's own file is limited to 2 GiB


def signature_name(name: str) -> str:
    """A signature's inputs are passed as keywords."""
    return re.sub(r"\W", "_", plain_name(name))


def write_saved_model(graph: Graph, folder: Path) -> None:
    """The names of the graph's inputs must be `signature_name`s."""
    held = {node: resource for node in graph.all_nodes() if (resource := _resource(node)) is not None}

    def call(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        return dict(zip(graph.outputs, _build(graph, tensors, held), strict=True))

    specs = [tf.TensorSpec(value.type.shape, value.type.dtype, name) for name, value in graph.inputs.items()]
    module = tf.Module()
    module.held = list(held.values())
    module.serve = tf.function(call, input_signature=specs, autograph=False)
    tf.saved_model.save(module, str(folder), signatures=module.serve)


def _resource(node: Node) -> Any:
    if node.op == LOOKUP:
        keys, values = (tf.constant(x.array, x.type.dtype) for x in node.inputs[2:])
        unused = tf.zeros([], node.types[0].dtype)  # each lookup brings its own default
        return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), unused)
    if node.array is not None and node.array.size > LARGEST_CONSTANT and node.types[0].dtype.is_floating:
        return tf.Variable(node.array, trainable=False, dtype=node.types[0].dtype, name=plain_name(node.name))
    return None


def _build(graph: Graph, arguments: Sequence[tf.Tensor], held: dict[Node, Any]) -> list[tf.Tensor]:
    tensors = {value.node: [argument] for value, argument in zip(graph.parameters, arguments, strict=True)}
    for node in graph.nodes():
        if node not in tensors:
            with tf.name_scope(plain_name(node.name.rpartition("/")[0] or node.name)):
                tensors[node] = _op(node, [tensors[value.node][value.index] for value in node.inputs], held)
    return [tensors[value.node][value.index] for value in graph.results]


def _op(node: Node, inputs: list[tf.Tensor], held: dict[Node, Any]) -> list[tf.Tensor]:
    def body(name: str, arguments: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        return _build(node.bodies[name], arguments, held)

    if node.array is not None:
        return [tf.convert_to_tensor(held.get(node, node.array), node.types[0].dtype)]
    if node.op == LOOKUP:
        table = held[node].resource_handle
        found = tf.raw_ops.LookupTableFindV2(table_handle=table, keys=inputs[0], default_value=inputs[1])
        return [tf.ensure_shape(found, node.types[0].shape)]
    if node.op == WHILE:
        shapes = [tf.TensorShape(each.shape) for each in node.types]
        return list(tf.while_loop(lambda *x: body("cond", x)[0], lambda *x: body("body", x), inputs, shapes))
    if node.op == IF:
        then, otherwise = (lambda: body("then_branch", inputs[1:])), (lambda: body("else_branch", inputs[1:]))
        return list(tf.nest.flatten(tf.cond(tf.cast(inputs[0], tf.bool), then, otherwise)))
    return add_op(node.op, inputs, {key: to_proto(value) for key, value in node.attrs.items()})
