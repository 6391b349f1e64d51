"""Conv1×1(f(x), stride s) → Conv1×1(f'(x)), where f' computes only the pixels that the stride keeps

If all that reads a tensor skips three pixels of four, as between ResNet's stages, the layers before need not compute
them. The stride moves back through sums, activations and pointwise convolutions, into the first wider convolution.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from tensorlap.converter.graph.formulas import same_padding
from tensorlap.converter.graph.nodes import Graph, Node, TensorType, Value, constant
from tensorlap.converter.passes.speed.linear import ACTIVATIONS, CONV, DEPTHWISE, ONE_PIXEL, is_linear, is_pointwise
from tensorlap.converter.report import PassLog

DEEPEST = 12


def lift_strides(graph: Graph) -> PassLog:
    readers: dict[Value, list[Node | None]] = defaultdict(list, {value: [None] for value in graph.results})
    for node in graph.nodes():
        for value in node.inputs:
            readers[value].append(node)
    count = 0
    for value, nodes in list(readers.items()):
        skippers = [node for node in nodes if node and is_pointwise(node) and node.inputs[0] == value]
        strides = {stride for node in skippers for stride in node.attrs["strides"][1:3]}
        if (
            len(skippers) < len(nodes)
            or len(strides) != 1
            or strides == {1}
            or None in (value.type.shape or [1, None])[1:]
        ):
            continue
        thinner = _Thinner(strides.pop(), readers)
        thinned = thinner.thinned(value, is_alone=True)
        if thinner.saves_work:
            count += 1
            for node in skippers:
                node.inputs[0], node.attrs = thinned, node.attrs | {"strides": [1] * 4}
    return PassLog("lift_strides", count, {})


class _Thinner:
    def __init__(self, stride: int, readers: dict[Value, list[Node | None]]) -> None:
        self._stride, self._readers = stride, readers
        self._strides = {"strides": [1, stride, stride, 1]}
        self.saves_work = False

    def thinned(self, value: Value, is_alone: bool = False, depth: int = 0) -> Value:
        """Every `stride`th row and column of `value`."""
        node, (batch, rows, columns, width) = value.node, value.type.shape or ()
        sizes = [-(-(size or 0) // self._stride) for size in (rows, columns)]
        types = [TensorType(value.type.dtype, (batch, *sizes, width))]

        def rebuilt(inputs: list[Value], **attrs: object) -> Value:
            return Value(replace(node, inputs=inputs, types=types, attrs=node.attrs | attrs))

        if (is_alone or len(self._readers[value]) == 1) and depth < DEEPEST:
            if node.op in (*ACTIVATIONS, "BiasAdd"):
                return rebuilt([self.thinned(node.inputs[0], depth=depth + 1), *node.inputs[1:]])
            if node.op == "AddV2" and all(x.type == value.type and not x.is_constant for x in node.inputs):
                return rebuilt([self.thinned(x, depth=depth + 1) for x in node.inputs])
            if (
                node.op in (CONV, DEPTHWISE)
                and is_linear(node)
                and max(node.attrs["strides"] + node.attrs["dilations"]) == 1
            ):
                x, kernel = node.inputs
                if is_pointwise(node):
                    self.saves_work = True
                    if len(self._readers[x]) == 1:
                        return rebuilt([self.thinned(x, depth=depth + 1), kernel])
                    return rebuilt([x, kernel], padding="VALID", **self._strides)
                if min(kernel.array.shape[:2]) >= self._stride:
                    self.saves_work = True
                    return rebuilt([x, kernel], **_same_padding_spelled_out(node), **self._strides)
        # The one way to pick pixels that stays packed on WebGL.
        ones = constant(np.ones((1, 1, width or 0, 1), np.float32), f"{node.name}/ones")
        return Value(Node(DEPTHWISE, f"{node.name}/thinned", [value, ones], types, ONE_PIXEL | self._strides))


def _same_padding_spelled_out(node: Node) -> dict[str, object]:
    """With a stride, SAME would pad by other amounts."""
    if node.attrs["padding"] != "SAME":
        return {}
    pads = [pad for window in node.inputs[1].array.shape[:2] for pad in same_padding(None, window, 1)]
    return {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *pads, 0, 0]}
