"""A split from end to end: cut, check the chain against the whole model, write."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import tensorflow as tf

from tensorlap.bundle.destination import staged
from tensorlap.bundle.manifest import Part, Port
from tensorlap.bundle.names import MAX_NAME_LENGTH
from tensorlap.bundle.reading import MANIFEST_FILE, read_bundle
from tensorlap.common.errors import ConversionError
from tensorlap.common.progress import Announce
from tensorlap.converter.arrays import Array, Case, Feed, Predictor, stored_bytes
from tensorlap.converter.differences import relative_error
from tensorlap.converter.graph.execution import as_array, run_graph
from tensorlap.converter.graph.nodes import Graph, TensorType, Value
from tensorlap.converter.options import ConvertOptions
from tensorlap.converter.pipeline import drafted, samples_for
from tensorlap.converter.samples.user_samples import UserSamples
from tensorlap.converter.sources.loading import loaded, read_graph
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.split.partition import partition
from tensorlap.converter.split.saved_models import signature_name, write_saved_model
from tensorlap.converter.targets.lowering import freeze
from tensorlap.converter.targets.packing import pack
from tensorlap.converter.verify.reference import Answers, collect_answers


@dataclass(frozen=True)
class Written:
    folder: str
    inputs: Sequence[Port | str]
    outputs: Sequence[Port | str]
    weight_bytes: int
    warnings: Sequence[str] = ()


def _parts_of(model: LoadedModel, options: ConvertOptions, at: Sequence[str]) -> list[Graph]:
    if model.writer:
        raise ConversionError(f"{model.name} generates text, and such a model cannot be split. Convert it whole.")
    return partition(read_graph(model, options.load), at)


def split_into_bundles(source: object, options: ConvertOptions, at: Sequence[str], announce: Announce) -> list[Written]:
    """`options.out` becomes a bundle of the whole model, with a bundle of each part inside it."""
    options = replace(options, write=replace(options.write, for_tfjs=True))  # which runs a chain
    announce("Loading the model")
    with ExitStack() as cleanup:
        model = cleanup.enter_context(loaded(source, options.load))
        parts = _parts_of(model, options, at)
        try:
            whole, user_samples = drafted(model, options, announce, cleanup)
        except ConversionError as error:
            advice = "For parts that stay on a server, add --saved-model."
            raise ConversionError(f"{error}\n{advice}", error.exit_status) from error
        pools = _run_chain(
            parts, [partial(run_graph, part) for part in parts], Answers(whole.cases, [], whole.tolerance)
        )
        with staged(options.out, False) as folder:
            name = pack(whole, user_samples, model.name, replace(options, out=folder)).name
            written, listed = [], []
            for number, part in enumerate(parts, 1):
                own = ConvertOptions(folder / f"part-{number}", f"{name[: MAX_NAME_LENGTH - 7]} part {number}")
                read = partial(_read_part, model, options, at, number - 1, pools[0])
                feeds = [
                    (case.name or "", {key: pool[key] for key in part.inputs})
                    for case, pool in zip(whole.cases, pools, strict=True)
                ]
                as_model = replace(_as_model(own.name or name, part, read), guards=model.guards)
                draft, _ = drafted(as_model, own, _prefixed(announce, number), cleanup, feeds)
                cases = [replace(case, name=case.name or None) for case in draft.cases]
                draft = replace(draft, cases=cases, tolerance=max(draft.tolerance, whole.tolerance))
                report = pack(draft, UserSamples(), name, own)
                listed.append(Part(folder=own.out.name, inputs=report.inputs, outputs=report.outputs))
                written.append(
                    Written(own.out.name, report.inputs, report.outputs, report.weight_bytes, report.warnings)
                )
            manifest = read_bundle(folder).manifest.model_copy(update={"parts": listed})
            (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    return written


def split_into_saved_models(
    source: object, options: ConvertOptions, at: Sequence[str], announce: Announce
) -> list[Written]:
    announce("Loading the model")
    with loaded(source, options.load) as model:
        parts = _parts_of(model, options, at)
        graph = read_graph(model, options.load)
        answers = collect_answers(model, graph, freeze(graph, {}), samples_for(model, graph, options).feeds)
    keywords = _keywords(parts)
    renamed = [
        Graph(
            {keywords[name]: value for name, value in part.inputs.items()},
            {name if part is parts[-1] else keywords[name]: value for name, value in part.outputs.items()},
        )
        for part in parts
    ]
    with staged(options.out, False) as folder:
        runs = []
        for number, part in enumerate(renamed, 1):
            announce(f"Part {number}: writing")
            write_saved_model(part, folder / f"part-{number}")
            runs.append(partial(_run_saved, tf.saved_model.load(str(folder / f"part-{number}"))))
        announce("Checking the answers")
        cases = [
            Case({keywords[name]: x for name, x in case.inputs.items() if name in keywords}, case.outputs)
            for case in answers.cases
        ]
        _run_chain(renamed, runs, replace(answers, cases=cases))
    return [
        Written(
            f"part-{number}",
            [_described(*port) for port in part.inputs.items()],
            [_described(*port) for port in part.outputs.items()],
            stored_bytes(node.array for node in part.all_nodes() if node.array is not None),
        )
        for number, part in enumerate(renamed, 1)
    ]


def _run_chain(parts: Sequence[Graph], runs: Sequence[Predictor], answers: Answers) -> list[dict[str, Array]]:
    """For each sample, every tensor that a part takes, by name."""
    pools = []
    for case in answers.cases:
        pool, found = dict(case.inputs), dict[str, Array]()
        for part, run in zip(parts, runs, strict=True):
            pool |= found
            found = run({name: pool[name] for name in part.inputs})
        for name, expected in case.outputs.items():
            if relative_error(found[name], expected, answers.scale(name)) > answers.tolerance:
                raise ConversionError(
                    f"The parts together do not give the model's own {name}, so nothing was written. "
                    "This is a fault in tensorlap: please report it with the model.",
                    1,
                )
        pools.append(pool)
    return pools


def _read_part(
    model: LoadedModel, options: ConvertOptions, at: Sequence[str], index: int, seen: dict[str, Array]
) -> Graph:
    part = partition(read_graph(model, options.load), at)[index]
    for name, value in part.inputs.items():
        if value.type.shape is None:
            value.type = TensorType(value.type.dtype, (None,) * seen[name].ndim)
    return part


def _as_model(name: str, part: Graph, read: Callable[[], Graph]) -> LoadedModel:
    """A part has no source of its own, so its reference comes from its ops as they were read, on TensorFlow."""
    run = partial(run_graph, part)
    return LoadedModel(name, read, run, lambda device: run)


def _prefixed(announce: Announce, number: int) -> Announce:
    return lambda step: announce(f"Part {number}: {step[0].lower()}{step[1:]}")


def _keywords(parts: Sequence[Graph]) -> dict[str, str]:
    keywords: dict[str, str] = {}
    for name in dict.fromkeys(name for part in parts for name in part.inputs):
        keyword = signature_name(name)
        while keyword.lower() in map(str.lower, keywords.values()):
            keyword += "_"
        keywords[name] = keyword
    return keywords


def _run_saved(model: Any, feed: Feed) -> dict[str, Array]:
    outputs = model.signatures["serving_default"](**{name: tf.constant(x) for name, x in feed.items()})
    return {name: as_array(tensor) for name, tensor in outputs.items()}


def _described(name: str, value: Value) -> str:
    sizes = ["…"] if value.type.shape is None else ["?" if size is None else str(size) for size in value.type.shape]
    return f"{name} {value.type.dtype.name}[{', '.join(sizes)}]"
