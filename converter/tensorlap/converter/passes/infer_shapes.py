"""Changes no node: asks TensorFlow for every shape again, and keeps whatever is now better known."""

import tensorflow as tf

from tensorlap.converter.execution import imported
from tensorlap.converter.graph import Graph, TensorType
from tensorlap.converter.graph_def import for_tensorflow
from tensorlap.converter.report import PassLog
from tensorlap.converter.support import is_self_contained


def infer_shapes(graph: Graph) -> PassLog:
    nodes = graph.nodes()
    if not all(map(is_self_contained, nodes)):
        return PassLog("infer_shapes", 0, {"the graph has loops, branches or tables": 1})
    export = for_tensorflow(graph)
    inferred = imported(export)
    refined = 0
    for node in nodes:
        tensors = inferred.get_operation_by_name(export.names[node]).outputs
        types = [
            TensorType.of(tf.TensorSpec(tensor.shape.merge_with(known.shape), known.dtype))
            for tensor, known in zip(tensors, node.types, strict=True)
        ]
        refined += types != node.types
        node.types = types
    return PassLog("infer_shapes", refined, {})
