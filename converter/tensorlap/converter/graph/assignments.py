"""Follow what a call assigns to its variables, while its ops are read in order.

A variable's node gets the attribute ASSIGNED, the value that it holds from then on. A change that cannot be followed,
such as one inside a loop, gives it CHANGED_BY instead, the name of the op, and the model is refused.
"""

from collections.abc import Sequence

import tensorflow as tf

from tensorlap.converter.graph.nodes import RESOURCE, Graph, Node, TensorType, Value, upstream

ASSIGNED, CHANGED_BY = "assigned", "changed_by"
# And the op that combines the old value with the given one.
ASSIGNMENTS = {
    f"Assign{kind}{suffix}": op
    for kind, op in (("", None), ("Add", "AddV2"), ("Sub", "Sub"))
    for suffix in ("", "VariableOp")
}
CHANGES_ITS_INPUT = {*ASSIGNMENTS, "ScatterUpdate", "ScatterAdd", "RngReadAndSkip"}


def resource_of(value: Value) -> Node | None:
    while value.node.op == "Identity" and value.type.dtype == tf.resource:
        value = value.node.inputs[0]
    return value.node if value.node.op == RESOURCE else None


def follow(op: tf.Operation, inputs: Sequence[Value], name: str, always_runs: bool) -> list[Value] | None:
    """The outputs of an op that assigns to a variable or reads an assigned one. None for any other op."""
    if not inputs or (variable := resource_of(inputs[0])) is None:
        return None
    if always_runs and op.type in ASSIGNMENTS:
        value = inputs[1]
        if combine := ASSIGNMENTS[op.type]:
            operands = [_held(variable, value.type, name), value]
            value = Value(Node(combine, name, operands, [value.type], {"T": value.type.dtype}))
        variable.attrs[ASSIGNED] = value
        return [value] * len(op.outputs)
    is_read = op.type == "ReadVariableOp" or (op.type == "Identity" and inputs[0].type.dtype != tf.resource)
    if always_runs and is_read and ASSIGNED in variable.attrs:
        return [variable.attrs[ASSIGNED]]
    is_stale = ASSIGNED in variable.attrs and op.type != "Identity"
    if is_stale or op.type in CHANGES_ITS_INPUT or not op.outputs:
        variable.attrs[CHANGED_BY] = name
    return None


def assigned_variables(graph: Graph) -> list[Node]:
    """Those whose values from before the call reach the outputs, in this call or in a later one."""
    seen: dict[Node, None] = {}
    pending = graph.results
    while pending:
        nodes = upstream(pending, seen)
        seen |= dict.fromkeys(nodes)
        pending = [node.attrs[ASSIGNED] for node in nodes if ASSIGNED in node.attrs]
    return [node for node in seen if ASSIGNED in node.attrs]


def with_assigned(graph: Graph) -> Graph:
    """The same nodes, and those that only compute what the variables are assigned."""
    return Graph.body(graph.parameters, [*graph.results, *(node.attrs[ASSIGNED] for node in assigned_variables(graph))])


def _held(variable: Node, tensor_type: TensorType, name: str) -> Value:
    assigned: Value | None = variable.attrs.get(ASSIGNED)
    if assigned is not None:
        return assigned
    if variable.types[0].dtype != tf.resource:  # as in TensorFlow 1
        return Value(variable)
    return Value(Node("ReadVariableOp", name, [Value(variable)], [tensor_type], {"dtype": tensor_type.dtype}))
