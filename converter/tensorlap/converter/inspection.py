"""What `tensorlap inspect` shows: a model as it is, and as it would be converted."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from tensorlap.converter.bundle import MODEL_FILE, Bundle
from tensorlap.converter.manifest import BackendVerdict, Port, Record
from tensorlap.converter.options import LoadOptions

if TYPE_CHECKING:
    from tensorlap.converter.load.detect import ModelFile

NOT_WORK = {"Const", "Identity", "Placeholder", "Resource", "ReadVariableOp"}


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
    backends: dict[str, BackendVerdict]
    warnings: list[str]


def inspect_bundle(bundle: Bundle) -> Inspection:
    topology = json.loads((bundle.folder / MODEL_FILE).read_bytes())["modelTopology"]
    functions = topology.get("library", {}).get("function", [])
    nodes = [*topology["node"], *(node for function in functions for node in function["nodeDef"])]
    shared = {"name", "inputs", "outputs", "weight_bytes", "backends", "warnings"}
    return Inspection(
        format="bundle", ops=_counts(node["op"] for node in nodes), **bundle.manifest.model_dump(include=shared)
    )


def inspect_model(source: "ModelFile", options: LoadOptions, announce: Callable[[str], None]) -> Inspection:
    from tensorlap.converter import analysis
    from tensorlap.converter.load.dispatch import loaded
    from tensorlap.converter.support import MISSING_KERNELS, describe, find_obstacles
    from tensorlap.converter.writer import ports, weight_bytes

    announce("Loading the model")
    with loaded(source, options) as model:
        graph = analysis.read(model, options)
        source_ops = _counts(node.op for node in graph.all_nodes())
        names = [node.name for node in graph.nodes() if node.op not in NOT_WORK]
        lowered = analysis.lower(graph, announce)
        obstacles = describe(find_obstacles(graph))
        checked = None if obstacles else analysis.check(model, lowered, announce)
    refused = dict.fromkeys(MISSING_KERNELS, BackendVerdict(verdict="fails", reasons=["It cannot be converted."]))
    return Inspection(
        name=model.name,
        format=source.format,
        signatures=model.signatures,
        inputs=ports(graph.inputs),
        outputs=ports(graph.outputs),
        weight_bytes=weight_bytes(graph),
        source_ops=source_ops,
        ops=_counts(node.op for node in graph.all_nodes()),
        nodes=list(dict.fromkeys(names)),
        obstacles=obstacles,
        backends=checked.backends if checked else refused,
        warnings=checked.warnings if checked else model.warnings,
    )


def _counts(ops: Iterable[str]) -> dict[str, int]:
    return dict(Counter(op for op in ops if op not in NOT_WORK).most_common())
