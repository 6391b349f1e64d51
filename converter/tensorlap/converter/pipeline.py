"""The conversion from end to end: load, sample, draft, time and write."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import keras
import tensorflow as tf

from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Feed
from tensorlap.converter.options import ConvertOptions
from tensorlap.converter.report import Report
from tensorlap.converter.samples.model_slots import slots_of
from tensorlap.converter.samples.user_samples import UserSamples, read_user_samples
from tensorlap.converter.sources.loading import loaded, read_graph
from tensorlap.converter.sources.model import TENSORFLOW, LoadedModel
from tensorlap.converter.targets.packing import Draft, pack
from tensorlap.converter.targets.table import TARGETS
from tensorlap.converter.targets.target import DraftContext
from tensorlap.converter.verify.cuda import unused_gpu_warnings
from tensorlap.converter.verify.native import time_native, timing_device


def run_pipeline(source: object, options: ConvertOptions, announce: Announce) -> Report:
    target = TARGETS[options.write.engine, options.write.layout]
    announce("Loading the model")
    with ExitStack() as cleanup:
        with tf.device(timing_device(options.device)):  # puts a file's weights where they will be timed
            model = cleanup.enter_context(loaded(source, replace(options.load, as_keras=target.reads_keras_layers)))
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
    samples = options.samples.over(model.settings)
    user_samples = UserSamples(list(feeds)) if feeds else read_user_samples(samples, slots_of(model, graph))
    target = TARGETS[options.write.engine, options.write.layout]
    draft = target.draft(DraftContext(target, model, graph, user_samples, options, announce, cleanup))

    announce(f"Timing {model.framework.name}")
    first = dict(zip(graph.inputs, draft.cases[0].inputs.values(), strict=True))
    native = time_native(model, first, timing_device(options.device))
    versions = {"tensorflow": tf.__version__, "keras": keras.__version__, **model.framework.versions, **draft.versions}
    return replace(draft, native=native, versions=versions), user_samples
