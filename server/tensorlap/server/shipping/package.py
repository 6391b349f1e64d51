"""Which files a shipped folder has. Their names have hashes, so that no cache mixes two versions."""

import hashlib
import html
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from tensorlap.bundle.own_graph import GRAPH_FILE, POINTER, check_graph
from tensorlap.bundle.reading import CASES_FILE, MODEL_FILE, REFERENCE_FILE
from tensorlap.bundle.tasks import Classification
from tensorlap.bundle.tfjs_model import HASHES, digest_of, read_json, with_hashes
from tensorlap.common.errors import UserError
from tensorlap.server.page_files import SHIP_FOLDER, require_page
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Recipe
from tensorlap.server.shipping import texts
from tensorlap.server.shipping.description import Description, describe
from tensorlap.server.shipping.reference import public_reference

Content = Path | bytes
# Vite's names for TF.js's files, with the names that the loader asks for.
TFJS_FILE = re.compile(r"(tf-[a-z-]+)\.es2017\.min-.{8}\.js|(tfjs-backend-wasm[a-z-]*)-.{8}\.wasm")
CHUNK, IMPORT = re.compile(r"lib/(.+)-.{8}\.js"), re.compile(r'(?:from|import)"\./([^"]+)"')
TFJS_GRAPH = ("modelTopology", "modelInitializer", "signature")
CHUNKS_FOR_OPS = {"Attention": ["attention", "wasm-sequences"], "Repeat": ["repeat", "wasm-sequences"]}
ON_THE_CPU_BACKEND = {"tf-core", "tf-backend-cpu", "tf-converter"}


@dataclass(frozen=True)
class Package:
    name: str
    files: dict[str, Content]  # by path
    code: list[Path]  # what a visitor fetches of it, on WASM
    example: str
    has_samples: bool
    description: Description


def package_of(model: Model, folder: Path, recipe: Recipe | None = None, with_samples: bool = False) -> Package:
    require_page()
    manifest = model.manifest
    _check_recipe(recipe, model)
    description = describe(manifest, folder, recipe)
    shown, reference = (
        (manifest, folder / REFERENCE_FILE)
        if with_samples
        else public_reference(manifest, folder, bool(description.state))
    )

    contents = _model_files(folder, description, needs_cpu=shown.reference.against == "cpu")
    paths = {name: _hashed(name, content) for name, content in contents.items()}
    # The cases are all generated, so they hold nothing of the user's samples.
    contents |= {REFERENCE_FILE: reference, **({CASES_FILE: folder / CASES_FILE} if manifest.reference.cases else {})}
    for_the_page = paths | {name: _hashed(name, content) for name, content in contents.items() if name not in paths}
    record = model.model_copy(update={"manifest": shown}).model_dump(mode="json") | {"files": for_the_page}
    benchmark = json.dumps(record).encode()
    files = {for_the_page[name]: content for name, content in contents.items()}
    files[benchmark_path := _hashed("benchmark.json", benchmark)] = benchmark

    built = {
        path.relative_to(SHIP_FOLDER).as_posix(): path for path in sorted(SHIP_FOLDER.glob("*/**/*")) if path.is_file()
    }
    tfjs = {
        found[1] or f"{found[2]}.wasm": name
        for name, path in built.items()
        if (found := TFJS_FILE.fullmatch(path.name))
    }
    needed = tfjs.keys() if description.tfjs else ON_THE_CPU_BACKEND if shown.reference.against == "cpu" else set()
    files |= {name: path for name, path in built.items() if name not in tfjs.values()} | {
        tfjs[x]: built[tfjs[x]] for x in needed
    }

    [loader] = [name for name in built if name.startswith("lib/loader-")]
    page = (SHIP_FOLDER / "demo.html").read_text(encoding="utf-8").replace("BENCHMARK_FILE", f"./{benchmark_path}")
    written = {
        "index.js": texts.index_js(description, loader, paths | (tfjs if description.tfjs else {})),
        "index.d.ts": texts.index_d_ts(manifest, description, (SHIP_FOLDER / "types.ts").read_text(encoding="utf-8")),
        "index.html": page.replace("MODEL_NAME", html.escape(manifest.name)),
        "README.md": texts.readme(manifest, description),
    }
    listed = sorted([*written, *files])
    written["package.json"] = texts.package_json(manifest, model.id, f"tensorlap {version('tensorlap')}", listed)

    code = _fetched_chunks(description, built, _chunks_for_graph(folder))
    if description.tfjs:
        scripts = ["tf-core", "tf-backend-wasm", "tfjs-backend-wasm-simd.wasm"]
        code += [
            built[tfjs[name]] for name in [*scripts, "tf-layers" if manifest.layout == "layers" else "tf-converter"]
        ]
    return Package(
        texts.package_name(manifest),
        files | {name: text.encode() for name, text in written.items()},
        code,
        texts.example(manifest, description),
        any(sample.name for sample in shown.reference.samples),
        description,
    )


