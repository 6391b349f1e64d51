"""From TensorFlow's graphs to ours. Function calls are inlined and control dependencies dropped on the way."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tensorlap.converter.attributes import from_proto
from tensorlap.converter.graph import CONSTANT, RESOURCE, Graph, Node, TensorType, Value, constant, placeholder
from tensorlap.converter.load.model import LoadedModel
from tensorlap.converter.tf_private import function_body

CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
HARMLESS_EFFECTS = {"NoOp", "Assert", "PrintV2"}


def read_model(model: LoadedModel) -> Graph:
    inputs = {name: placeholder(name, TensorType.of(spec)) for name, spec in model.inputs.items()}
    arguments = [*inputs.values(), *map(_captured, model.traced.captured_inputs)]
    body = model.traced.graph
    effects: list[Node] = []
    outputs = _read(body, body.inputs, arguments, body.outputs, "", effects)
    return Graph(inputs, dict(zip(model.output_names, outputs, strict=True)), effects)


def emit(name: str, formula: Callable[..., tf.Tensor], *arguments: Value) -> Value:
    """Nodes that compute `formula(*arguments)`, where the formula is ordinary TensorFlow code."""
    with tf.Graph().as_default() as body:
        parameters = [tf.compat.v1.placeholder(value.type.dtype, value.type.shape) for value in arguments]
        result = formula(*parameters)
    return _read(body, parameters, arguments, [result], f"{name}/", [])[0]


def _captured(tensor: tf.Tensor) -> Value:
    if tensor.dtype == tf.resource:
        return Value(Node(RESOURCE, "resource", [], [TensorType(tf.resource, ())], {"handle": tensor}))
    return constant(tensor.numpy(), "captured", tensor.dtype)


def _read(
    body: tf.Graph,
    parameters: Sequence[tf.Tensor],
    arguments: Sequence[Value],
    results: Sequence[tf.Tensor],
    scope: str,
    effects: list[Node],
) -> list[Value]:
    values = {parameter.op.name: [argument] for parameter, argument in zip(parameters, arguments, strict=True)}
    # The cycles of TensorFlow 1 loops read an op before it is defined. They are refused later, by name.
    unresolved = Value(Node("NextIteration", f"{scope}while", [], [TensorType(tf.float32, None)]))

    def value_of(tensor: tf.Tensor) -> Value:
        return values[tensor.op.name][tensor.value_index] if tensor.op.name in values else unresolved

    for op in body.get_operations():
        if op.name in values:
            continue
        inputs = [value_of(tensor) for tensor in op.inputs]
        if op.type in CALLS:
            callee = function_body(body, op.get_attr("f").name)
            layer = op.name[: op.name.rfind("/") + 1]
            values[op.name] = _read(callee, callee.inputs, inputs, callee.outputs, scope + layer, effects)
        elif op.type == CONSTANT:
            values[op.name] = [constant(tf.make_ndarray(op.get_attr("value")), scope + op.name, op.outputs[0].dtype)]
        else:
            attrs = {key: from_proto(attr) for key, attr in op.node_def.attr.items() if not key.startswith("_")}
            node = Node(op.type, scope + op.name, inputs, [TensorType.of(tensor) for tensor in op.outputs], attrs)
            values[op.name] = node.outputs
            if not op.outputs and op.type not in HARMLESS_EFFECTS:
                effects.append(node)
    return [value_of(tensor) for tensor in results]
