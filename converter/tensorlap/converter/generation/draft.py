"""The bundle of a model that writes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tensorlap.bundle.manifest import CACHES_NOT_FOR_TFJS
from tensorlap.bundle.tfjs_model import OWN_MODEL_FORMAT, Json
from tensorlap.common.errors import TENSORS_ALONE, ConversionError
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Case
from tensorlap.converter.differences import TOLERANCE
from tensorlap.converter.generation.checking import stored_case
from tensorlap.converter.generation.converted import VERDICTS, Converted, convert_writer
from tensorlap.converter.generation.quantising import noise_in, quantise_writer
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.kernels import ports
from tensorlap.converter.options import ConvertOptions, SampleOptions
from tensorlap.converter.quantise.encodings import Choice
from tensorlap.converter.quantise.plan import Quantised
from tensorlap.converter.quantise.weights import Weight
from tensorlap.converter.samples.data_set import DataSet
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.texts import text_in
from tensorlap.converter.samples.user_samples import UserSamples, read_user_samples
from tensorlap.converter.sources.model import LoadedModel, versions_of
from tensorlap.converter.sources.writing import LOGITS, SOUND_INPUT, Passage, Prompt, Writer
from tensorlap.converter.targets.original_id import original_id
from tensorlap.converter.targets.packing import Draft
from tensorlap.converter.targets.quantised_draft import with_price
from tensorlap.converter.targets.tensorlap.integer_model import for_own_runtime_alone
from tensorlap.converter.targets.tensorlap.lowering import OwnGraph
from tensorlap.converter.targets.tfjs.heading import heading
from tensorlap.converter.verify.check import check_against_reference
from tensorlap.converter.verify.native import CPU, time_native
from tensorlap.converter.verify.reference import Answers

TEXT = "text"


def writing_draft(
    model: LoadedModel, writer: Writer, options: ConvertOptions, announce: Announce
) -> tuple[Draft, UserSamples]:
    _check_options(options)
    samples, prompts = _user_prompts(options.samples.over(model.settings))
    converted = convert_writer(model, writer, options.write.optimize, announce)
    passages, main = replace(converted.passages, own=prompts), converted.entries.main
    users = passages.users()
    stored = [*users, *((None, each) for each in converted.checked.values() if not isinstance(each.given, list))]
    cases = [_case(model, name, passage, converted) for name, passage in stored]
    check_against_reference(main, answers := Answers(cases, [], TOLERANCE))

    announce(f"Timing {model.framework.name}")
    draft = Draft(
        document=heading(OWN_MODEL_FORMAT),
        write_weights=lambda folder: [],
        inputs=ports(main.inputs),
        outputs=ports(main.outputs),
        cases=cases,
        tolerance=TOLERANCE,
        native=time_native(model, cases[0].inputs, CPU),
        backends=VERDICTS,
        passes=converted.passes,
        warnings=model.warnings,
        guards=converted.guards,
        versions=versions_of(model),
        original_id=original_id(main, {str(at): x.array for at, x in enumerate(main.nodes()) if x.array is not None}),
        task=converted.task,
        raw_cases=_raw_cases(converted, list(converted.logits.values()), answers.scale(LOGITS)),
    )
    own = OwnGraph(main, {}, converted.passes, [], converted.entries.cached)
    weights: Mapping[str, Weight] = {}
    choice: Choice = {}
    if options.write.quantises:
        offers, quantised = quantise_writer(
            converted.entries, passages, users, converted.task, options.write, announce, model.close
        )
        draft, weights, choice = _with_price(draft, converted, quantised), offers.by_name, quantised.choice
    samples = replace(
        samples,
        feeds=[(case.name, case.inputs) for case in cases],
        texts=[{TEXT: each.given} if isinstance(each.given, str) else {} for _, each in stored],
        tokenizers=[passages.tokenizer],
        data_set=DataSet(),  # so that nothing warns of those that are fitted on, as if they had been left out
    )
    return for_own_runtime_alone(draft, own, weights, choice, CACHES_NOT_FOR_TFJS, options.write), samples


def _check_options(options: ConvertOptions) -> None:
    write, samples = options.write, options.samples
    if (
        (write.layout, write.engine) != ("graph", "tensorlap")
        or write.for_tfjs
        or {"uint8", "uint16"} & {*write.quantize}
    ):
        raise ConversionError(
            "Only tensorlap's runtime generates text, and --layout, --engine, uint8 and uint16 are for TF.js. "
            f"Leave those out. {TENSORS_ALONE}"
        )
    if samples.truth is not None or write.max_accuracy_loss is not None:
        raise ConversionError(
            "A model that writes text has no truth to be scored by. Leave out --truth and --max-accuracy-loss."
        )
    if samples.labels or samples.activation or samples.task_output or samples.columns:
        raise ConversionError("A model that writes text takes no --labels, --activation, --task-output or --columns.")


def _user_prompts(options: SampleOptions) -> tuple[UserSamples, list[tuple[str | None, Prompt]]]:
    if options.sampling_rate:
        samples = read_user_samples(options, [Slot(SOUND_INPUT, np.float32, (1, None))])
        return samples, [(name, feed[SOUND_INPUT][0]) for name, feed in samples.feeds]
    samples = read_user_samples(options, [Slot(TEXT, object, (None, 1))])
    return samples, [(name, text_in(feed, TEXT)) for name, feed in samples.feeds]


def _case(model: LoadedModel, name: str | None, passage: Passage, converted: Converted) -> Case:
    """For `main`."""
    given = np.array([passage.prompt]) if passage.source is None else passage.source
    feed = dict.fromkeys(converted.entries.main.inputs, given)
    return Case(feed, model.answer(feed), name)


def _raw_cases(converted: Converted, logits: Sequence[Array], scale: float) -> list[Json]:
    return [stored_case(*each, rows, scale) for each, rows in zip(converted.checked.items(), logits, strict=True)]


def _with_price(draft: Draft, converted: Converted, quantised: Quantised) -> Draft:
    """A browser must then give what the weights give as they are stored."""
    entries, checked = converted.entries, converted.checked.values()

    def rows() -> list[Array]:
        firsts = [run_graph(entries.main, case.inputs)[LOGITS] for case in draft.cases]
        return [*firsts, *(run_graph(entries.teacher, entries.teacher_feed(each))[LOGITS] for each in checked)]

    with quantised.running():
        found = rows()
    cases = [replace(case, quantised={LOGITS: y}) for case, y in zip(draft.cases, found, strict=False)]
    scale = Answers(cases, [], TOLERANCE).scale(LOGITS)
    noise = quantised.noise and noise_in(lambda: np.concatenate(rows()), np.concatenate(found), quantised, scale)
    priced = with_price(draft, replace(quantised, cases=cases, noise=noise))
    return replace(priced, raw_cases=_raw_cases(converted, found[len(cases) :], scale))
