"""The conversion from end to end: load, sample, draft, quantise, score, time and write."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import tensorflow as tf

from tensorlap.common.errors import ConversionError, first_few
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Feed
from tensorlap.converter.describing import described, with_raw_cases
from tensorlap.converter.generation.draft import writing_draft
from tensorlap.converter.graph.choices import choices_of
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.options import ConvertOptions, SampleOptions
from tensorlap.converter.report import Report
from tensorlap.converter.samples.calibration import with_lifelike_feeds
from tensorlap.converter.samples.generated import Guess, Sampler
from tensorlap.converter.samples.images import feeds_of_free_size
from tensorlap.converter.samples.model_slots import slots_of
from tensorlap.converter.samples.texts import read_with_texts
from tensorlap.converter.samples.truths import KINDS_OF_TRUTH, Unfitting
from tensorlap.converter.samples.user_samples import UserSamples, read_user_samples
from tensorlap.converter.sources.loading import loaded, read_graph
from tensorlap.converter.sources.model import TENSORFLOW, LoadedModel, versions_of
from tensorlap.converter.targets.packing import Draft, pack
from tensorlap.converter.targets.table import TARGETS
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.verify.accuracy import Examiner
from tensorlap.converter.verify.cuda import unused_gpu_warnings
from tensorlap.converter.verify.native import time_native, timing_device

AS_YOLO = SampleOptions(image_range="0,1", image_resize="letterbox")


def run_pipeline(source: object, options: ConvertOptions, announce: Announce) -> Report:
    target = TARGETS[options.write.engine, options.write.layout]
    announce("Loading the model")
    with ExitStack() as cleanup:
        with tf.device(timing_device(options.device)):  # puts a file's weights where they will be timed
            model = cleanup.enter_context(loaded(source, replace(options.load, as_keras=target.reads_keras_layers)))
        if model.writer:
            draft, user_samples = writing_draft(model, model.writer, options, announce)
        else:
            draft, user_samples = drafted(model, options, announce, cleanup)
        announce("Writing the bundle")
        report = pack(draft, user_samples, model.name, options)
    # This is about the computer and not the model, so it stays out of the bundle.
    may_use_gpu = options.device == "auto" and model.framework is TENSORFLOW
    return replace(report, warnings=[*report.warnings, *unused_gpu_warnings()]) if may_use_gpu else report


def drafted(
    model: LoadedModel,
    options: ConvertOptions,
    announce: Announce,
    cleanup: ExitStack,
    feeds: Sequence[tuple[str, Feed]] = (),
) -> tuple[Draft, UserSamples]:
    """`feeds` stand in for the user's samples."""
    graph = read_graph(model, options.load)
    slots, generate = slots_of(model, graph), partial(Sampler(graph).feed, Guess())  # before any pass changes it
    choices = choices_of(graph)
    user_samples = UserSamples(list(feeds)) if feeds else samples_for(model, graph, options)
    examiner, user_samples = _examiner(model, graph, user_samples, options, announce)
    target = TARGETS[options.write.engine, options.write.layout]
    draft = target.draft(DraftContext(target, model, graph, user_samples, options, announce, cleanup, examiner))
    evidence = None
    if not feeds:
        given = options.samples.over(model.settings)
        if examiner and examiner.rule.assumed_labels:  # they belong to the output that was scored
            given = replace(given, task_output=given.task_output or examiner.output_of_floats)
        draft, evidence = described(draft, model, user_samples, given, generate)
    if draft.quantised:
        draft = draft.quantised(draft)
    if examiner:
        with draft.running() as converted:
            score, warnings = examiner.score(converted)
        draft = replace(draft, score=score, warnings=[*draft.warnings, *warnings])
    if evidence:
        draft = with_raw_cases(draft, evidence, model, slots, user_samples, generate, announce)

    announce(f"Timing {model.framework.name}")
    first = dict(zip(graph.inputs, draft.cases[0].inputs.values(), strict=True))
    native = time_native(model, first, timing_device(options.device))
    return replace(draft, native=native, versions=versions_of(model) | draft.versions, choices=choices), user_samples


def samples_for(model: LoadedModel, graph: Graph, options: ConvertOptions) -> UserSamples:
    given, slots = options.samples.over(model.settings), slots_of(model, graph)
    has_boxes_apart = any((y.type.shape or ())[2:] == (4,) for y in graph.outputs.values())
    if given.task == "object-detection" and not given.image and not has_boxes_apart:
        given = given.over(AS_YOLO)
    if tokenizers := model.tokenizers(graph):
        samples = read_with_texts(given, slots, tokenizers, partial(Sampler(graph).feed, Guess()))
    else:
        samples = read_user_samples(given, slots)
    if (options.write.quantises or model.has_integers or given.sampling_rate) and not given.given:
        samples = with_lifelike_feeds(samples, slots, Sampler(graph))
    own = [(None, feed) for feed in model.generated if feed.keys() == graph.inputs.keys()]
    return samples if samples.feeds else replace(samples, feeds=own or feeds_of_free_size(samples.image, slots))


def _examiner(
    model: LoadedModel, graph: Graph, samples: UserSamples, options: ConvertOptions, announce: Announce
) -> tuple[Examiner | None, UserSamples]:
    """Folders or a `y` that were not asked to be the truth may be something else, and then only cost a warning."""
    is_needed = options.write.max_accuracy_loss is not None
    if not samples.data_set.truths:
        if is_needed:
            raise ConversionError(f"--max-accuracy-loss needs samples with their truth: {KINDS_OF_TRUTH}.")
        return None, samples
    try:
        examiner = Examiner(model, graph, samples, options.samples.task_output, announce)
    except Unfitting as error:
        if is_needed or options.samples.truth is not None:
            raise
        cautions = [*samples.cautions, f"The samples were not scored. {error}"]
        return None, replace(samples, cautions=cautions, data_set=replace(samples.data_set, truths=()))
    if labels := examiner.rule.assumed_labels:
        order = f"{len(labels)} classes in alphabetical order: {first_few(labels)}"
        samples = replace(samples, labels=labels, readings=[*samples.readings, order])
    return examiner, samples
