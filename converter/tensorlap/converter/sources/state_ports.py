"""Inputs and outputs that are a model's state already, as in a voice detector that hands its memory back."""

import re
from collections.abc import Mapping
from dataclasses import replace

import tensorflow as tf

from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import State
from tensorlap.converter.graph.nodes import Graph, TensorType
from tensorlap.converter.sources.model import LoadedModel, read_ahead

OF_STATE = re.compile(r"(?i).*(state|hidden|cell|memory).*|[hc]_?\d*(_?in)?")
# What the two names of a pair may differ by, as in state and stateN, h0 and hn, or state_in and new_state.
BEFORE = re.compile(r"(?i)^(in|input|initial|prev|past)[_.]|[_.]?(in|0)$")
AFTER = re.compile(r"(?i)^(out|output|final|next|new)[_.]|[_.]?(out|n|next|new)$")


def with_state_in_ports(
    model: LoadedModel, named: Mapping[str, str] | None, shapes: Mapping[str, object]
) -> LoadedModel:
    """`named` has an output for each such input. With None, they are told by their names. Each starts as zeros."""
    model, graph = read_ahead(model)
    pairs = _alike(graph) if named is None else named
    for name, output in pairs.items():
        if problem := _misfit(graph, name, output):
            raise ConversionError(f"--state pairs {name} with {output}, but {problem}.")
    if not pairs:
        return model
    if len(pairs) == len(graph.inputs):
        raise ConversionError("--state names every input, so there is nothing to run the model on. Leave one out.")
    # One stream has a batch of one.
    types = {name: _of_one_stream(graph.inputs[name].type, shapes.get(name)) for name in pairs}

    def read() -> Graph:
        graph = model.read()
        for name, each in types.items():
            graph.inputs[name].type = graph.inputs[name].type.refined(each)
        return graph

    found = [State(x, y, tf.zeros(types[x].shape, types[x].dtype).numpy()) for x, y in pairs.items()]
    return replace(model, read=read, state=[*model.state, *found])


def _alike(graph: Graph) -> dict[str, str]:
    pairs = {
        name: output
        for name, value in graph.inputs.items()
        for output in graph.outputs
        if OF_STATE.fullmatch(name)
        and AFTER.search(output)
        and AFTER.sub("", output, 1) in (name, BEFORE.sub("", name, 1))
        and not _misfit(graph, name, output)
        and (value.type.shape or ()).count(None) <= 1  # with more, it is a sequence
    }
    return pairs if len(set(pairs.values())) == len(pairs) < len(graph.inputs) else {}


def _misfit(graph: Graph, name: str, output: str) -> str | None:
    if name not in graph.inputs:
        return f"the model's inputs are {', '.join(graph.inputs)}"
    if output not in graph.outputs:
        return f"the model's outputs are {', '.join(graph.outputs)}"
    before, after = graph.inputs[name].type, graph.outputs[output].type
    fits = before.dtype == after.dtype != tf.string and tf.TensorShape(before.shape).is_compatible_with(after.shape)
    return None if fits else "they differ in type or shape. Name the output that is to be its next value"


def _of_one_stream(own: TensorType, given: object) -> TensorType:
    sizes = given if isinstance(given, list | tuple) and len(given) == own.rank else own.shape or ()
    return TensorType(own.dtype, tuple(fixed or size or 1 for fixed, size in zip(own.shape or (), sizes, strict=True)))
