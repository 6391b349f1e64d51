"""Hold a lowered graph to the model's own answers, and say what each backend will make of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tensorlap.bundle.manifest import BackendSupport
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Feed
from tensorlap.converter.graph.rewrite import Site
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.loading import read_graph
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.targets.faulty_rewrites import without_faults
from tensorlap.converter.targets.lowering import Lowered, lower
from tensorlap.converter.targets.tfjs.backend_support import Observer, judge_backends
from tensorlap.converter.targets.tfjs.caveats import limits_in_words
from tensorlap.converter.targets.tfjs.order import PASSES
from tensorlap.converter.verify.check import Mismatch, check_against_reference
from tensorlap.converter.verify.reference import Answers, collect_answers


@dataclass(frozen=True)
class Checked:
    lowered: Lowered  # another than was given, if a rewrite had to go
    answers: Answers
    backends: dict[str, BackendSupport]
    warnings: list[str]
    limits: list[str]


def check(
    model: LoadedModel,
    options: LoadOptions,
    lowered: Lowered,
    announce: Announce,
    feeds: Sequence[tuple[str | None, Feed]] = (),
    quantising: bool = False,
) -> Checked:
    announce("Checking the answers")
    answers = collect_answers(model, lowered.graph, lowered.sampler, feeds, quantising, lowered.assessment.largest_ids)
    warnings = [*model.warnings, *lowered.warnings, *answers.warnings]

    def relower(permits: Callable[[Site], bool]) -> Lowered:
        return lower(read_graph(model, options), PASSES, lambda _: None, permits=permits)

    def is_right(candidate: Lowered) -> bool:
        try:
            check_against_reference(candidate.graph, answers)
        except Mismatch:
            return False
        return True

    try:
        check_against_reference(lowered.graph, answers, observer := Observer(lowered.graph))
    except Mismatch:
        announce("Looking for the rewrite that changed the answers")
        lowered, faults = without_faults(lowered, relower, is_right)
        check_against_reference(lowered.graph, answers, observer := Observer(lowered.graph))
        named = ", ".join(f"{name} at {node}" if node else name for name, node in faults)
        warnings.append(f"It may be a little slower without these rewrites, which changed its answers: {named}.")
    caveats = lowered.assessment.caveats
    backends = judge_backends(lowered.graph, observer, caveats)
    return Checked(lowered, answers, backends, warnings, limits_in_words(caveats))
