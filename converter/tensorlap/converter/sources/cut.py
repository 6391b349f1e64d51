"""Cut a model at named nodes, or fix its inputs' shapes."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import tensorflow as tf

from tensorlap.bundle.tasks import outputs_of
from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.arrays import State
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.nodes import Graph, Node, TensorType, Value, placeholder, upstream
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.passes.order import FREEZE
from tensorlap.converter.passes.tidy.infer_shapes import infer_shapes
from tensorlap.converter.sources.model import TENSORFLOW, LoadedModel

CHOICES_SHOWN = 8
GIVE_SIZES = "Give every size, the batch too, and change only the free ones."


def cut(model: LoadedModel, inputs: Sequence[str], outputs: Sequence[str]) -> LoadedModel:
    """The part has no source of its own, so its reference comes from its ops as they were read, on TensorFlow."""

    def part() -> Graph:
        graph = model.read()
        infer_shapes(graph)
        starts = {name: find_value(graph, name, graph.inputs) for name in inputs}
        updates = {each.output: graph.outputs.pop(each.output) for each in model.state}
        ends = {name: find_value(graph, name, graph.outputs) for name in outputs} or graph.outputs
        graph.outputs = ends | updates
        fed = {name: placeholder(name, value.type) for name, value in starts.items()}
        graph.substitute({starts[name]: value for name, value in fed.items()})
        run_passes(FREEZE, graph, {})
        used = _keep_only(graph, ends, model.state)
        if idle := [name for name, value in fed.items() if value.node not in used]:
            raise ConversionError(f"No output depends on {first_few(idle)}. Cut at a node before the outputs.")
        graph.inputs = {name: value for name, value in (graph.inputs | fed).items() if value.node in used}
        return graph

    original = part()
    keeps_task = model.task is not None and set(outputs_of(model.task)) <= original.outputs.keys()
    image = model.settings.image
    settings = SampleOptions(
        labels=model.settings.labels if keeps_task else None,
        image=image if image and image.input in original.inputs else None,
    )
    unchecked = f"A cut model is not compared with {model.framework.name}. Convert it whole too, to check the import."
    return replace(
        model,
        origin=None,
        task=model.task if keeps_task else None,
        pipeline=None,
        settings=settings,
        framework=TENSORFLOW,
        warnings=model.warnings if model.framework is TENSORFLOW else [*model.warnings, unchecked],
        read=part,
        state=[each for each in model.state if each.input in original.inputs],
        answer=lambda feed: run_graph(original, feed),
        as_published=None,
        runner=lambda _: lambda feed: run_graph(original, feed),
    )


def _keep_only(graph: Graph, ends: Iterable[str], state: Sequence[State]) -> set[Node]:
    """Those outputs, and the updates of the state that they read. Returns the nodes that are still in use."""
    kept = list(ends)
    while True:
        used = set(upstream(graph.outputs[name] for name in kept))
        if not (
            more := [each.output for each in state if graph.inputs[each.input].node in used and each.output not in kept]
        ):
            graph.outputs = {name: graph.outputs[name] for name in kept}
            return used
        kept += more


def fix_shapes(graph: Graph, shapes: Mapping[str, Sequence[int | None]]) -> None:
    for name, shape in shapes.items():
        if not name and len(graph.inputs) > 1:
            raise ConversionError(f"The model has the inputs {', '.join(graph.inputs)}. Write --shape NAME=SIZES.")
        name = name or next(iter(graph.inputs))
        if name not in graph.inputs:
            raise ConversionError(f"--shape names {name}, but the model's inputs are {', '.join(graph.inputs)}.")
        value = graph.inputs[name]
        if not tf.TensorShape(value.type.shape).is_compatible_with(shape):
            raise ConversionError(
                f"--shape gives {name} {_sizes(shape)}, but it is {_sizes(value.type.shape or ())}. "
                + ("Its sizes are fixed, so export it again with others." if value.type.is_static else GIVE_SIZES)
            )
        value.type = value.type.refined(TensorType(value.type.dtype, tuple(shape)))


def _sizes(shape: Iterable[int | None]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def find_value(graph: Graph, name: str, ports: Mapping[str, Value]) -> Value:
    """By an input's or output's name, a node's, or a layer's."""
    if name in ports:
        return ports[name]
    stem, _, index = name.rpartition(":")
    stem, number = (stem, int(index)) if stem and index.isdecimal() else (name, 0)
    nodes = graph.nodes()
    if exact := [node for node in nodes if node.name == stem and number < len(node.types)]:
        return Value(exact[-1], number)
    inside = re.compile(f"(^|/){re.escape(name)}($|[/.])")  # PyTorch's modules nest with dots
    results = _results_of(graph, {node for node in nodes if inside.search(node.name)})
    if len(results) > 1:
        choices = ", ".join(f"{value.node.name}:{value.index}" for value in results[:CHOICES_SHOWN])
        raise ConversionError(f"{name} gives {len(results)} tensors. Name the one you mean: {choices}.")
    if not results:
        names = {*ports, *(part for node in nodes for part in (node.name, *node.name.split("/")[:-1]))}
        near = difflib.get_close_matches(stem, sorted(names))
        raise ConversionError(
            f"The model has no layer or node {name}. "
            + (f"Did you mean {' or '.join(near)}?" if near else "`tensorlap inspect --json` lists its nodes.")
        )
    return results[0]


def _results_of(graph: Graph, layer: set[Node]) -> list[Value]:
    """What the rest of the model reads from a layer, weights aside."""
    read = [*graph.results, *(value for node in graph.nodes() if node not in layer for value in node.inputs)]
    inputs = {value.node for value in graph.parameters}
    return [value for value in dict.fromkeys(read) if value.node in layer and inputs.intersection(upstream([value]))]
