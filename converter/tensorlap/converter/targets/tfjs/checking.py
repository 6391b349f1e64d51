"""Hold a lowered graph to the model's own answers, and say what each backend will make of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tensorlap.bundle.manifest import BackendSupport
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Feed
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.targets.lowering import Lowered
from tensorlap.converter.targets.tfjs.backend_support import Observer, judge_backends
from tensorlap.converter.verify.check import check_against_reference
from tensorlap.converter.verify.reference import Answers, collect_answers


@dataclass(frozen=True)
class Checked:
    answers: Answers
    backends: dict[str, BackendSupport]
    warnings: list[str]


def check(
    model: LoadedModel,
    lowered: Lowered,
    announce: Announce,
    feeds: Sequence[tuple[str, Feed]] = (),
    quantising: bool = False,
) -> Checked:
    announce("Checking the answers")
    answers = collect_answers(model, lowered.graph, lowered.sampler, feeds, quantising)
    observer = Observer()
    check_against_reference(lowered.graph, answers, observer)
    warnings = [*model.warnings, *lowered.warnings, *answers.warnings]
    return Checked(answers, judge_backends(lowered.graph, observer), warnings)
