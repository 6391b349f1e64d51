"""The graph that passes rewrite. It is whatever its outputs depend on, so dead nodes vanish by themselves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow as tf

Array = npt.NDArray[Any]
Shape = tuple[int | None, ...]

INPUT, CONSTANT = "Placeholder", "Const"
RESOURCE = "Resource"  # our own op: a variable or table that the model captured, in the attribute "handle"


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


@dataclass(eq=False, repr=False)
class Node:
    """One op. `name` says where in the user's model it came from, and need not be unique."""

    op: str
    name: str
    inputs: list[Value]
    types: list[TensorType]
    attrs: dict[str, Any] = field(default_factory=dict)
    array: Array | None = None  # a constant's value, which never enters a protobuf

    @property
    def outputs(self) -> list[Value]:
        return [Value(self, index) for index in range(len(self.types))]

    def __repr__(self) -> str:
        return f"{self.op}({self.name})"


@dataclass(frozen=True)
class Value:
    """One output of a node."""

    node: Node
    index: int = 0

    @property
    def type(self) -> TensorType:
        return self.node.types[self.index]

    @property
    def array(self) -> Array:
        if self.node.array is None:
            raise ValueError(f"{self.node} is not a constant")
        return self.node.array


@dataclass
class Graph:
    inputs: dict[str, Value]
    outputs: dict[str, Value]
    effects: list[Node] = field(default_factory=list)  # ops that only change state, such as assignments

    def nodes(self) -> list[Node]:
        """Every node, after those it reads. Inputs come first, used or not."""
        return upstream([*self.inputs.values(), *self.outputs.values()])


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
    return Value(Node(CONSTANT, name, [], [TensorType(dtype or tf.as_dtype(array.dtype), array.shape)], array=array))


def placeholder(name: str, tensor_type: TensorType) -> Value:
    return Value(Node(INPUT, name, [], [tensor_type]))
