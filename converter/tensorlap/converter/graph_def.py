"""From our graph to a GraphDef, with the weights kept outside it."""

import re
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tensorlap.converter.attributes import to_proto
from tensorlap.converter.graph import CONSTANT, INPUT, Array, Graph, Node, Value

# TensorFlow infers shapes from the values of small constants, such as a Reshape's target.
LARGEST_INLINE_CONSTANT = 64


@dataclass(frozen=True)
class Export:
    graph_def: Any
    names: dict[Node, str]
    inputs: dict[str, str]  # the user's name: the node's name
    outputs: dict[str, str]
    weights: dict[str, Array]


def for_tfjs(graph: Graph) -> Export:
    """Constants are Const nodes without a value, which TF.js fills from the shards."""
    return _export(graph, runnable=False)


def for_tensorflow(graph: Graph) -> Export:
    """Large constants are placeholders, to be fed from `weights`."""
    return _export(graph, runnable=True)


def _export(graph: Graph, runnable: bool) -> Export:
    # Each output has a node of its own: TF.js keeps one name a node, and two outputs may be the same value.
    outputs = {
        name: Node("Identity", name, [value], [value.type], {"T": value.type.dtype})
        for name, value in graph.outputs.items()
    }
    nodes = [*graph.nodes(), *outputs.values()]
    names = _unique_names([*(value.node for value in graph.inputs.values()), *outputs.values(), *nodes])
    graph_def = tf.compat.v1.GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
    weights = {}

    def reference(value: Value) -> str:
        return f"{names[value.node]}:{value.index}" if value.index else names[value.node]

    for node in nodes:
        op, attrs = node.op, node.attrs
        if node.op in (INPUT, CONSTANT):
            attrs = {"dtype": node.types[0].dtype}
        if node.array is not None:
            if runnable and node.array.size <= LARGEST_INLINE_CONSTANT:
                attrs["value"] = tf.compat.v1.AttrValue(tensor=tf.make_tensor_proto(node.array, attrs["dtype"]))
            else:
                weights[names[node]] = node.array
                op = INPUT if runnable else CONSTANT
        if op == INPUT:
            attrs["shape"] = tf.TensorShape(node.types[0].shape)
        graph_def.node.add(
            name=names[node],
            op=op,
            input=map(reference, node.inputs),
            attr={key: to_proto(value) for key, value in attrs.items()},
        )
    return Export(
        graph_def,
        names,
        {name: names[value.node] for name, value in graph.inputs.items()},
        {name: names[node] for name, node in outputs.items()},
        weights,
    )


def _unique_names(nodes: list[Node]) -> dict[Node, str]:
    """Earlier nodes have first claim on their names."""
    names: dict[Node, str] = {}
    # TF.js keeps nodes in plain objects, where these keys already mean something.
    taken = {"constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toString", "valueOf"}
    repeats: dict[str, int] = {}
    for node in dict.fromkeys(nodes):
        stem = re.sub(r"[^A-Za-z0-9_./-]", "_", node.name)
        name = stem = stem if stem[:1].isalpha() else f"n{stem}"
        while name in taken:
            repeats[stem] = repeats.get(stem, 0) + 1
            name = f"{stem}_{repeats[stem]}"
        taken.add(name)
        names[node] = name
    return names
