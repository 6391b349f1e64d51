"""The conversion from end to end: load, rewrite, check, write."""

import statistics
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import keras
import tensorflow as tf

from tensorlap.converter import analysis
from tensorlap.converter.bundle import MANIFEST_FILE, read_bundle
from tensorlap.converter.destination import staged
from tensorlap.converter.kernels import ASYNCHRONOUS
from tensorlap.converter.load.dispatch import loaded
from tensorlap.converter.load.model import Feed
from tensorlap.converter.manifest import FORMAT, Manifest, Reference, usable_name
from tensorlap.converter.native import time_native, timing_device
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.report import Report
from tensorlap.converter.support import find_obstacles, refuse
from tensorlap.converter.writer import ports, write_model, write_reference


def run_pipeline(
    source: object,
    out: Path,
    options: LoadOptions,
    *,
    name: str | None,
    device: Literal["auto", "cpu"],
    announce: Callable[[str], None],
    description: str | None = None,
    labels: list[str] | None = None,
    feeds: Sequence[Feed] = (),
) -> Report:
    announce("Loading the model")
    native_device = timing_device(device)
    with ExitStack() as cleanup:
        with tf.device(native_device):  # puts a file's weights where they will be timed
            model = cleanup.enter_context(loaded(source, options))
        graph = analysis.read(model, options)
        lowered = analysis.lower(graph, announce)
        refuse(find_obstacles(graph), model.name)
        checked = analysis.check(model, lowered, announce, feeds)
        answers = checked.answers

        announce("Timing TensorFlow")
        native = time_native(model, answers.cases[0].inputs, native_device)

    announce("Writing the bundle")
    versions = {"tensorlap": version("tensorlap"), "tensorflow": tf.__version__, "keras": keras.__version__}
    with staged(out) as folder:
        manifest = Manifest(
            format=FORMAT,
            name=name or usable_name(model.name),
            description=description,
            labels=labels,
            inputs=ports(graph.inputs),
            outputs=ports(graph.outputs),
            weight_bytes=write_model(graph, folder, versions),
            reference=Reference(
                samples=write_reference(answers.cases, folder),
                tolerance=answers.tolerance,
                proves_nothing=len(answers.flaws()) == len(graph.outputs),
            ),
            native=native,
            backends=checked.backends,
            warnings=checked.warnings,
            versions=versions,
        )
        (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        bundle_id = read_bundle(folder).id
    return Report(
        path=out,
        id=bundle_id,
        name=manifest.name,
        inputs=manifest.inputs,
        outputs=manifest.outputs,
        weight_bytes=manifest.weight_bytes,
        native_ms=statistics.median(native.samples_ms),
        native_device=native.device_name,
        needs_async=any(node.op in ASYNCHRONOUS for node in graph.nodes()),
        backends=checked.backends,
        passes=lowered.passes,
        warnings=manifest.warnings,
    )
