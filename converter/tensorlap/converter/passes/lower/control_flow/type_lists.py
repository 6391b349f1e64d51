"""A TensorList of [shape] → a tensor of [length, *shape], in type alone; `lower_lists` then replaces its ops.

The values that are one list, from op to op and through loops and branches, get their type together.
"""

import functools
from collections.abc import Iterator

import tensorflow as tf

from tensorlap.converter.graph.nodes import INPUT, WHILE, Graph, Node, TensorType, Value
from tensorlap.converter.passes.lower.control_flow.lower_lists import FORMULAS
from tensorlap.converter.report import PassLog


def type_lists(graph: Graph) -> PassLog:
    nodes = graph.all_nodes()
    groups: dict[Value, set[Value]] = {}
    for node in nodes:
        for linked in _links(node):
            lists = [value for value in linked if value.type.dtype == tf.variant]
            merged = set(lists).union(*(groups.get(value, ()) for value in lists))
            groups |= dict.fromkeys(merged, merged)
    count = 0
    for group in {id(group): group for group in groups.values()}.values():
        ops = [n for n in nodes if not n.bodies and n.op != INPUT and group.intersection([*n.inputs, *n.outputs])]
        if all(node.op in FORMULAS for node in ops) and (dense := _dense_type(ops)):
            count += 1
            for value in group:
                value.type = dense
    return PassLog("type_lists", count, {})


def _links(node: Node) -> Iterator[tuple[Value, ...]]:
    bodies = list(node.bodies.values())
    if node.op == WHILE:
        parameters = (body.parameters for body in bodies)
        yield from zip(node.inputs, node.outputs, node.bodies["body"].results, *parameters, strict=True)
    elif bodies:
        yield from zip(node.inputs[1:], *(body.parameters for body in bodies), strict=True)
        yield from zip(node.outputs, *(body.results for body in bodies), strict=True)
    elif "TensorList" in node.op:
        yield (*node.inputs, *node.outputs)


def _dense_type(ops: list[Node]) -> TensorType | None:
    items: list[TensorType] = []
    lengths: set[int | None] = set()
    for node in ops:
        if node.op == "TensorListFromTensor":
            source = node.inputs[0].type
            items.append(TensorType(source.dtype, source.shape and source.shape[1:]))
            lengths.add(source.shape[0] if source.shape else None)
        elif node.op in ("TensorListSetItem", "TensorListPushBack"):
            items.append(node.inputs[-1].type)
        elif node.op == "TensorListReserve":
            lengths.add(int(node.inputs[1].array) if node.inputs[1].is_constant else None)
        if node.op == "TensorListPushBack" or node.attrs.get("resize_if_index_out_of_bounds"):
            lengths.add(None)
    item = functools.reduce(TensorType.relaxed, items) if items else None
    if item is None or item.shape is None:
        return None
    # With a free size, items might differ in shape, and a tensor cannot hold those.
    if any(node.op == "TensorListConcatV2" for node in ops) and None in item.shape[:1]:
        return None
    return TensorType(item.dtype, (lengths.pop() if len(lengths) == 1 else None, *item.shape))
