"""From the graph that all targets share to our runtime's, held to the model's own answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tensorlap.common.errors import ConversionError
from tensorlap.converter.graph.fork import Fork
from tensorlap.converter.graph.nodes import Graph, Node
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.report import PassLog
from tensorlap.converter.targets.tensorlap.entries import Entry
from tensorlap.converter.targets.tensorlap.order import LOWER, OPTIMISE
from tensorlap.converter.verify.check import check_against_reference
from tensorlap.converter.verify.reference import Answers

IN_PIECES = "It may be slower on our runtime: keeping its attention, norms and loops whole changed its answers."


@dataclass(frozen=True)
class OwnGraph:
    graph: Graph
    originals: dict[Node, Node]  # for each node that it started with, the same in the other target's graph
    passes: list[PassLog]
    warnings: list[str]
    entries: Mapping[str, Entry] = field(default_factory=dict)  # besides `main`


def own_graph(shared: Fork, answers: Answers, optimise: bool) -> OwnGraph:
    graph, originals = shared.branch()
    logs: dict[str, PassLog] = {}
    run_passes(LOWER, graph, logs)
    run_passes(OPTIMISE if optimise else (), graph, logs)
    # The other target's check has covered every op that both have.
    if logs["einsum_as_matmul"].rewrites or any(node.meaning for node in graph.all_nodes()):
        try:
            check_against_reference(graph, answers)
        except ConversionError:
            if not optimise:
                raise
            return replace(own_graph(shared, answers, optimise=False), warnings=[IN_PIECES])
    own = [replace(log, is_for_speed=name.startswith(("find_", "count_"))) for name, log in logs.items()]
    return OwnGraph(graph, originals, own, [])
