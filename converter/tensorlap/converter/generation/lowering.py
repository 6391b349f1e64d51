"""The passes for one step of a model that writes, while its caches are still open."""

from collections import defaultdict
from dataclasses import replace

from tensorlap.converter.generation.tie_embeddings import tie_embeddings
from tensorlap.converter.graph.kernels import KERNELS
from tensorlap.converter.graph.nodes import INPUT, Graph, Node
from tensorlap.converter.graph.rewrite import Gate, run_passes
from tensorlap.converter.passes import order as shared
from tensorlap.converter.report import PassLog
from tensorlap.converter.targets.tensorlap import order as own
from tensorlap.converter.targets.tfjs.obstacles import Obstacles

# It moves a norm's scales into the next weights, whose blocks then hold values of very different sizes.
SPOILS_QUANTISING = "fold_scale_before"
# For each op, the inputs whose values decide its result's shape.
SIZES = {
    **dict.fromkeys(("BroadcastTo", "MirrorPad", "Pad", "PadV2", "Reshape", "SplitV", "Tile", "TopKV2"), (1,)),
    **dict.fromkeys(("Fill", "Unique", "Where"), (0,)),
    **{"Range": (0, 1, 2), "ScatterNd": (2,), "Slice": (1, 2), "StridedSlice": (1, 2, 3)},
}
CHANGING_SIZES = "It has sizes or branches that change from one token to the next, as a mixture of experts does"


def lower_step(graph: Graph, optimise: bool) -> list[PassLog]:
    logs: dict[str, PassLog] = {}
    run_passes((*shared.FREEZE, *shared.TIDY, *shared.LOWER, tie_embeddings), graph, logs)
    run_passes(shared.OPTIMISE if optimise else (), graph, logs, Gate(lambda site: site[0] != SPOILS_QUANTISING))
    run_passes(own.LOWER, graph, logs)
    # The moves last, to cancel those that are left between a cache and its attention.
    run_passes((*own.OPTIMISE, shared.MOVES) if optimise else (), graph, logs)
    return [replace(log, is_for_speed=name.startswith(("find_", "tie_"))) for name, log in logs.items()]


def obstacles_in(graph: Graph) -> Obstacles:
    """Each entry must be one plan, which the shapes of its inputs decide."""
    places: Obstacles = defaultdict(list)
    varying: set[Node] = set()
    for node in graph.nodes():
        if node.op == INPUT or (node.op != "Shape" and any(value.node in varying for value in node.inputs)):
            varying.add(node)
        if node.bodies or any(node.inputs[place].node in varying for place in SIZES.get(node.op, ())):
            places[CHANGING_SIZES].append(node.name)
        elif node.op not in KERNELS and not node.meaning:
            places[f"{node.op} cannot be converted, because {node.declined or 'no kernel runs it'}"].append(node.name)
    return places
