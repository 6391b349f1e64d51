"""The graph for our runtime, beside a model.json that points to it. This is a stored format; see docs/bundles.md."""

import base64
import json
import shutil
from pathlib import Path

from tensorlap.bundle.tfjs_model import HASHES, Damage, Json, TfjsModel, check_shards, digest_of, read_json
from tensorlap.common.errors import ConversionError, UserError

GRAPH_FILE = "tensorlap-graph.json"
GRAPH_FORMAT = 2  # that graphs are written in; every earlier one is read too
POINTER = "tensorlapGraph"  # the key in model.json


def write_graph(graph: Json, folder: Path) -> Json:
    """Returns the pointer to it."""
    (folder / GRAPH_FILE).write_text(json.dumps(graph, separators=(",", ":")), encoding="ascii")
    return {"path": GRAPH_FILE, HASHES: _hash_of(folder / GRAPH_FILE)}


def check_graph(folder: Path, document: Json) -> list[str]:
    """Its file and its own shards, if `document`, a model.json, points to one."""
    if POINTER not in document:
        return []
    pointer = document[POINTER]
    if not isinstance(pointer, dict) or pointer.get("path") != GRAPH_FILE:
        raise Damage(f"its {POINTER} does not name {GRAPH_FILE}")
    graph = read_json(folder / GRAPH_FILE)
    if pointer.get(HASHES) != _hash_of(folder / GRAPH_FILE) or not isinstance(graph, dict):
        raise Damage(f"{GRAPH_FILE} has changed since it was written, as its hash shows")
    if graph.get("format") not in range(1, GRAPH_FORMAT + 1):
        found = graph.get("format")
        raise UserError(
            f"{folder / GRAPH_FILE} has format {found}; this release reads {GRAPH_FORMAT}. Upgrade tensorlap."
        )
    check_shards(folder, {"weightsManifest": graph.get("groups")})
    return [GRAPH_FILE, *(name for group in graph["groups"] for name in group["paths"])]


def graph_files(model: TfjsModel) -> list[str]:
    """The same for a model outside a bundle, which may have been deployed without them."""
    try:
        return check_graph(model.path.parent, model.document) if model.path.with_name(GRAPH_FILE).exists() else []
    except Damage as damage:
        raise ConversionError(
            f"The model {model.path} cannot be used: {damage}. Copy its whole folder again."
        ) from None


def copy_graph(model: TfjsModel, folder: Path) -> Json:
    """Copies its own shards, and returns it."""
    for name in graph_files(model)[1:]:
        shutil.copyfile(model.path.parent / name, folder / name)
    return dict(read_json(model.path.with_name(GRAPH_FILE)))


def _hash_of(path: Path) -> str:
    return base64.b64encode(digest_of(path)).decode()
