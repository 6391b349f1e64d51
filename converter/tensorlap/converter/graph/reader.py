"""From TensorFlow's graphs to ours. Function calls are inlined and control dependencies dropped on the way."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.attributes import from_proto
from tensorlap.converter.graph.execution import constant_value
from tensorlap.converter.graph.nodes import (
    CASE,
    CONSTANT,
    IF,
    RESOURCE,
    WHILE,
    Graph,
    Node,
    TensorType,
    Value,
    constant,
    placeholder,
)
from tensorlap.converter.graph.tf_private import function_body, is_function

CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
CONTROL_FLOW = {"While": WHILE, WHILE: WHILE, "If": IF, IF: IF, "StatelessCase": CASE, CASE: CASE}
BODY_NAMES = {WHILE: ("cond", "body"), IF: ("then_branch", "else_branch")}
CHANGES_ITS_INPUT = {"Assign", "AssignAdd", "AssignSub", "ScatterUpdate", "ScatterAdd", "RngReadAndSkip"}

# None stands for the side of a TensorFlow 1 branch that is never taken.
Values = Sequence[Value | None]


def read_graph(
    body: tf.Graph, given: Mapping[str, Value], results: Sequence[tf.Tensor], scope: str = ""
) -> list[Value]:
    """The values of `results`, where `given` stands in for the ops that it names."""
    values: dict[str, Values] = {name: [value] for name, value in given.items()}
    untaken: set[str] = set()
    # The cycles of TensorFlow 1 loops read an op before it is defined. They are refused later, by name.
    unresolved = Value(Node("NextIteration", f"{scope}while", [], [TensorType(tf.float32, None)]))

    def value_of(tensor: tf.Tensor) -> Value | None:
        return values[tensor.op.name][tensor.value_index] if tensor.op.name in values else unresolved

    for op in body.get_operations():
        if op.name in values:
            continue
        inputs = [value_of(tensor) for tensor in op.inputs]
        taken = [value for value in inputs if value is not None]
        if op.type == "Merge" and len(taken) == 1:
            values[op.name] = [taken[0], constant(inputs.index(taken[0]), op.name, tf.int32)]
        elif len(taken) < len(inputs) or (untaken and any(other.name in untaken for other in op.control_inputs)):
            values[op.name] = [None] * len(op.outputs)
            untaken.add(op.name)
        else:
            values[op.name] = _read_op(body, op, taken, scope)
    return [value_of(tensor) or unresolved for tensor in results]


def _read_op(body: tf.Graph, op: tf.Operation, inputs: list[Value], scope: str) -> Values:
    name = scope + op.name
    if op.type == CONSTANT:
        return [constant(tf.make_ndarray(op.get_attr("value")), name, op.outputs[0].dtype)]
    if op.type in CALLS or is_function(body, op.type):
        callee = function_body(body, op.get_attr("f").name if op.type in CALLS else op.type)
        return _call(callee, inputs, name[: name.rfind("/") + 1])
    if op.type in CONTROL_FLOW:
        return _read_control_flow(body, op, inputs, name)
    if op.type in ("Switch", "RefSwitch") and (choice := constant_value(inputs[1])) is not None:
        return [None, inputs[0]] if choice else [inputs[0], None]
    if inputs and (op.type in CHANGES_ITS_INPUT or not op.outputs) and (resource := _resource_of(inputs[0])):
        resource.attrs["changed_by"] = name
    attrs = {key: from_proto(attr) for key, attr in op.node_def.attr.items() if not key.startswith("_")}
    return Node(op.type, name, inputs, [TensorType.of(tensor) for tensor in op.outputs], attrs).outputs


def _call(function: Any, arguments: Sequence[Value], scope: str) -> list[Value]:
    given = {parameter.op.name: argument for parameter, argument in zip(function.inputs, arguments, strict=True)}
    return read_graph(function, given, function.outputs, scope)


def _read_control_flow(outer: tf.Graph, op: tf.Operation, inputs: list[Value], name: str) -> list[Value]:
    kind = CONTROL_FLOW[op.type]
    types = [TensorType.of(tensor) for tensor in op.outputs]
    if kind == CASE:
        functions = {str(index): function for index, function in enumerate(op.get_attr("branches"))}
    else:
        functions = {key: op.get_attr(key) for key in BODY_NAMES[kind]}
    arguments = inputs if kind == WHILE else inputs[1:]
    # A loop's variables may change shape, within what its outputs declare.
    parameter_types = types if kind == WHILE else [value.type for value in arguments]
    resources = [Value(resource) if (resource := _resource_of(value)) else None for value in arguments]
    node = Node(kind, name, inputs, types)
    for key, function in functions.items():
        parameters = [placeholder(f"{name}/argument", each) for each in parameter_types]
        seen_inside = [resource or parameter for resource, parameter in zip(resources, parameters, strict=True)]
        node.bodies[key] = Graph.body(parameters, _call(function_body(outer, function.name), seen_inside, f"{name}/"))
    if kind != WHILE:
        return node.outputs
    return [resource or output for resource, output in zip(resources, node.outputs, strict=True)]


def _resource_of(value: Value) -> Node | None:
    while value.node.op == "Identity" and value.type.dtype == tf.resource:
        value = value.node.inputs[0]
    return value.node if value.node.op == RESOURCE else None
