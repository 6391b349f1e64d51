"""A variable that a call updates, as in a stateful layer → an input for its value, and an output for the next."""

from dataclasses import replace
from itertools import count

import tensorflow as tf

from tensorlap.converter.arrays import Array, Feed, Predictor, State
from tensorlap.converter.graph.assignments import ASSIGNED, CHANGED_BY, assigned_variables, resource_of, with_assigned
from tensorlap.converter.graph.nodes import Graph, Node, TensorType, Value, placeholder
from tensorlap.converter.graph.resources import Resource
from tensorlap.converter.sources.model import LoadedModel, read_ahead


def with_state_as_ports(model: LoadedModel) -> LoadedModel:
    model, graph = read_ahead(model)
    found = [(variable.attrs["resource"], variable.attrs[ASSIGNED].type.dtype) for variable in _followed(graph)]
    if not found:
        return replace(model, read=lambda: _with_ports(model.read(), []))

    taken = {*graph.inputs, *graph.outputs}
    names = (f"state_{number}" for number in count() if not {f"state_{number}", f"next_state_{number}"} & taken)
    variables = [_Variable(resource, dtype, name) for (resource, dtype), name in zip(found, names, strict=False)]
    state = [variable.state for variable in variables]

    def threaded(run: Predictor) -> Predictor:
        """A model that lives in Python is left with the state that it had."""

        def step(feed: Feed) -> dict[str, Array]:
            try:
                for variable in variables:
                    variable.write(feed[variable.state.input])
                return run(feed) | {variable.state.output: variable.read() for variable in variables}
            finally:
                for variable in variables:
                    variable.write(variable.state.initial)

        return step

    return replace(
        model,
        read=lambda: _with_ports(model.read(), state),
        answer=threaded(model.answer),
        runner=lambda device: threaded(model.runner(device)),
        state=state,
    )


class _Variable:
    def __init__(self, resource: Resource, dtype: tf.DType, name: str) -> None:
        self.read, self.write = resource.reader(dtype), resource.writer(dtype)
        self.state = State(name, f"next_{name}", self.read())


def _followed(graph: Graph) -> list[Node]:
    """The assigned variables that are only read whole, outside loops and branches. Others are marked as changed."""
    whole = with_assigned(graph)
    outside = set(whole.nodes())
    for node in whole.all_nodes():
        for variable in filter(None, map(resource_of, node.inputs)):
            is_plain_read = node.op in ("ReadVariableOp", "Identity") or variable.types[0].dtype != tf.resource
            if ASSIGNED in variable.attrs and not (is_plain_read and node in outside):
                variable.attrs.setdefault(CHANGED_BY, node.name)
    return [variable for variable in assigned_variables(graph) if CHANGED_BY not in variable.attrs]


def _with_ports(graph: Graph, state: list[State]) -> Graph:
    starts: dict[Node, Value] = {}
    for variable, each in zip(_followed(graph), state, strict=True):
        assigned = variable.attrs[ASSIGNED]
        shape = (
            each.initial.shape if tf.TensorShape(assigned.type.shape).is_compatible_with(each.initial.shape) else None
        )
        starts[variable] = placeholder(each.input, TensorType(assigned.type.dtype, shape))
        graph.inputs[each.input], graph.outputs[each.output] = starts[variable], assigned
    reads = {node: resource_of(node.inputs[0]) for node in graph.nodes() if node.op == "ReadVariableOp"}
    graph.substitute(
        {Value(node): starts[variable] for node, variable in reads.items() if variable in starts}
        | {Value(variable): start for variable, start in starts.items()}
    )
    return graph
