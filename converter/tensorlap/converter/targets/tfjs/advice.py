"""The options that get a refused model past its obstacles. Only those that have been tried on it are offered."""

import math
import posixpath
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import tensorflow as tf

from tensorlap.common.errors import ConversionError
from tensorlap.converter.graph.kernels import browser_type
from tensorlap.converter.graph.nodes import Graph, Node, Value, upstream
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.passes.tidy.infer_shapes import infer_shapes
from tensorlap.converter.sources.cut import find_value
from tensorlap.converter.sources.loading import read_graph, with_options
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.pins import likely_pins, pin_flags
from tensorlap.converter.targets.lowering import lower
from tensorlap.converter.targets.target import Target
from tensorlap.converter.targets.tfjs.obstacles import Obstacles, find_obstacles

WEIGHT_TYPES = (tf.float64, tf.float32, tf.float16, tf.bfloat16, tf.int8, tf.uint8)


def way_round(model: LoadedModel, options: LoadOptions, obstacles: Obstacles, target: Target) -> str | None:
    def converts(others: LoadOptions) -> bool:
        # Where the importer has made the user's cut, it is the cut model that gets a further one.
        imported = replace(model.as_imported or model, is_cut=False)
        try:
            changed = read_graph(with_options(imported, others), others)
            lower(changed, target.passes, lambda _: None, optimise=False)
        except ConversionError:
            return False
        return not find_obstacles(changed, target.ops)

    graph = model.read()
    pins = likely_pins({name: value.type for name, value in graph.inputs.items()})
    if pins and converts(replace(options, pins={**options.pins, **pins})):
        return f"It converts with its switches for training fixed. Add: {' '.join(pin_flags(pins))}"
    infer_shapes(graph)
    for cut in _cuts(graph, {name for names in obstacles.values() for name in names}):
        outputs = cut.outputs or options.outputs
        # The user's own cut may lie before the new one, or beside it.
        for inputs in dict.fromkeys([(*options.inputs, *cut.inputs), tuple(cut.inputs)]):
            if converts(replace(options, inputs=inputs, outputs=outputs)):
                sides = {"--inputs": inputs, "--outputs": outputs}
                flags = " ".join(f"{flag} {shlex.quote(','.join(names))}" for flag, names in sides.items() if names)
                return f"The rest converts, if JavaScript does those steps. Cut them off with: {flags}"
    return None


@dataclass(frozen=True)
class _Cut:
    inputs: Sequence[str]
    outputs: Sequence[str]


def _cuts(graph: Graph, places: set[str]) -> Iterator[_Cut]:
    """First with the whole layers that the obstacles are in, and then with their nodes alone."""
    nodes = graph.nodes()
    blocked = {node for node in nodes if node.inputs and _is_among(node, places)}
    layers = {posixpath.dirname(node.name) for node in blocked} - {""}
    whole = blocked | {node for node in nodes if node.inputs and any(node.name.startswith(f"{x}/") for x in layers)}
    live = _downstream(nodes, {value.node for value in graph.parameters})
    weight = _weights(graph)
    for removed in [whole, blocked][: 1 + (whole != blocked)]:
        # Each goes with the side of the model that holds less.
        early = {node for node in removed if weight(upstream(node.outputs)) <= weight(_downstream(nodes, {node}))}
        early = {node for node in early & live if node not in {value.node for value in graph.results}}
        before = set(upstream(map(Value, early))) & live
        after = _downstream(nodes, removed - before)
        starts = [x for node in nodes if node not in before | after for x in node.inputs if x.node in before]
        starts = [x for x in starts if x not in graph.parameters]
        ends = [x for node in nodes if node in after for x in node.inputs if x.node in live - after - before]
        ends = (
            [x for x in [*graph.results, *ends] if x.node not in after and x not in graph.parameters] if after else []
        )
        ends = [x for x in ends if x.node.op not in ("Shape", "Size") and browser_type(x.type.dtype)]
        rest = {node for node in live - before - after if node.inputs and node.op != "Identity"}
        # What is left must hold most of the weights, and give more than a branch's condition.
        gives_values = not ends or any(x.type.dtype != tf.bool for x in ends)
        if (starts or ends) and rest and gives_values and weight(rest) >= weight(before | after):
            yield _Cut(*([_name_of(graph, x) for x in dict.fromkeys(side)] for side in (starts, ends)))


def _is_among(node: Node, places: set[str]) -> bool:
    """What a pass makes of a node is named after it."""
    return any(place == node.name or place.startswith(f"{node.name}/") for place in places) or any(
        inner.name in places for body in node.bodies.values() for inner in body.all_nodes()
    )


def _downstream(nodes: Sequence[Node], starts: set[Node]) -> set[Node]:
    found = set(starts)
    for node in nodes:
        if any(value.node in found for value in node.inputs):
            found.add(node)
    return found


def _weights(graph: Graph) -> Callable[[Sequence[Node] | set[Node]], int]:
    """How many weights some nodes read, those in their loops and branches too."""

    def own(node: Node) -> int:
        shapes = [x.type.shape or () for x in node.inputs if x.type.dtype in WEIGHT_TYPES and _is_weight(x.node)]
        inner = [each for body in node.bodies.values() for each in body.nodes()]
        return sum(math.prod(size or 1 for size in shape) for shape in shapes) + sum(map(own, inner))

    sizes = {node: own(node) + 1000 * len(node.bodies) for node in graph.nodes()}
    return lambda nodes: sum(sizes[node] for node in nodes)


def _is_weight(node: Node) -> bool:
    return node.array is not None or node.op in ("ReadVariableOp", "ResourceGather")


def _name_of(graph: Graph, value: Value) -> str:
    """The plainest name that finds it: an output's, its outermost scope's, or its node's."""
    scopes = value.node.name.split("/")[:-1]
    exact = f"{value.node.name}:{value.index}" if len(value.node.types) > 1 else value.node.name
    for name in [*graph.outputs, *scopes]:
        try:
            if find_value(graph, name, graph.outputs) == value:
                return name
        except ConversionError:
            continue
    return exact
