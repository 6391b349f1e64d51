"""Run our graph, or one node of it, on TensorFlow's CPU kernels."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from tensorlap.converter.graph import Array, Graph, Node
from tensorlap.converter.graph_def import Export, for_tensorflow
from tensorlap.converter.tf_private import run_kernel


def imported(export: Export) -> tf.Graph:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(export.graph_def, name="")
    return graph


def run_graph(graph: Graph, feeds: Sequence[Mapping[str, Array]]) -> list[dict[str, Array]]:
    export = for_tensorflow(graph)
    weights = {f"{name}:0": array for name, array in export.weights.items()}
    fetches = {name: f"{node}:0" for name, node in export.outputs.items()}
    config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    # The graph must run as it is written: TensorFlow's optimiser could mend a fault that TF.js will not.
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=imported(export), config=config) as session:
        return [
            session.run(fetches, weights | {f"{export.inputs[name]}:0": array for name, array in feed.items()})
            for feed in feeds
        ]


def run_node(node: Node) -> list[Array]:
    """The outputs of a node whose inputs are all constants."""
    with tf.device("/CPU:0"):
        inputs = [tf.convert_to_tensor(value.array, value.type.dtype) for value in node.inputs]
        return [np.asarray(tensor) for tensor in run_kernel(node.op, inputs, node.attrs, len(node.types))]
