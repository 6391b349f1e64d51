"""Write graphs as event files, which TensorBoard draws. They hold names, ops and edges, and no weights."""

import time
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from tensorlap.bundle.tfjs_model import Json, nodes_of
from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.graph.nodes import Graph, Node
from tensorlap.converter.targets.names import plain_name

EVENT_FILE = "events.out.tfevents.tensorlap"


def outline(graph: Graph) -> list[Json]:
    """Its nodes as model.json would list them, whatever their ops."""
    names: dict[Node, str] = {}
    taken: set[str] = set()
    for number, node in enumerate(graph.all_nodes()):
        name = plain_name(node.name)
        names[node] = f"{name}_{number}" if name in taken else name
        taken.add(names[node])
    return [
        {
            "name": name,
            "op": node.op,
            "input": [f"{names[value.node]}:{value.index}".removesuffix(":0") for value in node.inputs],
            "shapes": [each.shape for each in node.types],
        }
        for node, name in names.items()
    ]


def outline_of_tfjs(document: Json) -> list[Json]:
    if not (nodes := nodes_of(document)):
        raise ConversionError("This bundle has no graph for --tensorboard. Give the model that it came from.")
    return nodes


def write_graphs(graphs: Mapping[str, list[Json]], folder: Path) -> None:
    """Each in a folder of its name, which TensorBoard calls a run."""
    try:
        for name, nodes in graphs.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            with tf.io.TFRecordWriter(str(folder / name / EVENT_FILE)) as writer:
                for fields in ({"file_version": "brain.Event:2"}, {"graph_def": _serialised(nodes)}):
                    writer.write(tf.compat.v1.Event(wall_time=time.time(), **fields).SerializeToString())
    except (OSError, tf.errors.OpError) as error:
        raise ConversionError(f"Could not write to {folder}: {summary_of(error)}. Give another folder.") from error


def _serialised(nodes: list[Json]) -> bytes:
    graph_def = tf.compat.v1.GraphDef()
    for node in nodes:
        added = graph_def.node.add(name=node["name"], op=node["op"], input=node.get("input", ()))
        for shape in node.get("shapes", ()):
            added.attr["_output_shapes"].list.shape.append(tf.TensorShape(shape).as_proto())
    return bytes(graph_def.SerializeToString())
