"""Changes no node: asks TensorFlow for every shape again, and keeps whatever is now better known."""

import functools
from typing import Any

import tensorflow as tf

from tensorlap.common.errors import ConversionError, summary_of
from tensorlap.converter.graph.attributes import to_proto
from tensorlap.converter.graph.bodies import retyped
from tensorlap.converter.graph.execution import is_pure
from tensorlap.converter.graph.formulas import is_inline
from tensorlap.converter.graph.nodes import CONSTANT, INPUT, LOOKUP, WHILE, Graph, Node, TensorType, Value
from tensorlap.converter.report import PassLog

MAX_ROUNDS = 100  # each round sees past one more loop, branch or table in a row


def infer_shapes(graph: Graph) -> PassLog:
    return PassLog("infer_shapes", _infer(graph), {})


def _infer(graph: Graph) -> int:
    nodes, total = graph.nodes(), 0
    for _ in range(MAX_ROUNDS):
        total += _infer_kernels(nodes)
        if not (further := sum(_infer_own(node) for node in nodes if node.bodies or node.op == LOOKUP)):
            break
        total += further
    return total


def _infer_kernels(nodes: list[Node]) -> int:
    """Any node that is not one of TensorFlow's plain kernels appears to it as placeholders."""
    graph_def = tf.compat.v1.GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
    names: dict[Value, str] = {}

    def add(name: str, op: str, inputs: list[Value], attrs: dict[str, Any]) -> None:
        attr = {key: to_proto(value) for key, value in attrs.items()}
        graph_def.node.add(name=name, op=op, input=[names[value] for value in inputs], attr=attr)

    computed = []
    for number, node in enumerate(nodes):
        if node.inputs and node.op != LOOKUP and is_pure(node):
            add(f"n{number}", node.op, node.inputs, node.attrs)
            names |= {value: f"n{number}:{value.index}" for value in node.outputs}
            computed += node.outputs
            continue
        for value in node.outputs:
            name, dtype = f"n{number}_{value.index}", value.type.dtype
            names[value] = f"{name}:0"
            if is_inline(value):
                tensor = tf.compat.v1.AttrValue(tensor=tf.make_tensor_proto(value.array, dtype))
                add(name, CONSTANT, [], {"dtype": dtype, "value": tensor})
            else:
                add(name, INPUT, [], {"dtype": dtype, "shape": tf.TensorShape(value.type.shape)})
    try:
        with tf.Graph().as_default() as inferred:
            tf.import_graph_def(graph_def, name="")
        return sum(_refine(value, TensorType.of(inferred.get_tensor_by_name(names[value]))) for value in computed)
    except ValueError as error:
        raise ConversionError(
            f"The model's shapes do not fit together: {summary_of(error)}. Give its inputs sizes that it accepts."
        ) from error


def _infer_own(node: Node) -> int:
    """Returns how many of its outputs are now better known."""
    if node.op == LOOKUP:
        return _refine(Value(node), node.inputs[0].type)
    arguments = node.inputs if node.op == WHILE else node.inputs[1:]
    loop = node.bodies.get("body")
    types = _invariant_types(loop, arguments) if loop else [value.type for value in arguments]
    for body in node.bodies.values():
        for parameter, each in zip(body.parameters, types, strict=True):
            _refine(parameter, each)
        _infer(body)
    sources = [node.inputs, loop.results] if loop else [body.results for body in node.bodies.values()]
    return sum(
        _refine(output, functools.reduce(TensorType.relaxed, (value.type for value in values)))
        for output, *values in zip(node.outputs, *sources, strict=True)
    )


def _invariant_types(body: Graph, starts: list[Value]) -> list[TensorType]:
    """What holds for a loop's variables at every step: their first types, relaxed until a step keeps to them."""
    declared = [parameter.type for parameter in body.parameters]
    types = [own.refined(start.type) for own, start in zip(declared, starts, strict=True)]
    while types != declared:
        step = retyped(body, types)
        try:
            _infer(step)
        except ConversionError:  # a loop may be skipped for the inputs that its body cannot take
            break
        after = [each.relaxed(x.type).refined(own) for each, x, own in zip(types, step.results, declared, strict=True)]
        if after == types:
            return types
        types = after
    return declared


def _refine(value: Value, other: TensorType) -> bool:
    before, value.type = value.type, value.type.refined(other)
    return before != value.type