def _model_files(folder: Path, description: Description, needs_cpu: bool) -> dict[str, Content]:
    """With only the graph that the package runs. One that may fall back on TF.js has both."""
    document = read_json(folder / MODEL_FILE)
    if description.recipe and description.recipe.runtime == "tfjs":
        document.pop(POINTER, None)
    elif POINTER in document and not description.tfjs and not needs_cpu:
        document = {key: value for key, value in document.items() if key not in TFJS_GRAPH}
    if any(HASHES not in group for group in document["weightsManifest"]):  # an earlier release converted it
        document["weightsManifest"] = with_hashes(document["weightsManifest"], folder)
    shards = [name for group in document["weightsManifest"] for name in group["paths"]]
    others = {name: folder / name for name in [*check_graph(folder, document), *shards]}
    return {MODEL_FILE: json.dumps(document, separators=(",", ":")).encode(), **others}


def _chunks_for_graph(folder: Path) -> set[str]:
    """The parts of our runtime that only some graphs fetch."""
    if not (folder / GRAPH_FILE).exists():
        return {"tfjs-graph"}
    ops = {node["op"] for node in read_json(folder / GRAPH_FILE)["nodes"]}
    return {chunk for op in ops for chunk in CHUNKS_FOR_OPS.get(op, [])}


def _fetched_chunks(description: Description, built: Mapping[str, Path], for_graph: set[str]) -> list[Path]:
    """Those of the loader's files that a visitor on WASM fetches: the ones for this model, and all that they import."""
    wanted = ["loader", "tfjs"] if description.tfjs else ["loader", "wasm", *for_graph]
    wanted += ["pictures"] if description.image else []
    wanted += ["tokenizers"] if description.text else []
    wanted += ["hugging-face"] if any(each.kind == "hugging_face" for each in description.text) else []
    if task := description.task:
        wanted.append("classification" if isinstance(task, Classification) else task.name)
    found = [name for name in built if (chunk := CHUNK.fullmatch(name)) and chunk[1] in wanted]
    for name in found:
        imported = IMPORT.findall(built[name].read_text(encoding="utf-8"))
        found += [f"lib/{each}" for each in imported if f"lib/{each}" not in found]
    return [built[name] for name in found]


def _check_recipe(recipe: Recipe | None, model: Model) -> None:
    if recipe is None:
        return
    if recipe.chain:
        raise UserError("A shipped model runs whole, and this recipe is for a chain. Give one from `tensorlap tune`.")
    if recipe.runtime == "tensorlap" and model.manifest.layout == "layers":
        raise UserError("The recipe is for the tensorlap runtime, which runs no layers model. Tune this model itself.")
    expected = model.manifest.backends.get(recipe.backend)
    if recipe.runtime == "tfjs" and expected and expected.verdict == "fails":
        raise UserError(f"The recipe is for {recipe.backend}, where this model fails. Tune this model itself.")


def _hashed(name: str, content: Content) -> str:
    digest = digest_of(content) if isinstance(content, Path) else hashlib.sha256(content).digest()
    path = PurePosixPath(name)
    return f"model/{path.stem}-{digest.hex()[:10]}{path.suffix}"
