"""The float weights of our runtime's graph, and the layers that could read each as it is stored."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import tensorflow as tf

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.alignment import aligned
from tensorlap.converter.graph.nodes import LOOKUP, Graph, Node
from tensorlap.converter.graph.trees import FIND_LEAVES

# A constant that one of these reads is a threshold, a key or an index: a small change in it is a jump in the answer.
DECIDES = (
    "Cast", "Ceil", "Equal", FIND_LEAVES, "Floor", "Greater", "Less", LOOKUP, "LowerBound", "NonMaxSuppression",
    "NotEqual", "Pow", "Range", "Round", "UpperBound",
)  # fmt: skip
PRODUCTS = {"MatMul": ("transpose_a", "transpose_b"), "BatchMatMulV2": ("adj_x", "adj_y")}
CONVOLUTIONS = ("Conv2D", "Conv3D")
LAYERS = (*PRODUCTS, *CONVOLUTIONS, "Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNative", "GatherV2")

Side = Literal["first", "last"]  # the axis of a weight that its matrix's columns are along


@dataclass(frozen=True, eq=False)
class Weight:
    node: Node
    array: Array  # as it was before any trial
    readers: list[Node]
    is_result: bool  # whether a graph gives it as it is

    @property
    def side(self) -> Side:
        sides = [side for reader in self.readers if (side := self._side_for(reader))]
        return sides[0] if sides else "last"

    @property
    def direct(self) -> list[Node]:
        """The readers that need no decoded copy."""
        side = self.side
        return [reader for reader in self.readers if self._side_for(reader) == side]

    @property
    def layers(self) -> list[Node]:
        """Those of them that multiply."""
        return [reader for reader in self.direct if reader.op != "GatherV2"]

    @property
    def is_of_a_layer(self) -> bool:
        return self.array.ndim > 1 and any(reader.op in LAYERS for reader in self.readers)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of its matrix: taps, channels and columns."""
        shape = self.array.shape
        if self.side == "first":
            return 1, math.prod(shape[1:]), shape[0]
        if any(reader.op in CONVOLUTIONS for reader in self.direct):
            return math.prod(shape[:-2]), shape[-2], shape[-1]
        columns = math.prod(shape[-2:] if self.readers[0].op == "DepthwiseConv2dNative" else shape[-1:])
        return 1, self.array.size // columns, columns

    @property
    def matrix(self) -> Array:
        return (self.array.reshape(len(self.array), -1).T if self.side == "first" else self.array).reshape(self.shape)

    def from_matrix(self, matrix: Array) -> Array:
        return aligned((matrix[0].T if self.side == "first" else matrix).reshape(self.array.shape))

    def _side_for(self, reader: Node) -> Side | None:
        places = [place for place, value in enumerate(reader.inputs) if value.node is self.node]
        if reader.op == "GatherV2":
            axis = reader.inputs[2]
            is_by_row = axis.is_constant and not axis.array and not reader.attrs.get("batch_dims")
            return "first" if places == [0] and is_by_row and self.array.ndim == 2 else None
        if places != [1]:
            return None
        if reader.op in CONVOLUTIONS:
            is_grouped = (reader.inputs[0].type.shape or (None,))[-1] != self.array.shape[-2]
            return None if is_grouped else "last"
        if reader.op not in PRODUCTS or self.array.ndim != 2:
            return None
        turns_input, turns_weight = (reader.attrs.get(flag) for flag in PRODUCTS[reader.op])
        return None if turns_input else "first" if turns_weight else "last"


def deciding(graph: Graph) -> set[Node]:
    nodes = graph.all_nodes()
    read = {value.node for node in nodes if node.op.startswith(DECIDES) for value in node.inputs}
    # A table whose entries are compared holds thresholds, as those of a tree do.
    compared = {value.node for node in nodes if node.op.startswith(("Less", "Greater")) for value in node.inputs}
    return read | {node.inputs[0].node for node in compared if node.op == "GatherV2"}


def weights_of(graph: Graph) -> list[Weight]:
    """Those that may be quantised."""
    readers: dict[Node, dict[Node, None]] = defaultdict(dict)
    for node in graph.all_nodes():
        for value in node.inputs:
            readers[value.node][node] = None
    results = {value.node for each in graph.with_bodies() for value in each.results}
    exact = deciding(graph)
    return [
        Weight(node, node.array, list(own), node in results)
        for node, own in readers.items()
        if node.array is not None and node.array.size > 1 and node.types[0].dtype == tf.float32 and node not in exact
    ]
