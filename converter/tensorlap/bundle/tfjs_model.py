"""Read a TF.js model.json, whoever wrote it, and check that its shards are whole."""

import base64
import hashlib
import json
import math
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError

from tensorlap.bundle.guards import Guard
from tensorlap.bundle.manifest import Layout
from tensorlap.bundle.names import OWN_METADATA
from tensorlap.common.errors import ConversionError, UserError, summary_of
from tensorlap.common.text_files import WEB_PAGE, is_web_page

Json = dict[str, Any]

OWN_MODEL_FORMAT = "tensorlap-model"  # of a model.json that holds no graph for TF.js
MAX_JSON_BYTES = 2**28
HASHES = "sha256"  # the key in a group of weights
VALUE_BYTES = {"float32": 4, "int32": 4, "bool": 1, "complex64": 8, "float16": 2, "uint16": 2, "uint8": 1}
# With one of these in its graph, a model needs `executeAsync`.
ASYNCHRONOUS = (
    "Switch", "Merge", "Enter", "Exit", "NextIteration", "If", "While", "StatelessIf", "StatelessWhile", "Where",
    *(f"NonMaxSuppressionV{number}" for number in range(2, 6)),
)  # fmt: skip


class Damage(Exception):
    """The message says what is wrong with the files."""


@dataclass(frozen=True)
class TfjsModel:
    path: Path  # of its model.json
    document: Json

    @property
    def layout(self) -> Layout:
        return "graph" if "node" in self.document["modelTopology"] else "layers"

    @property
    def groups(self) -> list[Json]:
        return list(self.document["weightsManifest"])

    def copy_weights(self, folder: Path) -> list[Json]:
        """Shard for shard, under the usual names. Returns the list of weights that goes with them."""
        copies = []
        for number, group in enumerate(self.groups, 1):
            count = len(group["paths"])
            names = [f"group{number}-shard{index}of{count}.bin" for index in range(1, count + 1)]
            for old, new in zip(group["paths"], names, strict=True):
                shutil.copyfile(self.path.parent / old, folder / new)
            copies.append({**group, "paths": names})
        return copies


def read_tfjs_model(path: Path) -> TfjsModel:
    try:
        document = read_json(path)
        if isinstance(document, dict) and document.get("format") == OWN_MODEL_FORMAT:
            raise ConversionError(
                f"{path} is for tensorlap's runtime alone, and lacks the folder tensorlap that checks it. "
                "Give the whole bundle, or convert the model again without --model-only."
            )
        if not isinstance(document, dict) or not isinstance(document.get("modelTopology"), dict):
            raise Damage("it has no modelTopology")
        if "weightsManifest" not in document:
            raise Damage("it has no weightsManifest")
        check_shards(path.parent, document)
    except Damage as damage:
        raise ConversionError(
            f"The TF.js model {path} cannot be used: {damage}. Copy its whole folder again."
        ) from None
    return TfjsModel(path, document)


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise Damage(f"{path.name} is over the limit of 256 MiB")
        refuse_web_page(path)
        return json.loads(path.read_bytes())
    except OSError as error:
        raise Damage(f"{path.name} cannot be read ({summary_of(error)})") from error
    except (ValueError, RecursionError) as error:
        raise Damage(f"{path.name} is not valid JSON") from error


def refuse_web_page(path: Path) -> None:
    if is_web_page(path):
        raise Damage(f"{path.name} is {WEB_PAGE}, so it must be downloaded as a raw file")


def digest_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def with_hashes(groups: list[Json], folder: Path) -> list[Json]:
    """A list of weights that records each shard's SHA-256. TF.js ignores those."""
    return [
        group | {HASHES: [base64.b64encode(digest_of(folder / name)).decode() for name in group["paths"]]}
        for group in groups
    ]


