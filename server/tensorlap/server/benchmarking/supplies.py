"""The samples that a browser scores a model on. They are read here as it asks for them, and never stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.bundle.manifest import Manifest
from tensorlap.bundle.reading import MODEL_FILE, REFERENCE_FILE
from tensorlap.bundle.tasks import classes_output, takes_missing
from tensorlap.bundle.tfjs_model import read_json, state_of
from tensorlap.converter.arrays import NUMPY_TYPES, Array, Feed, State, read_stored
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.samples.labels import read_labels
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.texts import as_text, read_texts_or_tokens


@dataclass(frozen=True)
class Supply:
    count: int
    feed: Callable[[int], Feed]  # with a text as it is, under the text's name
    truths: Sequence[Array] = ()
    labels: list[str] | None = None
    state: Sequence[State] = ()  # for the caller to carry from one sample to the next
    warnings: Sequence[str] = ()
    image: ImagePreprocessing | None = None
    output: str | None = None  # the one that the labels belong to


def from_samples(options: SampleOptions, manifest: Manifest, folder: Path) -> Supply:
    """The bundle's own labels, columns and preprocessing come before the options, as they are what would be shipped."""
    state, own = _state_of(folder), _options_in(manifest)
    given = vars(options) | {"labels": None if options.labels is None else read_labels(options.labels)}
    overruled = [
        f"--{name.replace('_', '-')} was not used, as {manifest.name} has its own. To change that, convert it again."
        for name, value in own.items()
        if given[name] not in (None, value)
    ]
    ports = [port for port in manifest.inputs if all(port.name != each.input for each in state)]
    slots = [
        Slot(
            x.name,
            NUMPY_TYPES[x.dtype],
            x.shape or (),
            columns=manifest.columns.get(x.name, ()),
            may_be_missing=takes_missing(manifest.task),
        )
        for x in ports
    ]
    as_shipped = replace(options, labels=manifest.labels or options.labels, task=None)
    if manifest.image:
        as_shipped = replace(as_shipped, image=manifest.image, image_range=None, image_resize=None, image_channels=None)
    samples = read_texts_or_tokens(as_shipped, slots, manifest.text)
    output = classes_output(manifest.task)
    data_set, warnings = samples.data_set, [*overruled, *samples.cautions]
    return Supply(len(data_set), data_set.feed, data_set.truths, samples.labels, state, warnings, samples.image, output)


def _options_in(manifest: Manifest) -> dict[str, Any]:
    own: dict[str, Any] = {"labels": manifest.labels}
    if image := manifest.image:
        channels = None if image.channels == "grey" else image.channels
        own |= {"image_range": image.range, "image_resize": image.resize, "image_channels": channels}
    return {name: value for name, value in own.items() if value is not None}


def from_reference(source: Manifest, folder: Path, manifest: Manifest) -> Supply | None:
    """One bundle's samples for another's inputs. None if they do not fit."""
    samples, texts = source.reference.samples, [each.input for each in manifest.text]
    takes_texts = bool(texts) and len(texts) == len(source.text) and all(sample.texts for sample in samples)
    theirs, ours = (
        [port for port in each.inputs if not (takes_texts and any(port.name in text.ports for text in each.text))]
        for each in (source, manifest)
    )
    if {port.name for port in theirs} == {port.name for port in ours}:
        theirs, ours = (sorted(ports, key=lambda port: port.name) for ports in (theirs, ours))
    if [(port.dtype, port.shape) for port in theirs] != [(port.dtype, port.shape) for port in ours]:
        return None
    names = {their.name: our.name for their, our in zip(theirs, ours, strict=True)}
    if any(manifest.columns.get(names.get(name, ""), titles) != titles for name, titles in source.columns.items()):
        return None

    def feed(index: int) -> Feed:
        sample = samples[index]
        raw = dict(zip(texts, map(as_text, sample.texts.values()), strict=True)) if takes_texts else {}
        return raw | {names[x.name]: read_stored(x, folder / REFERENCE_FILE) for x in sample.inputs if x.name in names}

    return Supply(len(samples), feed, labels=manifest.labels, output=classes_output(manifest.task))


def _state_of(folder: Path) -> list[State]:
    return [
        State(
            each["input"],
            each["output"],
            np.resize(np.array(each["initial"], np.float64), each["shape"]).astype(NUMPY_TYPES[each["dtype"]]),
        )
        for each in state_of(read_json(folder / MODEL_FILE))
    ]
