"""From a source to a graph that TF.js can run and that gives the model's answers. Writes nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tensorlap.bundle.manifest import BackendVerdict
from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import Feed
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.graph.rewrite import run_passes
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.passes import FREEZE, SAFEGUARDS, TIDY, TO_KERNELS
from tensorlap.converter.passes.speed import OPTIMISE
from tensorlap.converter.report import PassLog
from tensorlap.converter.samples.generated import Sampler
from tensorlap.converter.sources.cut import fix_shapes
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.targets.tfjs.backend_support import Observer, judge_backends
from tensorlap.converter.verify.check import check_against_reference
from tensorlap.converter.verify.narrowing import narrowing_warnings
from tensorlap.converter.verify.reference import Answers, collect_answers


@dataclass(frozen=True)
class Lowered:
    graph: Graph
    sampler: Sampler
    passes: list[PassLog]
    warnings: list[str]


@dataclass(frozen=True)
class Checked:
    answers: Answers
    backends: dict[str, BackendVerdict]
    warnings: list[str]


def read(model: LoadedModel, options: LoadOptions) -> Graph:
    graph = model.read()
    if not graph.inputs:
        raise ConversionError(f"{model.name} takes no tensors, so there is nothing to run it on. Give it an input.")
    fix_shapes(graph, options.shapes)
    for name, value in graph.inputs.items():
        if value.type.shape is None:
            raise ConversionError(
                f"The input {name} has no shape. Give it one, as in --shape '{name}=?,224,224,3', "
                f"or '{name}=' for a scalar."
            )
    return graph


def freeze(graph: Graph, logs: dict[str, PassLog]) -> Sampler:
    """Leaves the ops that the user wrote, which tell best what inputs suit the model."""
    run_passes((*FREEZE, *TIDY), graph, logs)
    return Sampler(graph)


def lower(graph: Graph, announce: Callable[[str], None], optimise: bool = True) -> Lowered:
    announce("Rewriting the graph")
    logs: dict[str, PassLog] = {}
    sampler, warnings = freeze(graph, logs), narrowing_warnings(graph)
    run_passes(TO_KERNELS, graph, logs)
    shared = set(logs)
    run_passes(OPTIMISE if optimise else (), graph, logs)
    own = [logs.pop(name) for name in list(logs) if name not in shared]
    run_passes(SAFEGUARDS, graph, logs)
    return Lowered(graph, sampler, [*logs.values(), *(replace(log, is_for_speed=True) for log in own)], warnings)


def check(
    model: LoadedModel,
    lowered: Lowered,
    announce: Callable[[str], None],
    feeds: Sequence[tuple[str, Feed]] = (),
    quantising: bool = False,
) -> Checked:
    announce("Checking the answers")
    answers = collect_answers(model, lowered.graph, lowered.sampler, feeds, quantising)
    observer = Observer()
    check_against_reference(lowered.graph, answers, observer)
    warnings = [*model.warnings, *lowered.warnings, *answers.warnings]
    return Checked(answers, judge_backends(lowered.graph, observer), warnings)
