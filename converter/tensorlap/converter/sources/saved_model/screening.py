"""A SavedModel's set-up may read its own vocabularies and variables. This keeps it from reading any other file.

The name of the file can be computed, so it is not checked. Its folder is replaced, in the graph, with the model's own.
"""

import uuid
from pathlib import Path
from typing import Any

import tensorflow as tf

from tensorlap.converter.graph.tf_private import SavedModel
from tensorlap.converter.sources.frozen.files import parse
from tensorlap.converter.sources.shared.file_ops import LOADS_VOCABULARY, RESTORES

ANY_FOLDER = rb"(?s)^(.*[/\\])?"


def confine_saved_model(folder: Path) -> None:
    """Rewrites its graph in place."""
    binary, text = folder / "saved_model.pb", folder / "saved_model.pbtxt"
    saved = parse(binary, SavedModel(), False) if binary.is_file() else parse(text, SavedModel(), True)
    for meta in saved.meta_graphs:
        _confine(meta.graph_def.node, folder, "")
        for function in meta.graph_def.library.function:
            _confine(function.node_def, folder, ":output:0")
    binary.write_bytes(saved.SerializeToString())


def _confine(nodes: Any, folder: Path, output_suffix: str) -> None:
    for node in [node for node in nodes if node.op in LOADS_VOCABULARY | RESTORES]:
        position, own = (0, "variables") if node.op in RESTORES else (1, "assets")
        if position < len(node.input):
            prefix = f"{(folder / own).absolute().as_posix()}/".replace("\\", "\\\\")
            attrs: dict[str, Any] = {
                "pattern": {"s": ANY_FOLDER},
                "rewrite": {"s": prefix.encode()},
                "replace_global": {"b": False},
            }
            guard = nodes.add(
                name=f"confined_{uuid.uuid4().hex}",
                op="StaticRegexReplace",
                input=[node.input[position]],
                attr={key: tf.compat.v1.AttrValue(**value) for key, value in attrs.items()},
            )
            node.input[position] = guard.name + output_suffix
