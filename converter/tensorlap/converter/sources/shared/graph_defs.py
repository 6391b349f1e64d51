"""Work on a GraphDef before TensorFlow sees it."""

import uuid
from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow as tf


def every_node(graph_def: Any) -> list[Any]:
    return [*graph_def.node, *(node for function in graph_def.library.function for node in function.node_def)]


def needed_part(graph_def: Any, nodes: Iterable[str], functions: Iterable[str] = ()) -> Any:
    """A GraphDef of those nodes and functions, and all that they depend on, on no particular device."""
    by_name = {node.name: node for node in graph_def.node}
    kept: set[str] = set()
    pending = list(nodes)
    while pending:
        if (name := pending.pop().lstrip("^").partition(":")[0]) not in kept:
            kept.add(name)
            pending += by_name[name].input
    part = tf.compat.v1.GraphDef(versions=graph_def.versions, node=[n for n in graph_def.node if n.name in kept])

    library = {function.signature.name: function for function in graph_def.library.function}
    pending = [*functions, *_callees(part.node)]
    while pending:
        if (function := library.pop(pending.pop(), None)) is not None:
            part.library.function.append(function)
            pending += _callees(function.node_def)
    for node in every_node(part):
        node.device = ""
        node.attr.pop("_class", None)  # it may name a node that is gone
    return part


def _callees(nodes: Iterable[Any]) -> Iterator[str]:
    for node in nodes:
        yield node.op
        yield from (function.name for function in _function_attributes(node))


def _function_attributes(node: Any) -> list[Any]:
    return [function for attr in node.attr.values() for function in [attr.func, *attr.list.func] if function.name]


def give_functions_new_names(graph_def: Any) -> None:
    """TensorFlow keeps one table of functions for the process, and two models may use the same name."""
    suffix = uuid.uuid4().hex
    names = {function.signature.name: f"{function.signature.name}_{suffix}" for function in graph_def.library.function}
    for function in graph_def.library.function:
        function.signature.name = names[function.signature.name]
    for node in every_node(graph_def):
        node.op = names.get(node.op, node.op)
        for function in _function_attributes(node):
            function.name = names.get(function.name, function.name)
