"""What all the encodings of one model have in common."""

import hashlib
from collections.abc import Mapping

import numpy as np

from tensorlap.bundle.reading import ID_LENGTH
from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.nodes import Graph


def original_id(graph: Graph, weights: Mapping[str, Array]) -> str:
    """Of its ops, its shapes, and its weights before any is quantised."""
    digest = hashlib.sha256(repr([(node.op, node.types) for node in graph.all_nodes()]).encode())
    for array in weights.values():
        digest.update(repr(array.tolist()).encode() if array.dtype.hasobject else np.ravel(array).view(np.uint8).data)
    return digest.hexdigest()[:ID_LENGTH]
