"""What `tensorlap inspect` shows: a model as it is, and as it would be converted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tensorlap.bundle.manifest import BackendSupport, Port, as_shipped, on_tfjs
from tensorlap.bundle.own_graph import GRAPH_FILE
from tensorlap.bundle.reading import MODEL_FILE, Bundle
from tensorlap.bundle.tasks import Task
from tensorlap.bundle.tfjs_model import guards_in, layers_of, nodes_of, read_json
from tensorlap.common.progress import Announce
from tensorlap.common.record import Record
from tensorlap.converter.options import LoadOptions

if TYPE_CHECKING:
    from tensorlap.converter.sources.model import LoadedModel
    from tensorlap.converter.sources.model_file import ModelFile
    from tensorlap.converter.sources.writing import Writer

NOT_WORK = {
    "Const",
    "Identity",
    "Placeholder",
    "Resource",
    "ReadVariableOp",
    "InputLayer",
    "Model",
    "Functional",
    "Sequential",
}


class Inspection(Record):
    name: str
    format: str
    signatures: Sequence[str] = ()
    inputs: list[Port]
    outputs: list[Port]
    weight_bytes: int
    source_ops: dict[str, int] | None = None
    ops: dict[str, int]
    nodes: Sequence[str] = ()
    obstacles: Sequence[str] = ()
    advice: str | None = None
    backends: dict[str, BackendSupport]  # each on the runtime that a package uses there
    tfjs_backends: dict[str, BackendSupport]
    task: Task | None = None
    limits: Sequence[str] = ()
    guards: Sequence[str] = ()
    warnings: list[str]


def inspect_bundle(bundle: Bundle) -> Inspection:
    manifest, document = bundle.manifest, read_json(bundle.folder / MODEL_FILE)
    kinds = [layer["class_name"] for layer in layers_of(document)] or [node["op"] for node in nodes_of(document)]
    if manifest.is_for_own_runtime_alone:
        kinds = [node["op"] for node in read_json(bundle.folder / GRAPH_FILE)["nodes"]]
    shared = {"name", "inputs", "outputs", "weight_bytes", "task", "warnings"}
    return Inspection(
        format="bundle" if manifest.engine else f"tfjs_{manifest.layout}_model",
        ops=_counts(kinds),
        guards=[each.text for each in guards_in(document)],
        backends=as_shipped(manifest.backends),
        tfjs_backends=on_tfjs(manifest.backends),
        **manifest.model_dump(include=shared),
    )


def inspect_model(
    source: "ModelFile", options: LoadOptions, announce: Announce, tensorboard: Path | None = None
) -> Inspection:
    from tensorlap.converter.arrays import stored_bytes
    from tensorlap.converter.graph.kernels import ports
    from tensorlap.converter.sources.loading import loaded, read_graph
    from tensorlap.converter.targets.lowering import lower
    from tensorlap.converter.targets.table import TARGETS
    from tensorlap.converter.targets.tfjs.advice import way_round
    from tensorlap.converter.targets.tfjs.checking import check
    from tensorlap.converter.targets.tfjs.obstacles import MISSING_KERNELS, describe, find_obstacles
    from tensorlap.converter.tensorboard import outline, write_graphs

    target = TARGETS["tensorlap", "graph"]
    announce("Loading the model")
    with loaded(source, options) as model:
        if model.writer:
            return _inspect_writer(model, model.writer, source.format, announce)
        graph = read_graph(model, options)
        source_ops = _counts(node.op for node in graph.all_nodes())
        names = [node.name for node in graph.nodes() if node.op not in NOT_WORK]
        as_read = outline(graph)
        lowered = lower(graph, target.passes, announce)
        if tensorboard:
            write_graphs({"source": as_read, "browser": outline(graph)}, tensorboard)
        obstacles = find_obstacles(graph, target.ops)
        advice = way_round(model, options, obstacles, target) if obstacles else None
        checked = None if obstacles else check(model, options, lowered, announce)
        lowered = checked.lowered if checked else lowered
        graph = lowered.graph
    refused = dict.fromkeys(MISSING_KERNELS, BackendSupport(verdict="fails", reasons=["It cannot be converted."]))
    return Inspection(
        name=model.name,
        format=source.format,
        signatures=model.signatures,
        inputs=ports(graph.inputs),
        outputs=ports(graph.outputs),
        weight_bytes=stored_bytes(node.array for node in graph.all_nodes() if node.array is not None),
        source_ops=source_ops,
        ops=_counts(node.op for node in graph.all_nodes()),
        nodes=list(dict.fromkeys(names)),
        obstacles=describe(obstacles),
        advice=advice,
        limits=checked.limits if checked else (),
        backends=as_shipped(checked.backends) if checked else refused,
        tfjs_backends=on_tfjs(checked.backends) if checked else refused,
        task=model.task,
        guards=[each.text for each in model.guards_on(graph)],
        warnings=checked.warnings if checked else model.warnings,
    )


def _inspect_writer(model: "LoadedModel", writer: "Writer", source_format: str, announce: Announce) -> Inspection:
    from tensorlap.converter.arrays import stored_bytes
    from tensorlap.converter.generation.converted import VERDICTS, convert_writer
    from tensorlap.converter.graph.kernels import ports

    converted = convert_writer(model, writer, True, announce)
    main = converted.entries.main
    return Inspection(
        name=model.name,
        format=source_format,
        inputs=ports(main.inputs),
        outputs=ports(main.outputs),
        weight_bytes=stored_bytes(node.array for node in main.nodes() if node.array is not None),
        ops=_counts(node.op for node in main.nodes()),
        backends=as_shipped(VERDICTS),
        tfjs_backends=on_tfjs(VERDICTS),
        task=converted.task,
        guards=[each.text for each in converted.guards],
        warnings=model.warnings,
    )


def _counts(ops: Iterable[str]) -> dict[str, int]:
    return dict(Counter(op for op in ops if op not in NOT_WORK).most_common())
