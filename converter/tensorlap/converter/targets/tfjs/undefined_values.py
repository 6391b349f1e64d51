"""Follow the values that a cast leaves undefined, to tell whether the model uses them.

A model may compute `where(n < 8, n, cast(log(n)))`, as for the relative positions of MPNet and T5. Where `n` is 0, the
cast has no defined result, and the select drops it.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array
from tensorlap.converter.graph.kernels import ELEMENTWISE
from tensorlap.converter.graph.nodes import DOWNLOAD, Graph, Node

PASS_EACH_ELEMENT_ON = {*ELEMENTWISE, "Identity", DOWNLOAD}
KEEP_THE_ORDER = {"Reshape", "ExpandDims", "Squeeze"}


class UndefinedValues:
    """Call `follow` with each node as it runs."""

    def __init__(self, graph: Graph) -> None:
        graphs = [graph, *(body for node in graph.all_nodes() for body in node.bodies.values())]
        self._results = {value.node for each in graphs for value in each.results}
        self._masks: dict[Node, Array] = {}
        self.used_at: dict[str, None] = {}

    def zeroed(self, node: Node, output: tf.Tensor) -> tf.Tensor:
        """The node's output, with 0 for each undefined element."""
        return tf.where(self._masks[node], tf.zeros_like(output), output) if node in self._masks else output

    def follow(self, node: Node, inputs: Sequence[tf.Tensor], outputs: Sequence[tf.Tensor]) -> None:
        if not self._masks and node.op != "Cast":
            return
        masks = [self._masks.get(value.node, np.array(False)) for value in node.inputs]
        if node.op == "Cast" and inputs[0].dtype.is_floating and (dtype := outputs[0].dtype).is_integer:
            values = np.trunc(np.asarray(inputs[0], np.float64))
            masks.append(~((values >= dtype.min) & (values <= dtype.max)))
        self._masks.pop(node, None)
        if not any(each.any() for each in masks):
            return
        if node.op == "SelectV2":
            mask = masks[0] | np.where(inputs[0], masks[1], masks[2])
        elif node.op in PASS_EACH_ELEMENT_ON:
            mask = reduce(np.logical_or, masks)
        elif node.op in KEEP_THE_ORDER and masks[0].any():
            mask = masks[0].reshape(outputs[0].shape)
        else:
            if node.op not in ("Shape", "Size", "Rank"):
                self.used_at[node.name] = None
            return
        if node in self._results and mask.any():
            self.used_at[node.name] = None
        self._masks[node] = np.broadcast_to(mask, outputs[0].shape)
