"""Run a target's passes on a graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tensorlap.common.progress import Announce
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.graph.rewrite import Gate, Site, Steps, run_passes
from tensorlap.converter.passes.order import FREEZE, TIDY
from tensorlap.converter.report import PassLog
from tensorlap.converter.samples.generated import Sampler
from tensorlap.converter.targets.assessment import Assessment
from tensorlap.converter.verify.narrowing import narrowing_warnings


@dataclass(frozen=True)
class PassOrder:
    """What runs on a graph once it is frozen and tidied."""

    assess: Callable[[Graph], Assessment] = lambda graph: Assessment()  # changes nothing
    lower: Steps = ()  # to the target's ops
    optimise: Steps = ()  # `--no-optimize` leaves these out
    finish: Steps = ()  # whatever `optimise` would undo


@dataclass(frozen=True)
class Lowered:
    graph: Graph
    sampler: Sampler
    passes: list[PassLog]
    warnings: list[str]
    assessment: Assessment
    speedups: list[Site]


def freeze(graph: Graph, logs: dict[str, PassLog]) -> Sampler:
    """Leaves the ops that the user wrote, which tell best what inputs suit the model."""
    run_passes((*FREEZE, *TIDY), graph, logs)
    return Sampler(graph)


def lower(
    graph: Graph,
    passes: PassOrder,
    announce: Announce,
    optimise: bool = True,
    permits: Callable[[Site], bool] = lambda site: True,
) -> Lowered:
    """`permits` chooses among the rewrites for speed."""
    announce("Rewriting the graph")
    logs: dict[str, PassLog] = {}
    sampler, warnings = freeze(graph, logs), narrowing_warnings(graph)
    assessment = passes.assess(graph)
    run_passes(passes.lower, graph, logs)
    shared, gate = set(logs), Gate(permits)
    run_passes(passes.optimise if optimise else (), graph, logs, gate)
    own = [logs.pop(name) for name in list(logs) if name not in shared]
    run_passes(passes.finish, graph, logs)
    every = [*logs.values(), *(replace(log, is_for_speed=True) for log in own)]
    return Lowered(graph, sampler, every, warnings, assessment, list(dict.fromkeys(gate.made)))
