"""Give a draft its task, and the raw cases that check it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tensorlap.bundle.tasks import classes_output
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Feed
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.user_samples import UserSamples
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.tasks.answering import Answerer
from tensorlap.converter.tasks.choosing import Evidence, choose_task
from tensorlap.converter.tasks.outputs import outputs_in
from tensorlap.converter.tasks.raw_inputs import raw_inputs
from tensorlap.converter.verify.cases import CaseChecker


def with_task(
    draft: Draft,
    model: LoadedModel,
    slots: Sequence[Slot],
    samples: UserSamples,
    options: SampleOptions,
    generate: Callable[[int], Feed],
    announce: Announce,
) -> Draft:
    state = {name for each in model.state for name in (each.input, each.output)}
    evidence = Evidence(
        inputs=[port for port in draft.inputs if port.name not in state],
        outputs=outputs_in(draft.document, [x for x in draft.outputs if x.name not in state], draft.cases[0].outputs),
        labels=samples.labels,
        image=samples.image,
        text=samples.text,
        columns=samples.columns,
        tokenizer=next((each.settings for each in samples.tokenizers if each.kind == "hugging_face"), None),
    )
    task = choose_task(evidence, options, model.task)
    # An answer with state depends on all that came before it, and `answer` declines classes for each step or pixel.
    has_many_rows = any(each.name == classes_output(task) and not each.is_one_row for each in evidence.outputs)
    if not task or model.state or has_many_rows:
        return replace(draft, task=task)

    announce("Checking the whole way, from raw inputs to answers")
    is_as_it_came = task == model.task and samples.image == model.settings.image
    is_as_it_came &= samples.labels == model.settings.labels
    answerer = Answerer(task, slots, samples)
    with draft.running() as converted:
        pipeline, is_quantised = model.pipeline if is_as_it_came else None, draft.quantisation is not None
        checker = CaseChecker(answerer, model.answer, converted, pipeline, draft.tolerance, is_quantised)
        return replace(draft, task=task, raw_cases=checker.cases(raw_inputs(answerer, evidence, generate)))
