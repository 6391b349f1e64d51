"""Divide a graph at chosen values. The parts hand tensors on by name."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from tensorlap.bundle.manifest import MAX_PARTS
from tensorlap.common.errors import ConversionError
from tensorlap.converter.graph.nodes import Graph, Node, Value, placeholder, upstream
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.passes.order import FREEZE
from tensorlap.converter.passes.tidy.infer_shapes import infer_shapes
from tensorlap.converter.sources.cut import find_value
from tensorlap.converter.split.lookups import after_lookups

EDGES_SHOWN = 12

Edge = tuple[Value, str]  # a value, and what reads it


def partition(graph: Graph, at: Sequence[str]) -> list[Graph]:
    """In the order they run. `graph` is used up."""
    infer_shapes(graph)
    named = _frozen(graph, {name: find_value(graph, name, graph.inputs | graph.outputs) for name in at})
    fed = _depending_on_inputs(graph)
    if idle := [name for name, value in named.items() if value.node not in fed]:
        raise ConversionError(f"{idle[0]} does not depend on the model's inputs. Cut at a layer's output instead.")
    cuts = _checked(graph, named, fed) if at else [_default_cut(graph, fed)]

    # The user's own name for a value comes last, so that it wins.
    wishes = {value: _title(value) for cut in cuts for value in cut} | {value: name for name, value in named.items()}
    names = {value: name for name, value in graph.inputs.items()}
    for value in (value for cut in cuts for value in cut if value not in names):
        name = wishes[value].replace(":", "_")
        while name in graph.outputs or name in names.values():
            name += "_"
        names[value] = name

    parts, given = [], list(graph.parameters)
    for ends in [*({names[value]: value for value in cut} for cut in cuts), graph.outputs]:
        parts.append(_between({names[value]: value for value in given}, ends))
        given += ends.values()
    return parts


def _frozen(graph: Graph, named: Mapping[str, Value]) -> dict[str, Value]:
    """Makes the weights constants, and follows the named values through that."""
    graph.outputs |= {f"\0{name}": value for name, value in named.items()}
    run_passes(FREEZE, graph, {})
    return {name: graph.outputs.pop(f"\0{name}") for name in named}


def _depending_on_inputs(graph: Graph) -> set[Node]:
    fed = {value.node for value in graph.parameters}
    for node in graph.nodes():
        if any(value.node in fed for value in node.inputs):
            fed.add(node)
    return fed


def _default_cut(graph: Graph, fed: set[Node]) -> list[Value]:
    """Whatever else the rest of the model reads from before the lookups is handed over with them."""
    if not (lookups := after_lookups(graph, fed)):
        raise ConversionError(
            "The model has no embedding lookup to cut after. Name a layer or node with --at; "
            "`tensorlap inspect --json` lists them."
        )
    before = (set(upstream(lookups)) & fed) - {value.node for value in graph.parameters}
    cut = list(dict.fromkeys(value for value, _ in _edges(graph.outputs, before) if value.node in before))
    _require_work_after(cut, graph)
    return cut


def _checked(graph: Graph, named: Mapping[str, Value], fed: set[Node]) -> list[list[Value]]:
    """The values that end each part but the last. Parts are peeled off from the outputs."""
    # An input that is named may be read on both sides.
    shared = {value for value in named.values() if value in graph.parameters}
    left = [value for value in dict.fromkeys(named.values()) if value not in shared]
    if not left:
        raise ConversionError("--at names only the model's inputs, so nothing comes before the cut. Name a layer.")
    _require_work_after(left, graph)
    cuts: list[list[Value]] = []
    ends, wanted = graph.outputs, set[Value]()
    while left:
        before = set(upstream(left)) & fed
        edges = [edge for edge in _edges(ends, before) if edge[0].node in before and edge[0] not in shared]
        if crossing := [edge for edge in edges if edge[0] not in left]:
            raise _not_separated(crossing)
        wanted |= {value for value, _ in edges}
        # A value that leads to a cut further back belongs to an earlier part.
        earlier = set(upstream(value for value in left if value not in wanted))
        cuts.insert(0, [value for value in left if value.node not in earlier])
        left = [value for value in left if value.node in earlier]
        if not cuts[0]:
            raise ConversionError(f"Nothing after the cut reads {_title(left[-1])}. Leave it out of --at.")
        ends = {_title(value): value for value in cuts[0]}
    if len(cuts) >= MAX_PARTS:
        raise ConversionError(f"That makes {len(cuts) + 1} parts, and the limit is {MAX_PARTS}. Name fewer nodes.")
    return cuts


def _require_work_after(cut: Collection[Value], graph: Graph) -> None:
    if all(value in cut for value in graph.results):
        raise ConversionError(
            "The cut is at the model's outputs, so nothing comes after it. Give --at an earlier node."
        )


def _edges(ends: Mapping[str, Value], before: Iterable[Node]) -> list[Edge]:
    """All that is read on the way from `before` to `ends`."""
    nodes = upstream(ends.values(), dict.fromkeys(before))
    inner = [(value, node.name) for node in nodes for value in node.inputs]
    return list(dict.fromkeys([*inner, *((value, f"the output {name}") for name, value in ends.items())]))


def _not_separated(edges: Sequence[Edge]) -> ConversionError:
    lines = [f"  - {_title(value)} → {reader}" for value, reader in edges[:EDGES_SHOWN]]
    lines += [f"  - and {len(edges) - EDGES_SHOWN} more"] if edges[EDGES_SHOWN:] else []
    options = " ".join(dict.fromkeys(f"--at {_title(value)}" for value, _ in edges[:EDGES_SHOWN]))
    return ConversionError(
        "\n".join(
            [
                "That cut does not separate the graph. These edges cross it:",
                *lines,
                f"Cut somewhere else, or hand those tensors over too by adding {options}",
            ]
        )
    )


def _title(value: Value) -> str:
    return f"{value.node.name}:{value.index}" if len(value.node.types) > 1 else value.node.name


def _between(starts: Mapping[str, Value], ends: Mapping[str, Value]) -> Graph:
    """A copy of the nodes from `starts` to `ends`. It takes only those of `starts` that it reads."""
    copies = {value: placeholder(name, value.type) for name, value in starts.items()}
    for node in upstream(ends.values(), {value.node: None for value in starts.values()}):
        copy = replace(node, inputs=[copies[value] for value in node.inputs], types=list(node.types))
        copies |= dict(zip(node.outputs, copy.outputs, strict=True))
    outputs = {name: copies[value] for name, value in ends.items()}
    used = set(upstream(outputs.values()))
    return Graph({name: copies[value] for name, value in starts.items() if copies[value].node in used}, outputs)
