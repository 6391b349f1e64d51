"""Which of the loader's built files a model needs. web/loader/bundle.mjs builds them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tensorlap.bundle.names import OWN_METADATA
from tensorlap.bundle.own_graph import GRAPH_FILE
from tensorlap.bundle.reading import MODEL_FILE
from tensorlap.bundle.tasks import AudioClassification, Classification, SpeechRecognition, Task, TextGeneration
from tensorlap.bundle.tfjs_model import read_json
from tensorlap.server.shipping.description import Description

CHUNK, IMPORT = re.compile(r"(.+)-.{8}\.js"), re.compile(r'(?:from|import)"\./([^"]+)"')
# These three are as web/loader/worker/linking.mjs writes them.
OWN_PARTS, PART = "const own={", "export default "
LINKS = re.compile(r'async link=>\{((?:const\{[^}]*\}=await link\("[^"]+"\);)*)')
# Those that any model may come to need. Nothing else is fetched, unless `worker_code` says so.
ON_DEMAND = {"hashing-worker", "host", "indexing", "wasm-indexing", "wasm-team", "wasm-winograd", "webgpu-large-tables"}
ON_DEMAND |= {"measuring", "webgl-indexing", "webgpu-indexing"}
FOR_OPS = {"Attention": "attention", "CacheWrite": "attention", "GatherV2": "indexing", "Repeat": "repeat"}
FOR_OPS |= dict.fromkeys(("Gelu", "LayerNorm", "RmsNorm", "Rotary"), "layers")
FOR_OPS |= dict.fromkeys(("Decode", "EncodedConv", "EncodedGather", "EncodedMatMul"), "encoded")


@dataclass(frozen=True)
class WorkerCode:
    script: bytes  # with the parts that this model always needs
    parts: list[Path]  # those that it may fetch
    on_wasm: list[Path]  # those of them that it fetches on WASM, but for a few small ones


def worker_code(description: Description, bundle: Path, built: Path) -> WorkerCode:
    document, has_own_graph = read_json(bundle / MODEL_FILE), (bundle / GRAPH_FILE).exists()
    ops = set(_ops_in(read_json(bundle / GRAPH_FILE) if has_own_graph else document["modelTopology"]))
    chunks, needed = _by_name(built), _always_needed(description) | {FOR_OPS[op] for op in ops & FOR_OPS.keys()}
    needed |= {"caches"} if "CacheWrite" in ops else set()
    needed |= {"state"} if description.state else set()
    needed |= set() if has_own_graph else {"tfjs-graph"}
    needed |= {"guards"} if document.get("userDefinedMetadata", {}).get(OWN_METADATA, {}).get("guards") else set()
    needed |= {linked for name in needed for linked in _linked_by(chunks[name]) if linked in chunks}
    inside = "".join(f'"{name}":{_text(chunks[name]).removeprefix(PART).rstrip()},' for name in sorted(needed))
    script = _text(chunks["worker"]).replace(OWN_PARTS, OWN_PARTS + inside, 1)
    on_wasm = ["wasm", *(["wasm-sequences"] if needed & {"attention", "repeat"} else [])]
    on_gpus = ["webgl", "webgpu", *(["webgpu-sequences"] if "attention" in needed else [])]
    if any(op.startswith("Resize") for op in ops):
        on_wasm.append("wasm-resize")
        on_gpus.append("webgl-resize")
    on_wasm += ["wasm-encoded"] if "encoded" in needed else []
    on_gpus += ["webgl-encoded", "webgpu-encoded"] if "encoded" in needed else []
    on_gpus += ["frames"] if description.image else []
    on_gpus += ["carried-state"] if description.state else []
    for_chats = ["chat"] if isinstance(description.task, TextGeneration) and description.task.chats else []
    parts = [chunks[name] for name in sorted({*on_wasm, *on_gpus, *for_chats, *ON_DEMAND} - needed)]
    return WorkerCode(script.encode(), parts, [chunks[name] for name in on_wasm])


def fetched_for_tfjs(description: Description, built: Path) -> list[Path]:
    """Such a model runs in the page. These are its chunks, and all that they import."""
    chunks = _by_name(built)
    found = [chunks[name] for name in ["service", "tfjs", *_always_needed(description)]]
    for path in found:
        found += [built / name for name in IMPORT.findall(_text(path)) if built / name not in found]
    return found


def _always_needed(description: Description) -> set[str]:
    needed = {"pictures"} if description.image else set()
    needed |= {"tokenizers"} if description.text else set()
    needed |= {"hugging-face" for each in description.text if each.kind == "hugging_face"}
    if task := description.task:
        needed.add(_file_of(task))
    return needed


def _file_of(task: Task) -> str:
    if isinstance(task, SpeechRecognition):
        return task.layout.kind
    if isinstance(task, Classification | AudioClassification):
        return "classification"
    return "text-generation" if isinstance(task, TextGeneration) else task.name


def _linked_by(part: Path) -> list[str]:
    """Those that it cannot start without."""
    opening = LINKS.search(_text(part))
    return re.findall(r'link\("([^"]+)"', opening[1]) if opening else []


def _ops_in(graph: object) -> Iterator[str]:
    """Of either kind of graph, with its loops and branches."""
    if isinstance(graph, dict) and isinstance(graph.get("op"), str):
        yield graph["op"]
    for part in graph.values() if isinstance(graph, dict) else graph if isinstance(graph, list) else ():
        yield from _ops_in(part)


def _by_name(folder: Path) -> dict[str, Path]:
    return {found[1]: path for path in sorted(folder.iterdir()) if (found := CHUNK.fullmatch(path.name))}


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
