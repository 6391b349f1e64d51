"""op(x, a shape, axis or count) → op(x, a copy of that which is sure to be on the CPU)

TF.js reads such parameters at once. If one is on the GPU, that stalls WebGL, and WebGPU gives zeros in some browsers.
A tensor moves to the GPU for good when any shader reads it, so a parameter shares nothing with the operands.

    constants, shapes, and sums on them that TF.js does on the CPU → twins that only parameters read
    anything else                                                  → Download(it + 0), which waits for it

Loop counters get twins too, so that a loop's condition need not wait for the GPU on every step.
"""

import math
from dataclasses import replace

import tensorflow as tf

from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import DOWNLOAD, INPUT, WHILE, Graph, Node, Value
from tensorlap.converter.report import PassLog
from tensorlap.converter.targets.tfjs.obstacles import PARAMETERS

READS_NO_VALUES = {"Rank", "Shape", "Size"}
# Both GPU backends hand these to the CPU when their inputs are small and already there.
HANDED_TO_CPU = {
    "Add", "AddV2", "Cast", "Ceil", "ConcatV2", "Equal", "ExpandDims", "Floor", "FloorDiv", "GatherV2", "Greater",
    "GreaterEqual", "Less", "LessEqual", "Maximum", "Minimum", "Mul", "Neg", "NotEqual", "Pack", "Prod", "Reshape",
    "Slice", "Split", "SplitV", "Squeeze", "StridedSlice", "Sub", "Unpack",
}  # fmt: skip
MOST_VALUES = 8


def keep_on_cpu(graph: Graph) -> PassLog:
    count = 0
    for each in list(graph.with_bodies()):
        nodes = each.nodes()
        parameters = _Twins(nodes, from_counters=False)
        for node in nodes:
            for position in PARAMETERS.get(node.op, ()):
                node.inputs[position] = parameters.on_cpu(node.inputs[position])
                count += 1
        counters = _Twins(each.nodes(), from_counters=each is not graph)
        for loop in (node for node in nodes if node.op == WHILE):
            loop.inputs = list(map(counters.if_scalar, loop.inputs))
        if each is not graph:
            each.outputs = {name: counters.if_scalar(value) for name, value in each.outputs.items()}
    return PassLog("keep_on_cpu", count, {})


class _Twins:
    """A copy of each node that TF.js can compute on the CPU from other copies. Those that nothing reads vanish."""

    def __init__(self, nodes: list[Node], from_counters: bool) -> None:
        self._twins: dict[Node, Node] = {}
        self._downloads: dict[Value, Value] = {}
        for node in nodes:
            if node.array is not None or node.op in READS_NO_VALUES:
                self._twins[node] = replace(node, inputs=list(node.inputs))
            elif node.op == INPUT and from_counters and _is_counter(Value(node)):
                self._twins[node] = node
            elif node.op in HANDED_TO_CPU and all(x.node in self._twins and _is_small(x) for x in node.inputs):
                self._twins[node] = replace(node, inputs=[self._twin(x) for x in node.inputs])

    def on_cpu(self, value: Value) -> Value:
        if value.node in self._twins:
            return self._twin(value)
        if value not in self._downloads:
            [copy] = emit(value.node.name, lambda x: x | x if x.dtype == tf.bool else x + 0, value)
            self._downloads[value] = Value(Node(DOWNLOAD, f"{value.node.name}/download", [copy], [value.type]))
        return self._downloads[value]

    def if_scalar(self, value: Value) -> Value:
        return self._twin(value) if value.node in self._twins and _is_counter(value) else value

    def _twin(self, value: Value) -> Value:
        return Value(self._twins[value.node], value.index)


def _is_counter(value: Value) -> bool:
    return value.type.rank == 0 and not value.type.dtype.is_floating


def _is_small(value: Value) -> bool:
    return value.type.is_static and math.prod(size or 0 for size in value.type.shape or ()) <= MOST_VALUES
