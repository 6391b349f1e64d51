"""Which files a shipped folder has. Their names have hashes, so that no cache mixes two versions."""

import hashlib
import html
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from tensorlap.bundle.own_graph import POINTER, check_graph
from tensorlap.bundle.reading import CASES_FILE, MODEL_FILE, REFERENCE_FILE
from tensorlap.bundle.tfjs_model import HASHES, digest_of, read_json, with_hashes
from tensorlap.common.errors import UserError
from tensorlap.server.page_files import SHIP_FOLDER, require_page
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Recipe
from tensorlap.server.shipping import texts
from tensorlap.server.shipping.code import fetched_for_tfjs, worker_code
from tensorlap.server.shipping.description import Description, Reporting, Shipment, describe
from tensorlap.server.shipping.naming import Earlier, default_name, next_version
from tensorlap.server.shipping.reference import public_reference

Content = Path | bytes
# Vite's names for TF.js's files, with the names that the loader asks for.
TFJS_FILE = re.compile(r"(tf-[a-z-]+)\.es2017\.min-.{8}\.js|(tfjs-backend-wasm[a-z-]*)-.{8}\.wasm")
TFJS_GRAPH = ("modelTopology", "modelInitializer", "signature")
ON_THE_CPU_BACKEND = {"tf-core", "tf-backend-cpu", "tf-converter"}


@dataclass(frozen=True)
class Choices:
    recipe: Recipe | None = None
    with_samples: bool = False
    name: str | None = None
    version: str | None = None
    earlier: Earlier | None = None
    # Tells a server of the model, and gives the address that its package reports to.
    register: Callable[[Model], str] | None = None


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    files: dict[str, Content]  # by path
    code: list[Content]  # what a visitor fetches of it, on WASM
    example: str
    has_samples: bool
    description: Description


def package_of(model: Model, folder: Path, choices: Choices) -> Package:
    require_page()
    manifest, recipe, name = model.manifest, choices.recipe, choices.name or default_name(model.name)
    _check_recipe(recipe, model)
    description = describe(manifest, folder, recipe)
    shown, reference = (
        (manifest, folder / REFERENCE_FILE)
        if choices.with_samples
        else public_reference(manifest, folder, bool(description.state))
    )

    contents = _model_files(folder, description, needs_cpu=shown.reference.against == "cpu")
    paths = {file: _hashed(file, content) for file, content in contents.items()}
    sizes = {
        file: content.stat().st_size if isinstance(content, Path) else len(content)
        for file, content in contents.items()
    }
    # The cases are all generated, so they hold nothing of the user's samples.
    contents |= {REFERENCE_FILE: reference, **({CASES_FILE: folder / CASES_FILE} if manifest.reference.cases else {})}
    for_the_page = paths | {file: _hashed(file, content) for file, content in contents.items() if file not in paths}
    record = model.model_copy(update={"manifest": shown}).model_dump(mode="json") | {"files": for_the_page}
    benchmark = json.dumps(record).encode()
    files = {for_the_page[file]: content for file, content in contents.items()}
    files[benchmark_path := _hashed("benchmark.json", benchmark)] = benchmark

    built = {_in_package(path): path for part in ("demo", "lib") for path in sorted((SHIP_FOLDER / part).rglob("*.*"))}
    tfjs = {
        found[1] or f"{found[2]}.wasm": at for at, path in built.items() if (found := TFJS_FILE.fullmatch(path.name))
    }
    needed = tfjs.keys() if description.tfjs else ON_THE_CPU_BACKEND if shown.reference.against == "cpu" else set()
    files |= {at: path for at, path in built.items() if at not in tfjs.values()} | {
        tfjs[x]: built[tfjs[x]] for x in needed
    }

    worker = worker_code(description, folder, SHIP_FOLDER / "worker")
    worker_files: dict[str, Content] = {_hashed("worker.js", worker.script, "worker"): worker.script}
    worker_files |= {_in_package(path): path for path in worker.parts}
    files |= worker_files

    [loader] = [at for at in built if at.startswith("lib/loader-")]
    shipment = Shipment(
        name=name,
        paths=paths | (tfjs if description.tfjs else {}),
        bytes=sizes,
        worker=list(worker_files),
        reporting=_reporting(model, folder, description, choices),
    )
    page = (SHIP_FOLDER / "demo.html").read_text(encoding="utf-8").replace("BENCHMARK_FILE", f"./{benchmark_path}")
    written = {
        "index.js": texts.index_js(description, shipment, loader),
        "index.d.ts": texts.index_d_ts(manifest, description, (SHIP_FOLDER / "types.ts").read_text(encoding="utf-8")),
        "index.html": page.replace("MODEL_NAME", html.escape(manifest.name)),
        "README.md": texts.readme(name, manifest, description, shipment),
    }
    number = choices.version or next_version(model.added_at, choices.earlier, written["index.js"].encode())
    listed = sorted([*written, *files])
    written["package.json"] = texts.package_json(name, number, manifest, f"tensorlap {version('tensorlap')}", listed)

    code: list[Content] = [written["index.js"].encode(), built[loader]]
    if description.tfjs:
        scripts = ["tf-core", "tf-backend-wasm", "tfjs-backend-wasm-simd.wasm"]
        code += fetched_for_tfjs(description, SHIP_FOLDER / "lib")
        code += [built[tfjs[x]] for x in [*scripts, "tf-layers" if manifest.layout == "layers" else "tf-converter"]]
    else:
        code += [worker.script, *worker.on_wasm]
    return Package(
        name,
        number,
        files | {file: text.encode() for file, text in written.items()},
        code,
        texts.example(name, manifest, description),
        any(sample.name for sample in shown.reference.samples),
        description,
    )


def _reporting(model: Model, folder: Path, description: Description, choices: Choices) -> Reporting | None:
    """The server gets none of the user's samples, even if the package has them."""
    if not choices.register:
        return None
    public, _ = public_reference(model.manifest, folder, bool(description.state))
    return Reporting(url=choices.register(model.model_copy(update={"manifest": public})), bundle=model.id)


def _in_package(built: Path) -> str:
    return built.relative_to(SHIP_FOLDER).as_posix()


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


def _hashed(name: str, content: Content, folder: str = "model") -> str:
    digest = digest_of(content) if isinstance(content, Path) else hashlib.sha256(content).digest()
    path = PurePosixPath(name)
    return f"{folder}/{path.stem}-{digest.hex()[:10]}{path.suffix}"
