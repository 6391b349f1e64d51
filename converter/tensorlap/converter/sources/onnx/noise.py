"""Random ops → a hash of each element's place and of a new input, `seed`.

That is written in plain ONNX, so ONNX Runtime and a browser draw the same noise, and their answers can be compared.
The hash adds two tables' entries, twice over, and keeps within the integers that every backend has exactly.
"""

import math
from typing import Any

import numpy as np
import onnx

SEED = "seed"
DRAWS = ("Bernoulli", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")
TABLE_LENGTH = 2**11
STATES = TABLE_LENGTH**2


def draw_from_seed(graph: onnx.GraphProto) -> bool:
    """Whether it drew any. An op inside a loop or branch stays, and is refused."""
    if not any(node.op_type in DRAWS for node in graph.node) or any(value.name == SEED for value in graph.input):
        return False
    writer = _Writer(graph)
    for node in [onnx.NodeProto.FromString(each.SerializeToString()) for each in graph.node]:
        if node.op_type in DRAWS:
            writer.draw(node)
        else:
            writer.nodes.append(node)
    del graph.node[:]
    graph.node.extend(writer.nodes)
    graph.input.append(onnx.helper.make_tensor_value_info(SEED, onnx.TensorProto.INT32, []))
    return True


class _Writer:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._graph, self._streams = graph, 0
        tables = np.random.default_rng(0).integers(STATES, size=(2, TABLE_LENGTH), dtype=np.int32)
        self._tables = list(map(self._constant, tables))

    def draw(self, node: onnx.NodeProto) -> None:
        own = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        shape = self._op("Shape", node.input[0]) if node.input else self._constant(np.array(own["shape"], np.int64))
        if "Normal" in node.op_type:  # by Box and Muller
            radius = self._op("Sqrt", self._op("Mul", self._op("Log", self._uniform(shape)), -2.0))
            normal = self._op("Mul", radius, self._op("Cos", self._op("Mul", self._uniform(shape), 2 * math.pi)))
            drawn = self._op("Add", self._op("Mul", normal, own.get("scale", 1.0)), own.get("mean", 0.0))
        elif "Uniform" in node.op_type:
            low, high = own.get("low", 0.0), own.get("high", 1.0)
            drawn = self._op("Add", self._op("Mul", self._uniform(shape), high - low), low)
        else:
            drawn = self._op("Less", self._uniform(shape), node.input[0])
        dtype = own.get("dtype", onnx.TensorProto.FLOAT)
        self.nodes.append(onnx.helper.make_node("Cast", [drawn], node.output, node.name, to=dtype))

    def _uniform(self, shape: str) -> str:
        """Between 0 and 1, and never either."""
        self._streams += 1
        key = self._mixed(self._op("Add", self._mixed(SEED), self._streams))
        count = self._op("Cast", self._op("ReduceProd", shape, keepdims=0), to=onnx.TensorProto.INT32)
        places = self._op("Range", 0, count, 1)
        keyed = self._op("Add", self._op("Add", self._mixed(places), self._op("Div", places, STATES)), key)
        hashed = self._op("Cast", self._mixed(keyed), to=onnx.TensorProto.FLOAT)
        return self._op("Reshape", self._op("Div", self._op("Add", hashed, 0.5), float(STATES)), shape)

    def _mixed(self, x: str) -> str:
        state = self._op("Mod", x, STATES)
        digits = self._op("Mod", state, TABLE_LENGTH), self._op("Div", state, TABLE_LENGTH)
        entries = (self._op("Gather", table, digit) for table, digit in zip(self._tables, digits, strict=True))
        return self._op("Mod", self._op("Add", *entries), STATES)

    def _op(self, op: str, *inputs: str | float, **attributes: Any) -> str:
        names = [
            x if isinstance(x, str) else self._constant(np.array(x, np.int32 if isinstance(x, int) else np.float32))
            for x in inputs
        ]
        self.nodes.append(onnx.helper.make_node(op, names, [name := f"noise/{len(self.nodes)}"], name, **attributes))
        return name

    def _constant(self, array: Any) -> str:
        name = f"noise/constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name
