"""From TensorFlow's graphs to ours. Function calls are inlined and control dependencies dropped on the way."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import tensorflow as tf

from tensorlap.converter.graph.assignments import follow, resource_of
from tensorlap.converter.graph.attributes import from_proto
from tensorlap.converter.graph.dataflow import MERGES, NEXT_ITERATIONS, SWITCHES, Block, Branch, Loop, steps_of
from tensorlap.converter.graph.execution import constant_value
from tensorlap.converter.graph.nodes import (
    CASE,
    CONSTANT,
    IF,
    WHILE,
    Graph,
    Node,
    TensorType,
    Value,
    constant,
    placeholder,
)
from tensorlap.converter.graph.tensor_arrays import as_list_op
from tensorlap.converter.graph.tf_private import function_body, is_function

CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
LOOPS, IFS, CASES = {"While", WHILE}, {"If", IF}, {"StatelessCase", CASE}
HANDS_ON = {"LoopCond", *MERGES, *NEXT_ITERATIONS, *SWITCHES}  # all that is left of these inside a block


@dataclass(frozen=True)
class _Place:
    scope: str
    always_runs: bool = True  # as opposed to inside a loop or branch


Body = Callable[[Sequence[Value], _Place], list[Value]]  # reads a function or a block, given its arguments


def read_graph(
    body: tf.Graph, given: Mapping[str, Value], results: Sequence[tf.Tensor], scope: str = ""
) -> list[Value]:
    """The values of `results`, where `given` stands in for the ops that it names."""
    parameters = [body.get_operation_by_name(name).outputs[0] for name in given]
    return _read_whole(body, parameters, results, list(given.values()), _Place(scope))


def _read_whole(
    body: tf.Graph,
    parameters: Sequence[tf.Tensor],
    results: Sequence[tf.Tensor],
    arguments: Sequence[Value],
    place: _Place,
) -> list[Value]:
    given = {parameter.op for parameter in parameters}
    block = Block([op for op in body.get_operations() if op not in given], parameters, results)
    return _read_block(block, arguments, place, getattr(body, "control_outputs", ()))


def _read_block(
    block: Block, arguments: Sequence[Value], place: _Place, effects: Sequence[tf.Operation] = ()
) -> list[Value]:
    values = {parameter.name: argument for parameter, argument in zip(block.parameters, arguments, strict=True)}
    for step in steps_of(block, effects):
        inputs, name = [values[tensor.name] for tensor in step.inputs], place.scope + step.name
        if isinstance(step, Loop):
            cond, body = (functools.partial(_read_block, each) for each in (step.cond, step.body))
            types = [TensorType(value.type.dtype, None) for value in inputs]
            outputs = _loop(name, inputs, types, cond, body, replace(place, always_runs=False))
            values |= {op.outputs[0].name: outputs[position] for op, position in step.exits.items()}
        elif isinstance(step, Branch):
            sides = [functools.partial(_read_block, side) for side in step.sides]
            outputs = _branch(name, inputs, sides, place, is_case=inputs[0].type.dtype != tf.bool)
            values |= {op.outputs[0].name: output for op, output in zip(step.merges, outputs, strict=True)}
        else:
            values |= {x.name: value for x, value in zip(step.outputs, _read_op(step, inputs, place), strict=True)}
    return [values[tensor.name] for tensor in block.results]


def _read_op(op: tf.Operation, inputs: list[Value], place: _Place) -> list[Value]:
    name, types = place.scope + op.name, [TensorType.of(tensor) for tensor in op.outputs]

    def function(callee: str) -> Body:
        body = function_body(op.graph, callee)
        return functools.partial(_read_whole, body, body.inputs, body.outputs)

    if op.type == CONSTANT:
        return [constant(tf.make_ndarray(op.get_attr("value")), name, op.outputs[0].dtype)]
    if op.type in CALLS or is_function(op.graph, op.type):
        callee = function(op.get_attr("f").name if op.type in CALLS else op.type)
        return callee(inputs, replace(place, scope=name[: name.rfind("/") + 1]))
    if op.type in LOOPS:
        cond, body = (function(op.get_attr(key).name) for key in ("cond", "body"))
        return _loop(name, inputs, types, cond, body, _Place(f"{name}/", always_runs=False))
    if op.type in IFS | CASES:
        sides = op.get_attr("branches") if op.type in CASES else map(op.get_attr, ("else_branch", "then_branch"))
        inside = replace(place, scope=f"{name}/")
        return _branch(name, inputs, [function(side.name) for side in sides], inside, op.type in CASES)
    if op.type in HANDS_ON or (op.type == "Identity" and inputs[0].type.dtype != types[0].dtype):  # the last: a flow
        return [inputs[0]] * len(types)
    if op.type.startswith("TensorArray") and (outputs := as_list_op(op, inputs, name)) is not None:
        return outputs
    if (outputs := follow(op, inputs, name, place.always_runs)) is not None:
        return outputs
    attrs = {key: from_proto(attr) for key, attr in op.node_def.attr.items() if not key.startswith("_")}
    return Node(op.type, name, inputs, types, attrs).outputs


def _loop(
    name: str, inputs: list[Value], types: list[TensorType], cond: Body, body: Body, place: _Place
) -> list[Value]:
    """A loop's variables may change shape, within `types`."""
    bodies = {key: _body(name, read, inputs, types, place) for key, read in (("cond", cond), ("body", body))}
    outputs = Node(WHILE, name, inputs, types, bodies=bodies).outputs
    return [_resource_or(value, output) for value, output in zip(inputs, outputs, strict=True)]


def _branch(name: str, inputs: list[Value], sides: Sequence[Body], place: _Place, is_case: bool) -> list[Value]:
    """A side that is never taken is not read, so what it would assign to does not count as changed."""
    choice, *arguments = inputs
    if (number := constant_value(choice)) is not None:
        taken = int(number) if is_case else int(number.all())
        return sides[taken if 0 <= taken < len(sides) else -1](arguments, place)
    types, inside = [value.type for value in arguments], replace(place, always_runs=False)
    bodies = [_body(name, read, arguments, types, inside) for read in sides]
    named = (
        {str(index): body for index, body in enumerate(bodies)}
        if is_case
        else {"then_branch": bodies[1], "else_branch": bodies[0]}
    )
    results = zip(*(body.results for body in bodies), strict=True)
    types = [functools.reduce(TensorType.relaxed, (value.type for value in each)) for each in results]
    return Node(CASE if is_case else IF, name, inputs, types, bodies=named).outputs


def _body(name: str, read: Body, arguments: Sequence[Value], types: Sequence[TensorType], place: _Place) -> Graph:
    parameters = [placeholder(f"{name}/argument", each) for each in types]
    seen_inside = [_resource_or(value, parameter) for value, parameter in zip(arguments, parameters, strict=True)]
    return Graph.body(parameters, read(seen_inside, place))


def _resource_or(value: Value, other: Value) -> Value:
    """A body reads a resource directly, so that its weights can be frozen."""
    resource = resource_of(value)
    return Value(resource) if resource else other
