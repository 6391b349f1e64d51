"""The conversion from end to end: load, sample, draft, time and write."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import keras
import tensorflow as tf

from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Feed
from tensorlap.converter.options import Job
from tensorlap.converter.report import Report
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.user_samples import Given, read_given
from tensorlap.converter.sources.loading import loaded, read_graph
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.targets.packing import Draft, pack
from tensorlap.converter.targets.table import TARGETS
from tensorlap.converter.targets.target import Subject
from tensorlap.converter.verify.native import time_native, timing_device


def run_pipeline(source: object, job: Job, announce: Announce) -> Report:
    target = TARGETS[job.write.engine, job.write.layout]
    announce("Loading the model")
    with ExitStack() as cleanup:
        with tf.device(timing_device(job.device)):  # puts a file's weights where they will be timed
            model = cleanup.enter_context(loaded(source, replace(job.load, as_keras=target.reads_keras_layers)))
        draft, given = drafted(model, job, announce, cleanup)
        announce("Writing the bundle")
        return pack(draft, given, model.name, job)


def drafted(
    model: LoadedModel, job: Job, announce: Announce, cleanup: ExitStack, feeds: Sequence[tuple[str, Feed]] = ()
) -> tuple[Draft, Given]:
    """`feeds` stand in for the job's samples."""
    graph = read_graph(model, job.load)
    slots = [Slot(name, x.type.dtype.as_numpy_dtype, x.type.shape or ()) for name, x in graph.inputs.items()]
    given = Given(list(feeds)) if feeds else read_given(job.samples, slots)
    target = TARGETS[job.write.engine, job.write.layout]
    draft = target.draft(Subject(target, model, graph, given, job, announce, cleanup))

    announce("Timing TensorFlow")
    first = dict(zip(graph.inputs, draft.cases[0].inputs.values(), strict=True))
    native = time_native(model, first, timing_device(job.device))
    versions = {"tensorflow": tf.__version__, "keras": keras.__version__, **draft.versions}
    return replace(draft, native=native, versions=versions), given
