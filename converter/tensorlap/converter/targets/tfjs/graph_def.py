"""From our graph to the JSON form of a GraphDef that TF.js reads, with the weights kept outside it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
from google.protobuf.json_format import MessageToDict

from tensorlap.bundle.tfjs_model import Json
from tensorlap.converter.graph.attributes import to_proto
from tensorlap.converter.graph.kernels import browser_type
from tensorlap.converter.graph.nodes import DOWNLOAD, IF, INPUT, LOOKUP, Graph, Node, Value, placeholder, upstream
from tensorlap.converter.targets.names import Names, type_name
from tensorlap.converter.targets.overflow import overflow_mark


@dataclass(frozen=True)
class Export:
    document: Json
    constants: dict[str, Node]
    names: dict[Node, str]  # of the nodes outside loops and branches


def for_tfjs(graph: Graph, check: Value | None = None) -> Export:
    """TF.js computes `check` before any output."""
    return _Exporter().export(graph, check)


class _Exporter:
    def __init__(self) -> None:
        self._name = Names()
        self._constants: dict[str, Node] = {}
        self._functions: list[Json] = []
        self._setup: dict[str, Json] = {}

    def export(self, graph: Graph, check: Value | None) -> Export:
        # Inputs and outputs have first claim on their names.
        inputs = {name: self._name(value.node, name) for name, value in graph.inputs.items()}
        ends = _ends(graph, "")
        outputs = {name: self._name(node, name) for name, node in zip(graph.outputs, ends, strict=True)}
        versions = {"producer": tf.version.GRAPH_DEF_VERSION}
        nodes = self._nodes([*graph.nodes(), *upstream([check] if check else []), *ends])
        for node in nodes:
            if check and node["name"] in outputs.values():
                node["input"].append(f"^{self._name(check.node)}")
        topology: Json = {"node": nodes, "versions": versions}
        if self._functions:
            topology["library"] = {"function": self._functions}
        signature = {"inputs": _signature(graph.inputs, inputs), "outputs": _signature(graph.outputs, outputs)}
        document: Json = {"signature": signature, "modelTopology": topology}
        if self._setup:  # fills the tables, before the first inference
            document["modelInitializer"] = {"node": list(self._setup.values()), "versions": versions}
        return Export(document, self._constants, {node: self._name(node) for node in graph.nodes()})

    def _nodes(self, nodes: list[Node]) -> list[Json]:
        return list({each["name"]: each for node in nodes for each in self._node(node)}.values())

    def _node(self, node: Node) -> list[Json]:
        name, dtype = self._name(node, node.name), node.types[0].dtype
        inputs = [self._reference(value) for value in node.inputs]
        if node.array is not None:
            self._constants[name] = node
            return [_node_json(name, node.op, [], {"dtype": dtype})]
        if node.op == INPUT:
            return [_node_json(name, INPUT, [], {"dtype": dtype, "shape": tf.TensorShape(node.types[0].shape)})]
        if node.op == LOOKUP:
            table = self._table(*node.inputs[2:])
            return [table, _node_json(name, "LookupTableFindV2", [table["name"], *inputs[:2]], {})]
        if node.op == DOWNLOAD:
            # A branch waits for its condition's values, and these two hand them on.
            same = placeholder(f"{name}/argument", node.types[0])
            both = dict.fromkeys(
                ("then_branch", "else_branch"), self._function(f"{name}/same", Graph.body([same], [same]))
            )
            return [_node_json(name, IF, inputs * 2, both)]
        functions = {key: self._function(f"{name}/{key}", body) for key, body in node.bodies.items()}
        return [_node_json(name, node.op, inputs, node.attrs | functions | overflow_mark(node))]

    def _table(self, keys: Value, values: Value) -> Json:
        name = self._name((keys, values), f"{keys.node.name}/table")
        table = _node_json(name, "HashTableV2", [], {"key_dtype": keys.type.dtype, "value_dtype": values.type.dtype})
        inputs = [name, self._reference(keys), self._reference(values)]
        fill = _node_json(self._name(f"{name}/fill", f"{name}/fill"), "LookupTableImportV2", inputs, {})
        self._setup |= {each["name"]: each for each in [*self._nodes([keys.node, values.node]), table, fill]}
        return table

    def _function(self, stem: str, body: Graph) -> Any:
        name = self._name(stem, stem)
        ends = _ends(body, f"{name}/")

        def arguments(nodes: list[Node]) -> list[Json]:
            return [{"name": self._name(node, node.name), "type": type_name(node.types[0].dtype)} for node in nodes]

        inputs, outputs = arguments([value.node for value in body.parameters]), arguments(ends)
        self._functions.append(
            {
                "signature": {"name": name, "inputArg": inputs, "outputArg": outputs},
                "nodeDef": self._nodes([node for node in [*body.nodes(), *ends] if node.op != INPUT]),
                "ret": {output["name"]: f"{output['name']}:output:0" for output in outputs},
            }
        )
        return tf.compat.v1.AttrValue(func={"name": name})

    def _reference(self, value: Value) -> str:
        name = self._name(value.node, value.node.name)
        return f"{name}:{value.index}" if value.index else name


def _signature(values: Mapping[str, Value], node_names: Mapping[str, str]) -> Json:
    return {
        name: MessageToDict(
            tf.compat.v1.TensorInfo(
                name=f"{node_names[name]}:0",
                dtype=type_name(value.type.dtype),
                tensor_shape=tf.TensorShape(value.type.shape).as_proto(),
            )
        )
        for name, value in values.items()
    }


def _ends(graph: Graph, scope: str) -> list[Node]:
    """A node for each output: two may be the same value, and a loop frees what its body returns, even a weight."""
    return [
        Node("Identity", scope + name, [value], [value.type], {"T": value.type.dtype})
        for name, value in graph.outputs.items()
    ]


def _node_json(name: str, op: str, inputs: list[str], attrs: dict[str, Any]) -> Json:
    attr = {key: MessageToDict(to_proto(_narrowed(attrs[key]))) for key in sorted(attrs)}
    return {"name": name, "op": op, "input": inputs, "attr": attr}


def _narrowed(attribute: Any) -> Any:
    return tf.as_dtype(browser_type(attribute)) if isinstance(attribute, tf.DType) else attribute
