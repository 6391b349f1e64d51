"""The inputs for which TF.js is not sure to give Python's answer, whatever the samples showed."""

from collections.abc import Collection, Iterable

from tensorlap.common.errors import first_few
from tensorlap.converter.graph.kernels import GPUS
from tensorlap.converter.graph.nodes import Graph, Node
from tensorlap.converter.graph.ranges import range_of
from tensorlap.converter.targets.assessment import Assessment, Caveat
from tensorlap.converter.targets.tfjs.integer_limits import integer_limits
from tensorlap.converter.targets.tfjs.obstacles import EVERY_BACKEND

LARGEST_ANGLE = 10_000
# Backends compute these from values near 1, such as exp(x), whose last digit is then the error.
COARSE_NEAR_ZERO = {"Asin", "Atanh", "Elu", "Erf", "Selu", "Sin", "Sinh", "Tan", "Tanh"}


def assess(graph: Graph) -> Assessment:
    nodes = graph.all_nodes()

    def named(ops: Collection[str]) -> list[Node]:
        return [node for node in nodes if node.op in ops]

    found = []
    if any(not value.type.is_static for value in graph.parameters):
        text = (
            "An input with no elements, such as a batch of 0, or smaller than a window, may throw or give stray values."
        )
        found.append(Caveat(EVERY_BACKEND, text))
    if any(value.type.dtype.is_floating for value in graph.parameters):
        found.append(Caveat(EVERY_BACKEND, "An input of NaN, infinity or more than 1e20 may give an ordinary number."))
    if angles := [node.name for node in named({"Cos", "Sin", "Tan"}) if range_of(node.inputs[0]).peak > LARGEST_ANGLE]:
        found.append(Caveat(GPUS, f"{first_few(angles)} can be wrong for angles past ±{LARGEST_ANGLE:,}."))
    if remainders := [node.name for node in named({"FloorMod"}) if node.types[0].dtype.is_floating]:
        found.append(Caveat(GPUS, f"{first_few(remainders)} can be wrong at or near a multiple of its divisor."))
    if coarse := sorted({node.op for node in named(COARSE_NEAR_ZERO)}):
        found.append(
            Caveat(EVERY_BACKEND, f"{first_few(coarse)} may be off by 1e-7, which shows in results below 1e-4.")
        )
    if soft := [node.name for node in named({"NonMaxSuppressionV5"}) if range_of(node.inputs[5]).high > 0]:
        found.append(Caveat(EVERY_BACKEND, f"{first_few(soft)} drops a box that is identical to a better one."))
    integers = integer_limits(graph)
    return Assessment([*integers.caveats, *found], integers.largest_ids)


def limits_in_words(caveats: Iterable[Caveat]) -> list[str]:
    """Those that no verdict mentions."""
    return [
        each.text if each.backends == EVERY_BACKEND else f"On {' and '.join(each.backends)}: {each.text}"
        for each in caveats
        if not each.is_doubt
    ]
