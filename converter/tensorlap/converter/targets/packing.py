"""Write a bundle, whatever made its model."""

import json
import shutil
import statistics
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from tensorlap.bundle.destination import staged
from tensorlap.bundle.guards import Guard
from tensorlap.bundle.manifest import (
    FORMAT,
    BackendSupport,
    Engine,
    Layout,
    Manifest,
    NativeTime,
    Port,
    Quantisation,
    Reference,
    ReferenceSource,
    Sample,
    Score,
    StoredTensor,
    as_shipped,
    on_tfjs,
)
from tensorlap.bundle.names import OWN_METADATA, usable_name
from tensorlap.bundle.own_graph import POINTER, write_graph
from tensorlap.bundle.reading import CASES_FILE, EXTRAS_FOLDER, MANIFEST_FILE, MODEL_FILE, REFERENCE_FILE, read_bundle
from tensorlap.bundle.tasks import Task
from tensorlap.bundle.tfjs_model import Json, guards_in, needs_async, with_hashes
from tensorlap.converter.arrays import Array, Case, Predictor, State, encoded, stored_type
from tensorlap.converter.options import ConvertOptions
from tensorlap.converter.report import PassLog, Report
from tensorlap.converter.samples.labels import LabelledOutputs
from tensorlap.converter.samples.user_samples import UserSamples

BROWSER_BYTES = 2**31


@dataclass(frozen=True)
class PublicCases:
    """Generated ones, with tolerances of their own."""

    cases: list[Case]
    tolerance: float
    rms_tolerance: float | None


@dataclass(frozen=True)
class Draft:
    """A TF.js model that is ready to be written, and what is known about it."""

    document: Json  # model.json, but for its list of weights
    write_weights: Callable[[Path], list[Json]]  # into a folder; returns that list
    inputs: list[Port]
    outputs: list[Port]
    cases: list[Case]
    tolerance: float
    write_own_graph: Callable[[Path], Json] | None = None  # writes its own shards into a folder, and returns it
    proves_nothing: bool = False
    against: ReferenceSource = "python"
    layout: Layout = "graph"
    engine: Engine | None = "tensorlap"
    quantisation: Quantisation | None = None
    native: NativeTime | None = None
    backends: dict[str, BackendSupport] = field(default_factory=dict)
    passes: list[PassLog] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    state: Sequence[State] = ()
    guards: Sequence[Guard] = ()
    choices: dict[str, int] = field(default_factory=dict)  # for an output that is a class's number, among how many
    versions: dict[str, str] = field(default_factory=dict)
    scopes: list[str] | None = None  # the user's layers or name scopes
    original_id: str | None = None
    score: Score | None = None
    task: Task | None = None
    raw_cases: list[Json] = field(default_factory=list)  # with their answers
    running: Callable[[], AbstractContextManager[Predictor | None]] = nullcontext  # as it is written, if Python can
    rounding_tolerance: float = 0  # the part of `tolerance` that is for layers that round their input
    rms_tolerance: float | None = None
    public: PublicCases | None = None
    quantised: "Callable[[Draft], Draft] | None" = None  # a step that is still to come, since it needs the task
    write_intermediates: Callable[[Path], list[str]] = lambda folder: []  # returns warnings


