"""Keep what each node gives in TensorFlow, so that a browser can find the first node at which it goes wrong."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import tensorflow as tf

from tensorlap.bundle.manifest import Intermediates, StoredTensor
from tensorlap.bundle.reading import INTERMEDIATES_FILE, INTERMEDIATES_INDEX
from tensorlap.converter.arrays import Case
from tensorlap.converter.graph.execution import as_array, run_graph
from tensorlap.converter.graph.kernels import browser_type
from tensorlap.converter.graph.nodes import Graph, Node
from tensorlap.converter.targets.packing import store_tensor

MAX_BYTES, MOST_SAMPLES = 256 * 2**20, 3
TOO_LARGE = "One sample's intermediate values are over 256 MiB, so none was kept. The cpu backend's will stand in."


class _Full(Exception):
    pass


def write_intermediates(graph: Graph, names: Mapping[Node, str], cases: Sequence[Case], folder: Path) -> list[str]:
    """For as many of the first samples as fit. Returns warnings."""
    samples = []
    with (folder / INTERMEDIATES_FILE).open("wb") as file:
        for case in cases[:MOST_SAMPLES]:
            start = file.tell()
            try:
                samples.append(_captured(graph, names, case, file))
            except _Full:
                file.truncate(start)
                break
    if not samples:
        (folder / INTERMEDIATES_FILE).unlink()
        return [TOO_LARGE]
    (folder / INTERMEDIATES_INDEX).write_text(Intermediates(format=1, samples=samples).model_dump_json(), "utf-8")
    return []


def _captured(graph: Graph, names: Mapping[Node, str], case: Case, file: BinaryIO) -> list[StoredTensor]:
    stored = []

    def keep(node: Node, _: Sequence[tf.Tensor], outputs: Sequence[tf.Tensor]) -> None:
        for index, tensor in enumerate(outputs if node.inputs and node in names else ()):
            if file.tell() + 4 * tensor.shape.num_elements() > MAX_BYTES:
                raise _Full
            if browser_type(tensor.dtype):
                stored.append(store_tensor(file, f"{names[node]}:{index}", as_array(tensor)))

    run_graph(graph, case.inputs, keep)
    return stored
