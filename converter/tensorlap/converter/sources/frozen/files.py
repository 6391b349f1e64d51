"""A frozen GraphDef, binary or text. It names no signature, so its loose ends are taken for one."""

from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from google.protobuf.message import DecodeError

from tensorlap.common.errors import ConversionError, first_few
from tensorlap.common.text_files import decode_text
from tensorlap.converter.graph.tf_private import op_definition
from tensorlap.converter.options import LoadOptions
from tensorlap.converter.sources.model import LoadedModel
from tensorlap.converter.sources.model_file import ModelFile, incomplete
from tensorlap.converter.sources.shared.file_ops import refuse_file_ops
from tensorlap.converter.sources.shared.graph_defs import needed_part
from tensorlap.converter.sources.shared.session import VARIABLES, from_graph_def

FILLS_A_TABLE = {"InitializeTableV2", "LookupTableImportV2"}
WITHOUT_REFERENCE = {"RefSwitch": "Switch", "RefEnter": "Enter", "AssignSub": "Sub", "AssignAdd": "AddV2"}


def load_frozen(source: ModelFile, options: LoadOptions) -> LoadedModel:
    graph_def = parse(source.path, tf.compat.v1.GraphDef(), is_text=source.format == "frozen_text")
    nodes = {node.name: node for node in graph_def.node}
    read = {name.lstrip("^").partition(":")[0] for node in graph_def.node for name in node.input}
    if not read <= nodes.keys():
        raise incomplete(source.path)
    ends = [name for name, node in nodes.items() if name not in read and _gives_an_answer(graph_def, node)]
    named = [name for name in options.outputs if name.partition(":")[0] in nodes]
    outputs = {
        name: name if ":" in name else f"{name}:0" for name in (named if named == options.outputs and named else ends)
    }
    if not outputs:
        raise ConversionError(f"{source.path} computes nothing from a placeholder. Give the frozen graph of a model.")

    fills = [name for name, node in nodes.items() if node.op in FILLS_A_TABLE]
    part = needed_part(graph_def, [*outputs.values(), *fills])
    refuse_file_ops(part, str(source.path))
    if variables := [node.name for node in part.node if node.op in VARIABLES]:
        raise ConversionError(
            f"{source.path} is not frozen: it lacks the values of {first_few(variables)}. "
            "Freeze it with its checkpoint, or export a SavedModel."
        )
    _drop_references(part)
    inputs = {node.name: f"{node.name}:0" for node in part.node if node.op == "Placeholder"}
    return from_graph_def(source.name, part, inputs, outputs, lambda session: session.run(fills))


def parse(path: Path, message: Any, is_text: bool) -> Any:
    try:
        if is_text:
            return text_format.Parse(decode_text(path.read_bytes()), message)
        message.ParseFromString(path.read_bytes())
    except (DecodeError, text_format.ParseError) as error:
        raise incomplete(path) from error
    return message


def _drop_references(graph_def: Any) -> None:
    """Freezing leaves the updates of a training branch, now aimed at constants, and TensorFlow cannot import those."""
    for node in graph_def.node:
        if node.op in WITHOUT_REFERENCE:
            node.op = WITHOUT_REFERENCE[node.op]
            node.attr.pop("use_locking", None)


def _gives_an_answer(graph_def: Any, node: Any) -> bool:
    definition = op_definition(node.op)
    if not node.input or node.op.startswith("Assign") or (definition and not definition.output_arg):
        return False
    return any(each.op == "Placeholder" for each in needed_part(graph_def, [node.name]).node)
