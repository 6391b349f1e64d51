"""Take the rounding of activations out of a dynamically quantised file, and leave its weights as they are.

    Cast(MatMulInteger(DynamicQuantizeLinear(x), W)) × (x's scale × W's) → MatMul(x, (W - W's zero) × W's scale)

Such a file rounds each layer's input over the whole tensor's range, so one value that rounds the other way moves its
answers by several percent, and no conversion could be checked against it. Without that step it can be, exactly. The
weights then go back to their integers, and our runtime rounds the inputs in its own, finer way.
"""

from collections.abc import Sequence
from typing import Any

from onnx import GraphProto, NodeProto, TensorProto, helper

from tensorlap.converter.sources.onnx.names import op_name

LAYERS = {"MatMulInteger": "MatMul", "ConvInteger": "Conv"}
ACCURACY_LEVEL = "accuracy_level"  # lets ONNX Runtime round the input of a MatMulNBits


def drop_dynamic_rounding(graph: GraphProto) -> bool:
    """Whether there was any. A form that it does not know is left as it is."""
    rewriter = _Rewriter(graph)
    replacements = [rewriter.layer(node) for node in graph.node]
    if not any(replacements):
        return False
    nodes = [each for node, found in zip(graph.node, replacements, strict=True) for each in found or [node]]
    kept = [NodeProto.FromString(node.SerializeToString()) for node in _needed(nodes, graph)]
    del graph.node[:]
    graph.node.extend(kept)
    return True


def _needed(nodes: Sequence[NodeProto], graph: GraphProto) -> list[NodeProto]:
    if any(attribute.HasField("g") for node in nodes for attribute in node.attribute):
        return list(nodes)  # a body may read any of them
    read, kept = {value.name for value in graph.output}, []
    for node in reversed(nodes):
        if read & set(node.output):
            read.update(filter(None, node.input))
            kept.append(node)
    return kept[::-1]


class _Rewriter:
    def __init__(self, graph: GraphProto) -> None:
        self._makers = {name: node for node in graph.node for name in node.output}
        self._weights = {tensor.name: tensor for tensor in graph.initializer}

    def layer(self, node: NodeProto) -> list[NodeProto] | None:
        """The nodes to stand in for the last step of a layer that rounds its input."""
        name, inputs = op_name(node), [*node.input, "", "", "", ""]
        if name == "com.microsoft.MatMulNBits" and any(x.name == ACCURACY_LEVEL and x.i > 1 for x in node.attribute):
            exact = NodeProto.FromString(node.SerializeToString())
            next(each for each in exact.attribute if each.name == ACCURACY_LEVEL).i = 0
            return [exact]
        if name == "com.microsoft.DynamicQuantizeMatMul":
            x, weights, scale, zero, bias = inputs[:5]
            return self._on_floats(node, None, x, weights, scale, zero, bias)
        if name == "com.microsoft.MatMulIntegerToFloat":
            codes, weights, x_scale, scale, x_zero, zero, bias = inputs[:7]
            x = self._unrounded(codes, x_scale, x_zero)
            return self._on_floats(node, None, x, weights, scale, zero, bias) if x else None
        return self._scaled_integers(node) if name == "Mul" else None

    def _scaled_integers(self, node: NodeProto) -> list[NodeProto] | None:
        for sums, factor in (node.input, node.input[::-1]):
            cast, scales = self._made_by(sums, "Cast"), self._made_by(factor, "Mul")
            layer = cast and self._makers.get(cast.input[0])
            if not (scales and layer and op_name(layer) in LAYERS):
                continue
            codes, weights, x_zero, zero = [*layer.input, "", ""][:4]
            for x_scale, scale in (scales.input, scales.input[::-1]):
                if x := self._unrounded(codes, x_scale, x_zero):
                    return self._on_floats(node, layer, x, weights, scale, zero)
        return None

    def _on_floats(
        self, last: NodeProto, layer: NodeProto | None, x: str, weights: str, scale: str, zero: str, bias: str = ""
    ) -> list[NodeProto] | None:
        """`layer` is the product or convolution, unless `last` is all of it."""
        op, [output] = LAYERS[layer.op_type] if layer else "MatMul", last.output
        settings = [name for name in (scale, zero) if name]
        if not {weights, *settings} <= self._weights.keys() or self._weights[scale].data_type != TensorProto.FLOAT:
            return None
        # A vector of settings runs along the last axis, which for a product is its columns.
        if not all(
            self._is_one_value(name) or (op == "MatMul" and len(self._weights[name].dims) == 1) for name in settings
        ):
            return None
        nodes: list[NodeProto] = []

        def add(op: str, *inputs: str, **attributes: Any) -> str:
            nodes.append(
                helper.make_node(
                    op, inputs, [f"{output}/{len(nodes)}"], f"{weights}/{output}/{len(nodes)}", **attributes
                )
            )
            return str(nodes[-1].output[0])

        values = add("Cast", weights, to=TensorProto.FLOAT)
        values = add("Sub", values, add("Cast", zero, to=TensorProto.FLOAT)) if zero else values
        product = add(op, x, add("Mul", values, scale))
        nodes[-1].name = (layer or last).name or output
        nodes[-1].attribute.extend(layer.attribute if layer else ())
        if bias:
            add("Add", product, bias)
        nodes[-1].output[0] = output
        return nodes

    def _unrounded(self, *outputs: str) -> str | None:
        """What these codes, this scale and this zero were made from."""
        rounding = self._made_by(outputs[0], "DynamicQuantizeLinear")
        return str(rounding.input[0]) if rounding and tuple(rounding.output) == outputs else None

    def _made_by(self, name: str, op: str) -> NodeProto | None:
        node = self._makers.get(name)
        return node if node and op_name(node) == op else None

    def _is_one_value(self, name: str) -> bool:
        return not name or (name in self._weights and set(self._weights[name].dims) <= {1})
