"""Run the passes that all targets share on a graph, and then one target's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tensorlap.common.progress import Announce
from tensorlap.converter.graph.fork import Fork
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.graph.rewrite import Gate, Site, Steps, run_passes
from tensorlap.converter.passes.order import FREEZE, LOWER, OPTIMISE, TIDY
from tensorlap.converter.report import PassLog
from tensorlap.converter.samples.generated import Sampler
from tensorlap.converter.targets.assessment import Assessment
from tensorlap.converter.verify.narrowing import narrowing_warnings


@dataclass(frozen=True)
class PassOrder:
    """What a target runs on a graph, after the passes that all share."""

    assess: Callable[[Graph], Assessment] = lambda graph: Assessment()  # of the user's own ops
    lower: Steps = ()  # to the target's ops
    optimise: Steps = ()  # `--no-optimize` leaves these out
    finish: Steps = ()  # whatever `optimise` would undo


@dataclass(frozen=True)
class Lowered:
    graph: Graph
    shared: Fork  # as it was before the target's own passes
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
    gate, for_speed = Gate(permits), set[str]()

    def speed_up(steps: Steps) -> None:
        before = set(logs)
        run_passes(steps if optimise else (), graph, logs, gate)
        for_speed.update(logs.keys() - before)

    sampler, warnings = freeze(graph, logs), narrowing_warnings(graph)
    assessment = passes.assess(graph)
    run_passes(LOWER, graph, logs)
    speed_up(OPTIMISE)
    shared = Fork(graph)
    run_passes(passes.lower, graph, logs)
    speed_up(passes.optimise)
    run_passes(passes.finish, graph, logs)
    every = [replace(log, is_for_speed=name in for_speed) for name, log in logs.items()]
    return Lowered(graph, shared, sampler, every, warnings, assessment, list(dict.fromkeys(gate.made)))
