"""Read a bundle from disk, check that it is whole, and work out its id."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import to_json

from tensorlap.bundle.manifest import FORMAT, Manifest
from tensorlap.bundle.own_graph import GRAPH_FILE, check_graph
from tensorlap.bundle.tfjs_model import Damage, Json, check_shards, digest_of, needs_async, read_json, refuse_web_page
from tensorlap.common.errors import UserError
from tensorlap.common.finishing import latest_output

MODEL_FILE = "model.json"
EXTRAS_FOLDER = "tensorlap"
MANIFEST_FILE = f"{EXTRAS_FOLDER}/manifest.json"
REFERENCE_FILE = f"{EXTRAS_FOLDER}/reference.bin"
CASES_FILE = f"{EXTRAS_FOLDER}/reference-cases.json"
INTERMEDIATES_INDEX, INTERMEDIATES_FILE = f"{EXTRAS_FOLDER}/intermediates.json", f"{EXTRAS_FOLDER}/intermediates.bin"
EXTRAS = (MANIFEST_FILE, REFERENCE_FILE, CASES_FILE, INTERMEDIATES_FILE, INTERMEDIATES_INDEX)
SHARD_NAME = re.compile(r"group\d+-shard\d+of\d+\.bin")
ID_LENGTH = 20


@dataclass(frozen=True)
class Bundle:
    folder: Path
    id: str
    manifest: Manifest
    shards: list[str]
    graph_files: list[str]  # our runtime's graph and its own shards, if it has one
    parts: list["Bundle"]

    @property
    def deployed(self) -> list[str]:
        return [MODEL_FILE, *self.shards, *self.graph_files]

    @property
    def files(self) -> list[str]:
        inner = [f"{part.folder.name}/{name}" for part in self.parts for name in part.files]
        return [*self.deployed, *(name for name in EXTRAS if (self.folder / name).is_file()), *inner]

    @property
    def needs_async(self) -> bool:
        return needs_async(read_json(self.folder / MODEL_FILE))

    @property
    def download_bytes(self) -> int:
        return sum((self.folder / name).stat().st_size for name in self.deployed)


def bundle_folder(path: Path) -> Path | None:
    """The bundle that `path` means, by its folder or its model.json."""
    try:
        folder = latest_output(path.parent if path.name == MODEL_FILE else path)
        return folder if (folder / MANIFEST_FILE).is_file() else None
    except OSError:
        return None


def read_bundle(folder: Path) -> Bundle:
    try:
        manifest = _read_manifest(folder)
        document = read_json(folder / MODEL_FILE)
        shards, shard_digests = _whole_shards(folder, document)
        graph_files = check_graph(folder, document)
        _refuse_strays(GRAPH_FILE, graph_files[1:])
        tensors = [tensor for sample in manifest.samples for tensor in sample.tensors]
        if not (folder / REFERENCE_FILE).is_file():
            raise Damage(f"{REFERENCE_FILE} is missing")
        refuse_web_page(folder / REFERENCE_FILE)
        if (folder / REFERENCE_FILE).stat().st_size < max((tensor.end for tensor in tensors), default=0):
            raise Damage(f"{REFERENCE_FILE} is cut short")
        cases = [CASES_FILE] if manifest.reference.cases else []
        if cases and not isinstance(read_json(folder / CASES_FILE), list):
            raise Damage(f"{CASES_FILE} is no list of cases")
    except Damage as damage:
        raise UserError(
            f"The bundle {folder} is damaged: {damage}. Copy it again, or convert the model again."
        ) from None

    # The native time differs between two conversions of one model, and intermediates are optional: neither counts.
    digest = hashlib.sha256(manifest.name.encode())
    layout = [(t.name, t.dtype, t.shape, t.offset, t.strings) for t in tensors]
    digest.update(json.dumps([manifest.reference.tolerance, layout]).encode())
    # The server keeps one manifest for an id. What follows is left out where there is none, as older bundles' ids did.
    for known in filter(None, [manifest.score, *(sample.texts for sample in manifest.reference.samples)]):
        digest.update(to_json(known))
    if manifest.format >= 3:
        # Only what the file has, so that a field that a later release adds does not change the id.
        stored = manifest.model_dump(include={"task", "image"}, exclude_unset=True)
        digest.update(to_json([stored.get("task"), stored.get("image"), manifest.labels, manifest.columns]))
    digest.update(digest_of(folder / MODEL_FILE) + b"".join(shard_digests))
    for name in [REFERENCE_FILE, *cases]:
        digest.update(digest_of(folder / name))
    parts = [read_bundle(folder / part.folder) for part in manifest.parts]
    digest.update("".join(part.id for part in parts).encode())
    return Bundle(folder, digest.hexdigest()[:ID_LENGTH], manifest, shards, graph_files, parts)


def _read_manifest(folder: Path) -> Manifest:
    document = read_json(folder / MANIFEST_FILE)
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise UserError(f"The bundle {folder} has format {version}; this release reads {FORMAT}. Upgrade tensorlap.")
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its top level"
        raise Damage(f"{MANIFEST_FILE} is wrong at {where} ({first['msg']})") from error


def _whole_shards(folder: Path, document: Json) -> tuple[list[str], list[bytes]]:
    digests = check_shards(folder, document)
    shards = [name for group in document["weightsManifest"] for name in group["paths"]]
    _refuse_strays(MODEL_FILE, shards)
    return shards, digests


def _refuse_strays(listed_in: str, shards: list[str]) -> None:
    if strays := [name for name in shards if not SHARD_NAME.fullmatch(name)]:
        raise Damage(f"{listed_in} names {strays[0]!r}, which is not a shard")
