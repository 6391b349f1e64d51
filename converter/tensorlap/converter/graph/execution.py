"""Run our graph on TensorFlow's CPU kernels, node by node, so that no optimiser mends a fault that TF.js will not."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from tensorlap.converter.arrays import Array, Predictor
from tensorlap.converter.graph.alignment import as_tensor
from tensorlap.converter.graph.nodes import (
    CASE,
    DOWNLOAD,
    FUSED,
    IF,
    INPUT,
    LOOKUP,
    RESOURCE,
    WHILE,
    Graph,
    Node,
    Value,
    upstream,
)
from tensorlap.converter.graph.tf_private import op_definition, run_kernel

Watcher = Callable[[Node, Sequence[tf.Tensor], Sequence[tf.Tensor]], None]  # a node, its inputs and its outputs


def run_graph(graph: Graph, feed: Mapping[str, Array], watch: Watcher | None = None) -> dict[str, Array]:
    with tf.device("/CPU:0"):
        arguments = [tf.convert_to_tensor(feed[name], value.type.dtype) for name, value in graph.inputs.items()]
        return dict(zip(graph.outputs, map(as_array, run_body(graph, arguments, watch)), strict=True))


@contextmanager
def with_constants(graph: Graph, constants: Mapping[str, Node], weights: Mapping[str, Array]) -> Iterator[Predictor]:
    """While it is open, the constants with the names of `weights` have those values."""
    own = {name: constants[name].array for name in weights}
    for name, array in weights.items():
        constants[name].array = array
    try:
        yield partial(run_graph, graph)
    finally:
        for name, original in own.items():
            constants[name].array = original


def run_node(node: Node) -> list[Array]:
    """The outputs of a node whose inputs are all constants."""
    return list(run_graph(Graph.body([], node.outputs), {}).values())


def constant_value(value: Value) -> Array | None:
    """What `value` always is, if it follows from constants alone."""
    if not all(node.array is not None or is_pure(node) for node in upstream([value])):
        return None
    return run_graph(Graph.body([], [value]), {})["out0"]


def is_pure(node: Node) -> bool:
    """Whether a kernel computes its outputs from its inputs and nothing else."""
    if node.op == LOOKUP:
        return True
    if node.bodies or node.meaning or node.op in (INPUT, RESOURCE) or "Py" in node.op:
        return False
    definition = op_definition(node.op)
    if definition is None or definition.is_stateful or any(argument.is_ref for argument in definition.input_arg):
        return False
    return all("func" not in attr.type for attr in definition.attr)


def as_array(tensor: tf.Tensor | Array) -> Array:
    """Strings are always objects: NumPy's own string type drops trailing zero bytes."""
    value = tensor.numpy() if isinstance(tensor, tf.Tensor) else tensor
    return np.asarray(value, object if isinstance(value, bytes) else None)


def run_body(graph: Graph, arguments: Sequence[tf.Tensor], watch: Watcher | None = None) -> list[tf.Tensor]:
    nodes = graph.nodes()
    tensors = {value.node: [argument] for value, argument in zip(graph.parameters, arguments, strict=True)}
    reads = {node: [] if node in tensors else node.inputs for node in nodes}
    waiting = Counter(value.node for values in [graph.results, *reads.values()] for value in values)
    for node in nodes:
        inputs = [tensors[value.node][value.index] for value in reads[node]]
        if node not in tensors:
            tensors[node] = _outputs(node, inputs, watch)
        if watch:
            watch(node, inputs, tensors[node])
        for value in reads[node]:
            waiting[value.node] -= 1
            if not waiting[value.node]:
                del tensors[value.node]
    return [tensors[value.node][value.index] for value in graph.results]


def _outputs(node: Node, inputs: list[tf.Tensor], watch: Watcher | None) -> list[tf.Tensor]:
    if node.array is not None:
        return [as_tensor(node.array, node.types[0].dtype)]
    if node.meaning:
        return list(tf.nest.flatten(node.meaning(*inputs)))
    if node.op == DOWNLOAD:
        return inputs
    if node.op == WHILE:
        while run_body(node.bodies["cond"], inputs, watch)[0]:
            inputs = run_body(node.bodies["body"], inputs, watch)
        return inputs
    if node.op == IF:
        return run_body(node.bodies["then_branch" if inputs[0] else "else_branch"], inputs[1:], watch)
    if node.op == CASE:
        return run_body(node.bodies.get(str(int(inputs[0])), [*node.bodies.values()][-1]), inputs[1:], watch)
    if node.op == LOOKUP:
        x, default, keys, values = map(as_array, inputs)
        table = dict(zip(keys.tolist(), values.tolist(), strict=True))
        found = np.array([table.get(key, default.item()) for key in x.ravel().tolist()], values.dtype)
        return [tf.convert_to_tensor(found.reshape(x.shape), node.types[0].dtype)]
    return [_run_fused(node, *inputs)] if node.op in FUSED else run_op(node, *inputs)


def run_op(node: Node, *inputs: tf.Tensor) -> list[tf.Tensor]:
    """TensorFlow's own kernel, whatever `meaning` the node has."""
    return _run_kernel(node.op, list(inputs), node.attrs, len(node.types))


def _run_kernel(op: str, inputs: list[tf.Tensor], attrs: Mapping[str, Any], count: int) -> list[tf.Tensor]:
    """TF.js dilates a depthwise convolution, and TensorFlow's kernel does not."""
    if op == "DepthwiseConv2dNative" and max(attrs["dilations"]) > 1 and max(attrs["strides"]) == 1:
        return [tf.nn.depthwise_conv2d(*inputs, attrs["strides"], attrs["padding"], dilations=attrs["dilations"][1:3])]
    return run_kernel(op, inputs, attrs, count)


def _run_fused(node: Node, x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, *slope: tf.Tensor) -> tf.Tensor:
    attrs = {key: value for key, value in node.attrs.items() if key not in ("fused_ops", "leakyrelu_alpha", "num_args")}
    result = tf.nn.bias_add(_run_kernel(FUSED[node.op], [x, kernel], attrs, 1)[0], bias)
    if slope:
        return tf.where(result < 0, result * slope[0], result)
    for activation in node.attrs["fused_ops"][1:]:
        alpha = {"alpha": node.attrs["leakyrelu_alpha"]} if activation == "LeakyRelu" else {}
        [result] = run_kernel(activation, [result], {"T": result.dtype, **alpha}, 1)
    return result
