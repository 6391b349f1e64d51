"""Make sure that restoring a SavedModel fills the variables that its signature reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.sources.shared.graph_defs import needed_part


def restore_into_originals(graph_def: Any, restore: Sequence[str]) -> None:
    """Keras 3 exports each weight as a variable that the model reads, and a copy of it that is saved and restored.

    The copy's initialiser, `AssignVariableOp(copy, ReadVariableOp(original))`, is what ties the two together.
    """
    nodes = {node.name: node for node in graph_def.node}
    restoring = {node.name for node in needed_part(graph_def, restore).node}
    originals = {}
    for assign in (node for node in graph_def.node if node.op == "AssignVariableOp"):
        read = nodes.get(assign.input[1])
        if read is not None and read.op == "ReadVariableOp" and read.input[0] not in restoring:
            originals[assign.input[0]] = read.input[0]
    for name in restoring:
        nodes[name].input[:] = [originals.get(given, given) for given in nodes[name].input]


def refuse_unfilled(session: Any, graph_def: Any, folder: Path) -> None:
    with session.graph.as_default() as graph:
        checks = {
            node.name: tf.raw_ops.VarIsInitializedOp(resource=graph.get_tensor_by_name(f"{node.name}:0"))
            for node in graph_def.node
            if node.op == "VarHandleOp"
        }
    if unfilled := [name for name, is_filled in session.run(checks).items() if not is_filled]:
        raise ConversionError(
            f"{folder} was saved without the values of {first_few(unfilled)}. Export it again with all its variables."
        )