def check_shards(folder: Path, document: Any) -> list[bytes]:
    """Returns each one's SHA-256."""
    digests = []
    try:
        for group in document["weightsManifest"]:
            sizes = {name: _shard_size(folder, name) for name in group["paths"]}
            needed = _needed_bytes(group["weights"], [folder / name for name in sizes])
            if (missing := needed - sum(sizes.values())) > 0:
                raise Damage(f"{' or '.join(_short_ones(sizes))} is cut short, by {missing:,} bytes")
            if missing:
                raise Damage(f"its shards hold {sum(sizes.values()):,} bytes, and the weights need {needed:,}")
            for at, name in enumerate(group["paths"]):
                digests.append(digest_of(folder / name))
                if HASHES in group and base64.b64encode(digests[-1]).decode() != group[HASHES][at]:
                    raise Damage(f"{name} has changed since it was written, as its hash shows")
    except (LookupError, TypeError, AttributeError) as error:
        raise Damage("its list of weights is not valid") from error
    return digests


def nodes_of(document: Json) -> list[Json]:
    """Of a graph model, those in its functions too."""
    topology = document.get("modelTopology", {})
    functions = (topology.get("library") or {}).get("function", [])
    return [*topology.get("node", []), *(node for function in functions for node in function.get("nodeDef", []))]


def layers_of(document: Json) -> list[Json]:
    """Of a layers model, those in nested models and wrappers too."""

    def within(layer: Json) -> list[Json]:
        config = layer.get("config", {})
        inner = (
            config if isinstance(config, list) else [*config.get("layers", ()), *filter(None, [config.get("layer")])]
        )
        return [each for child in inner for each in (child, *within(child))]

    topology = document.get("modelTopology", {})
    return within(topology.get("model_config", topology))


def state_of(document: Json) -> list[Json]:
    """What the converter recorded of each variable that a call updates."""
    return _own_list(document, "state")


def guards_in(document: Json) -> list[Guard]:
    try:
        return list(map(Guard.model_validate, _own_list(document, "guards")))
    except ValidationError as error:
        raise UserError("The guards in model.json are not valid. Convert the model again.") from error


def _own_list(document: Json, key: str) -> list[Json]:
    own = (document.get("userDefinedMetadata") or {}).get(OWN_METADATA)
    return list(own.get(key) or ()) if isinstance(own, dict) else []


def needs_async(document: Json) -> bool:
    return any(node["op"] in ASYNCHRONOUS or "Table" in node["op"] for node in nodes_of(document))


def _shard_size(folder: Path, name: str) -> int:
    if PurePosixPath(name).is_absolute() or ".." in name.replace("\\", "/").split("/") or ":" in name or "\0" in name:
        raise Damage(f"it names {name!r}, which is not a shard in its own folder")
    try:
        refuse_web_page(folder / name)
        with (folder / name).open("rb") as file:
            if file.read(23) == b"version https://git-lfs":
                raise Damage(f"{name} is a Git LFS pointer, which `git lfs pull` replaces")
            return file.seek(0, 2)
    except FileNotFoundError:
        raise Damage(f"{name} is missing") from None
    except OSError as error:
        raise Damage(f"{name} cannot be read ({summary_of(error)})") from error


def _needed_bytes(specs: list[Json], shards: list[Path]) -> int:
    total, content = 0, None
    for spec in specs:
        if spec["dtype"] != "string":
            kind = spec["encoding"]["kind"] if "encoding" in spec else spec.get("quantization", spec)["dtype"]
            total += math.prod(spec["shape"]) * VALUE_BYTES[kind]
            continue
        content = content or b"".join(shard.read_bytes() for shard in shards)
        for _ in range(min(math.prod(spec["shape"]), len(content) + 1)):  # each starts with its length
            total += 4 + int.from_bytes(content[total : total + 4], "little")
    return total


def _short_ones(sizes: dict[str, int]) -> list[str]:
    """Every tool makes all shards but the last the same size."""
    names, full = list(sizes), max(sizes.values(), default=0)
    if odd := [name for name in names[:-1] if sizes[name] < full]:
        return odd[:1]
    return names if len(names) == 2 and full % 1024 else names[-1:] or ["a group with no shards"]
