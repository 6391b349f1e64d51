"""The graph that passes rewrite. It is whatever its outputs depend on, so dead nodes vanish by themselves."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

from tensorlap.converter.arrays import Array

Shape = tuple[int | None, ...]

INPUT, CONSTANT = "Placeholder", "Const"
WHILE, IF, CASE = "StatelessWhile", "StatelessIf", "Case"
# Ops of our own.
RESOURCE = "Resource"  # a variable or table of the model's, in the attribute "resource"
LOOKUP = "Lookup"  # (x, default, keys, values): each x's value in a table
DOWNLOAD = "Download"  # its input, once that has arrived from the GPU
BATCH_AXES = "batch_axes"  # an input's attribute, where its source says which of its sizes are the batch
# TF.js's ops for a layer with its bias and activation, and the op that each starts with.
FUSED = {"_FusedConv2D": "Conv2D", "FusedDepthwiseConv2dNative": "DepthwiseConv2dNative", "_FusedMatMul": "MatMul"}


@dataclass(frozen=True)
class TensorType:
    dtype: tf.DType
    shape: Shape | None  # None for an unknown rank, or in place of a free dimension

    @staticmethod
    def of(tensor: tf.Tensor | tf.TensorSpec) -> TensorType:
        return TensorType(tensor.dtype.base_dtype, None if tensor.shape.rank is None else tuple(tensor.shape.as_list()))

    @property
    def is_static(self) -> bool:
        return self.shape is not None and None not in self.shape

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    def refined(self, other: TensorType) -> TensorType:
        """All that the two say about one tensor."""
        if self == other:
            return self
        return TensorType.of(tf.TensorSpec(tf.TensorShape(self.shape).merge_with(other.shape), self.dtype))

    def relaxed(self, other: TensorType) -> TensorType:
        """What holds for a tensor of either type."""
        shape = tf.TensorShape(self.shape).most_specific_compatible_shape(other.shape)
        return TensorType.of(tf.TensorSpec(shape, self.dtype))


@dataclass(eq=False, repr=False)
class Node:
    """One op. `name` says where in the user's model it came from, and need not be unique."""

    op: str
    name: str
    inputs: list[Value]
    types: list[TensorType]
    attrs: dict[str, Any] = field(default_factory=dict)
    array: Array | None = None  # a constant's value, which never enters a protobuf
    bodies: dict[str, Graph] = field(default_factory=dict)  # a loop's or branch's functions
    declined: str | None = None  # why a pass last left it alone, for a refusal to quote
    meaning: Callable[..., Any] | None = None  # for an op that TensorFlow lacks, its outputs from its inputs
    successors: list[Value] | None = field(default=None, init=False)  # once a rewrite has replaced it

    @property
    def outputs(self) -> list[Value]:
        return [Value(self, index) for index in range(len(self.types))]

    def __repr__(self) -> str:
        return f"{self.op}({self.name})"


@dataclass(unsafe_hash=True)
class Value:
    """One output of a node."""

    node: Node
    index: int = 0

    @property
    def type(self) -> TensorType:
        return self.node.types[self.index]

    @type.setter
    def type(self, value: TensorType) -> None:
        self.node.types[self.index] = value

    @property
    def is_constant(self) -> bool:
        return self.node.array is not None

    @property
    def array(self) -> Array:
        if self.node.array is None:
            raise ValueError(f"{self.node} is not a constant")
        return self.node.array


@dataclass
class Graph:
    """A model, or the body of a loop or branch. A body reads only its own inputs, constants and resources."""

    inputs: dict[str, Value]
    outputs: dict[str, Value]

    @staticmethod
    def body(parameters: Iterable[Value], results: Iterable[Value]) -> Graph:
        return Graph(
            {f"in{index}": value for index, value in enumerate(parameters)},
            {f"out{index}": value for index, value in enumerate(results)},
        )

    @property
    def parameters(self) -> list[Value]:
        return list(self.inputs.values())

    @property
    def results(self) -> list[Value]:
        return list(self.outputs.values())

    def nodes(self) -> list[Node]:
        """Every node, after those it reads. Inputs come first, used or not, and what lies behind one is left out."""
        starts = dict.fromkeys(value.node for value in self.inputs.values())
        return [*starts, *upstream(self.outputs.values(), starts)]

    def with_bodies(self) -> Iterator[Graph]:
        """This graph, then those inside it. It may be changed before the next is asked for."""
        yield self
        for node in self.nodes():
            for body in node.bodies.values():
                yield from body.with_bodies()

    def all_nodes(self) -> list[Node]:
        return list(dict.fromkeys(node for graph in self.with_bodies() for node in graph.nodes()))

    def substitute(self, replacements: Mapping[Value, Value]) -> None:
        for node in self.nodes():
            node.inputs = [replacements.get(value, value) for value in node.inputs]
        self.outputs = {name: replacements.get(value, value) for name, value in self.outputs.items()}


def upstream(values: Iterable[Value], known: Mapping[Node, object] | None = None) -> list[Node]:
    """The nodes that `values` depend on, in the order they run, stopping short of those in `known`."""
    order: list[Node] = []
    seen: set[Node] = set()
    # A stack of our own: models are deeper than Python's recursion limit.
    stack = [(value.node, False) for value in reversed(list(values))]
    while stack:
        node, inputs_done = stack.pop()
        if inputs_done:
            order.append(node)
        elif node not in seen and not (known and node in known):
            seen.add(node)
            stack.append((node, True))
            stack.extend((value.node, False) for value in reversed(node.inputs))
    return order


def constant(value: npt.ArrayLike, name: str, dtype: tf.DType | None = None) -> Value:
    array = np.asarray(value, dtype and dtype.as_numpy_dtype)
    tensor_type = TensorType(dtype or tf.as_dtype(array.dtype), array.shape)
    return Value(Node(CONSTANT, name, [], [tensor_type], array=array))


def placeholder(name: str, tensor_type: TensorType) -> Value:
    return Value(Node(INPUT, name, [], [tensor_type]))