def pack(draft: Draft, user_samples: UserSamples, name: str, options: ConvertOptions) -> Report:
    if user_samples.labels:
        outputs = LabelledOutputs(draft.outputs, draft.cases[0].outputs, draft.choices)
        outputs.check_doubts(user_samples.labels, user_samples.label_doubts)
        if not draft.task:
            outputs.check_count(user_samples.labels)
    with staged(options.out, options.write.beside_other_files) as folder:
        groups = with_hashes(draft.write_weights(folder), folder)
        document = {**draft.document, **_metadata(draft, user_samples, options), "weightsManifest": groups}
        if draft.write_own_graph:
            document[POINTER] = write_graph(own := draft.write_own_graph(folder), folder)
            groups = [*groups, *own["groups"]]
        (folder / MODEL_FILE).write_text(json.dumps(document, separators=(",", ":")), encoding="ascii")
        weight_bytes = sum((folder / shard).stat().st_size for group in groups for shard in group["paths"])
        too_heavy = ["Browsers often fail to load over 2 GiB of weights."] if weight_bytes > BROWSER_BYTES else []
        stored = write_reference([*draft.cases, *(draft.public.cases if draft.public else ())], folder)
        samples, uncaptured = stored[: len(draft.cases)], draft.write_intermediates(folder)
        samples[: len(user_samples.texts)] = [
            sample.model_copy(update={"texts": texts})
            for sample, texts in zip(samples, user_samples.texts, strict=False)
        ]
        if draft.raw_cases:
            (folder / CASES_FILE).write_text(json.dumps(draft.raw_cases, separators=(",", ":")), encoding="ascii")
        manifest = Manifest(
            format=FORMAT,
            name=options.name or usable_name(name),
            description=options.description,
            layout=draft.layout,
            engine=draft.engine,
            task=draft.task,
            labels=user_samples.labels,
            image=user_samples.image,
            columns=user_samples.columns,
            text=user_samples.text,
            inputs=draft.inputs,
            outputs=draft.outputs,
            weight_bytes=weight_bytes,
            original_id=draft.original_id,
            reference=Reference(
                samples=samples,
                tolerance=draft.tolerance,
                rms_tolerance=draft.rms_tolerance,
                proves_nothing=draft.proves_nothing,
                against=draft.against,
                cases=len(draft.raw_cases),
            ),
            public_reference=draft.public and _public_reference(draft.public, stored[len(samples) :], draft),
            quantisation=draft.quantisation,
            score=draft.score,
            native=draft.native,
            backends=draft.backends,
            warnings=[*user_samples.warnings, *draft.warnings, *too_heavy, *uncaptured],
            versions={"tensorlap": version("tensorlap"), **draft.versions},
            layers=draft.scopes,
        )
        (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        bundle_id = read_bundle(folder).id
        if options.write.model_only:
            shutil.rmtree(folder / EXTRAS_FOLDER)
    return Report(
        path=options.out,
        id=bundle_id,
        name=manifest.name,
        inputs=manifest.inputs,
        outputs=manifest.outputs,
        weight_bytes=weight_bytes,
        native_ms=statistics.median(draft.native.samples_ms) if draft.native else None,
        native_device=draft.native.device_name if draft.native else None,
        native_framework=draft.native.framework if draft.native else None,
        needs_async=needs_async(document),
        backends=as_shipped(manifest.backends),
        tfjs_backends=on_tfjs(manifest.backends),
        task=draft.task,
        passes=draft.passes,
        warnings=manifest.warnings,
        layout=draft.layout,
        sample_count=sum(name is not None for name, _ in user_samples.feeds),
        score=draft.score,
        text=manifest.text,
        image=user_samples.image,
        quantisation=draft.quantisation,
        samples_read=user_samples.readings,
        limits=draft.limits,
        guards=[each.text for each in guards_in(document)],
        state={each.input: each.output for each in draft.state},
    )


def _public_reference(public: PublicCases, samples: list[Sample], draft: Draft) -> Reference:
    return Reference(
        samples=samples,
        tolerance=public.tolerance,
        rms_tolerance=public.rms_tolerance,
        proves_nothing=False,
        against="quantised",
        cases=len(draft.raw_cases),
    )


def write_reference(cases: Sequence[Case], folder: Path) -> list[Sample]:
    path = folder / REFERENCE_FILE
    path.parent.mkdir()
    with path.open("wb") as file:
        return [
            Sample(
                name=case.name,
                inputs=[store_tensor(file, *item) for item in case.inputs.items()],
                outputs=[store_tensor(file, *item) for item in case.outputs.items()],
                quantised_outputs=[store_tensor(file, *item) for item in (case.quantised or {}).items()],
            )
            for case in cases
        ]


def store_tensor(file: BinaryIO, name: str, array: Array) -> StoredTensor:
    file.write(bytes(-file.tell() % 4))  # typed arrays must be aligned
    tensor = StoredTensor(name=name, dtype=stored_type(array), shape=list(array.shape), offset=file.tell())
    if tensor.dtype == "string":
        return tensor.model_copy(update={"strings": [text.decode(errors="replace") for text in array.flat]})
    file.write(encoded(array, f"A sample of {name}").tobytes())
    return tensor


def _metadata(draft: Draft, user_samples: UserSamples, options: ConvertOptions) -> Json:
    """These travel with the model, since the manifest need not be deployed."""
    own = {
        "task": draft.task and draft.task.model_dump(),
        "labels": user_samples.labels,
        "columns": user_samples.columns,
        "image": user_samples.image and user_samples.image.model_dump(),
        "text": [{"kind": x.kind, "input": x.input, "ports": x.ports, **x.settings} for x in user_samples.tokenizers],
        "state": [{"input": each.input, "output": each.output, **each.described()} for each in draft.state],
        "guards": [each.model_dump() for each in draft.guards],
    }
    metadata = {**(draft.document.get("userDefinedMetadata") or {}), **options.write.metadata}
    if any(own.values()):
        # A TF.js model that is being adopted keeps its state, its guards and its tokenizers.
        before = metadata.get(OWN_METADATA)
        metadata[OWN_METADATA] = (before if isinstance(before, dict) else {}) | {
            key: value for key, value in own.items() if value
        }
    return {"userDefinedMetadata": metadata} if metadata else {}
