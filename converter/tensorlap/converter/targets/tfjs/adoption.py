"""Make a bundle of a TF.js model that came with no Python source."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tensorlap.bundle.manifest import Port
from tensorlap.bundle.own_graph import POINTER, copy_graph, graph_files
from tensorlap.bundle.tfjs_model import TfjsModel, read_tfjs_model, state_of
from tensorlap.bundle.tfjs_ports import declared_ports, id_limit, stored_extras
from tensorlap.common.errors import ConversionError
from tensorlap.converter.arrays import NUMPY_TYPES, Array, Case, check_sample_size
from tensorlap.converter.options import ConvertOptions, LoadOptions, SampleOptions, WriteOptions
from tensorlap.converter.report import Report
from tensorlap.converter.samples.slot import Slot, show
from tensorlap.converter.samples.user_samples import read_user_samples
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.targets.packing import Draft, pack
from tensorlap.converter.tasks.choosing import Evidence, choose_task
from tensorlap.converter.tasks.outputs import outputs_in

SAMPLE_COUNT, FREE_SIZE, FREE_IMAGE_SIZE, TOLERANCE = 3, 64, 224, 1e-3
WORDS = np.array([b"lorem", b"ipsum", b"dolor"], object)


def adopt(source: ModelFile, options: ConvertOptions) -> Report:
    reading = (options.load.signature, options.load.inputs, options.load.outputs, options.load.tags)
    if any(reading) or options.write != WriteOptions():
        raise ConversionError(
            f"{source.path} is a TF.js model already, so it takes only --name, --shape, --sample, --labels, and the "
            "--task and --image options. To change the model itself, convert the one that it was made from."
        )
    model = read_tfjs_model(source.path)
    inputs, outputs = declared_ports(model)
    inputs = list(_with_shapes(inputs, options.load))
    slots = [Slot(port.name, NUMPY_TYPES[port.dtype], port.shape or ()) for port in inputs]
    extras = stored_extras(model)
    own = read_user_samples(options.samples.over(SampleOptions(labels=extras.labels, image=extras.image)), slots)
    if own.data_set.truths:
        own.cautions.append("A TF.js model is scored in a browser: give the samples to `tensorlap bench --sample`.")
    user_samples = replace(own, columns=own.columns or extras.columns)
    state = {each[side] for each in state_of(model.document) for side in ("input", "output")}
    evidence = Evidence(
        inputs=[port for port in inputs if port.name not in state],
        outputs=outputs_in(model.document, [port for port in outputs if port.name not in state], []),
        labels=user_samples.labels,
        image=user_samples.image,
        columns=user_samples.columns,
    )
    draft = Draft(
        document={key: value for key, value in model.document.items() if key not in ("weightsManifest", POINTER)},
        write_weights=model.copy_weights,
        write_own_graph=partial(copy_graph, model) if graph_files(model) else None,
        inputs=inputs,
        outputs=outputs,
        cases=[Case(feed, {}, name) for name, feed in user_samples.feeds] or generated_cases(model, slots),
        tolerance=TOLERANCE,
        against="cpu",
        layout=model.layout,
        engine=None,
        task=choose_task(evidence, options.samples, extras.task),
    )
    return pack(draft, user_samples, source.name, options)


def _with_shapes(inputs: list[Port], options: LoadOptions) -> Iterator[Port]:
    names = [port.name for port in inputs]
    shapes = {name or (names[0] if len(names) == 1 else ""): list(shape) for name, shape in options.shapes.items()}
    if shapes.keys() - set(names):
        raise ConversionError(f"The model has the inputs {', '.join(names)}. Write --shape NAME=SIZES.")
    for port in inputs:
        if (wanted := shapes.get(port.name, port.shape)) is None:
            raise ConversionError(
                f"The input {port.name} has no shape. Make a bundle of the model with one, as in "
                f"tensorlap convert model.json OUT --shape '{port.name}=1,224,224,3'."
            )
        declared = wanted if port.shape is None else port.shape
        if len(declared) != len(wanted) or any(a and b and a != b for a, b in zip(declared, wanted, strict=True)):
            raise ConversionError(f"--shape gives {port.name} {show(wanted)}, but it is {show(declared)}.")
        yield port.model_copy(update={"shape": [a or b for a, b in zip(declared, wanted, strict=True)]})


def generated_cases(model: TfjsModel, slots: list[Slot]) -> list[Case]:
    rng, ids = np.random.default_rng(0), id_limit(model)

    def values(slot: Slot) -> Array:
        free = FREE_IMAGE_SIZE if len(slot.shape) == 4 else FREE_SIZE
        shape = tuple((free if axis else 1) if size is None else size for axis, size in enumerate(slot.shape))
        check_sample_size(slot.name, shape)
        if slot.is_text:
            return np.asarray(rng.choice(WORDS, shape), object)
        if slot.dtype != np.float32 or (ids and model.layout == "layers" and len(shape) <= 2):
            is_pixels = len(shape) == 4 and slot.dtype == np.int32
            is_flag = slot.dtype == np.bool_ or "mask" in slot.name.lower()
            return np.asarray(rng.integers(0, 2 if is_flag else 256 if is_pixels else ids or 2, shape), slot.dtype)
        return np.asarray(rng.random(shape), np.float32)

    return [Case({slot.name: values(slot) for slot in slots}, {}) for _ in range(SAMPLE_COUNT)]
