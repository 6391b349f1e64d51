"""Give a draft its task, and the raw cases that check it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from tensorlap.bundle.tasks import classes_output
from tensorlap.common.errors import ConversionError
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.user_samples import UserSamples
from tensorlap.converter.sources.model import MODEL_REFUSALS, LoadedModel
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.tasks.answering import Answerer
from tensorlap.converter.tasks.choosing import Evidence, choose_task
from tensorlap.converter.tasks.outputs import outputs_in
from tensorlap.converter.tasks.raw_inputs import raw_inputs
from tensorlap.converter.verify.cases import CaseChecker

LOUDNESSES = (1, 30, -30, 1000, -1000)


def described(
    draft: Draft, model: LoadedModel, samples: UserSamples, options: SampleOptions, generate: Callable[[int], Feed]
) -> tuple[Draft, Evidence]:
    """With its task, and what that was chosen by."""
    state = {name for each in model.state for name in (each.input, each.output)}
    ports = [port for port in draft.outputs if port.name not in state]
    evidence = Evidence(
        inputs=[port for port in draft.inputs if port.name not in state],
        outputs=outputs_in(draft.document, ports, _answers(draft, model, generate)),
        labels=samples.labels,
        image=samples.image,
        text=samples.text,
        columns=samples.columns,
        tokenizer=next((each.settings for each in samples.tokenizers if each.kind == "hugging_face"), None),
    )
    return replace(draft, task=choose_task(evidence, options, model.task)), evidence


def with_raw_cases(
    draft: Draft,
    evidence: Evidence,
    model: LoadedModel,
    slots: Sequence[Slot],
    samples: UserSamples,
    generate: Callable[[int], Feed],
    announce: Announce,
) -> Draft:
    task = draft.task
    # An answer with state depends on all that came before it, and `answer` declines classes for each step or pixel.
    has_many_rows = any(each.name == classes_output(task) and not each.is_one_row for each in evidence.outputs)
    if not task or model.state or has_many_rows:
        return draft

    announce("Checking the whole way, from raw inputs to answers")
    is_as_it_came = task == model.task and samples.image == model.settings.image
    is_as_it_came &= samples.labels == model.settings.labels
    answerer = Answerer(task, slots, samples)
    with draft.running() as converted:
        pipeline, is_quantised = model.pipeline if is_as_it_came else None, draft.quantisation is not None
        checker = CaseChecker(
            answerer, model.answer, converted, pipeline, draft.tolerance, is_quantised, draft.rounding_tolerance
        )
        return replace(draft, raw_cases=checker.cases(raw_inputs(answerer, evidence, generate)))


def _answers(draft: Draft, model: LoadedModel, generate: Callable[[int], Feed]) -> Iterator[Mapping[str, Array]]:
    """For the samples, and then for ever larger inputs, on which a logit leaves the range of a share."""
    yield from (case.outputs for case in draft.cases)
    for seed, loudness in enumerate(LOUDNESSES):
        with suppress(*MODEL_REFUSALS, ConversionError):  # the last: a sample would be too large
            feed = {name: x * loudness if x.dtype.kind == "f" else x for name, x in generate(seed).items()}
            yield model.answer(feed)
