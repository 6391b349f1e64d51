"""Which files a shipped folder has. Their names have hashes, so that no cache mixes two versions."""

import hashlib
import html
import json
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from tensorlap.bundle.reading import MODEL_FILE, REFERENCE_FILE
from tensorlap.bundle.tfjs_model import read_json
from tensorlap.common.errors import UserError
from tensorlap.server.page_files import SHIP_FOLDER, require_page
from tensorlap.server.records.models import Model
from tensorlap.server.records.runs import Recipe
from tensorlap.server.shipping import texts
from tensorlap.server.shipping.description import describe
from tensorlap.server.shipping.reference import public_reference

Content = Path | bytes
# Vite's names for TF.js's files, with the names that the loader asks for.
TFJS_FILE = re.compile(r"(tf-[a-z-]+)\.es2017\.min-.{8}\.js|(tfjs-backend-wasm[a-z-]*)-.{8}\.wasm")
ON_THE_CPU_BACKEND = {"tf-core", "tf-backend-cpu", "tf-converter"}


@dataclass(frozen=True)
class Package:
    name: str
    files: dict[str, Content]  # by path
    code: list[Path]  # what a visitor fetches of it, on WASM
    example: str
    has_samples: bool


def package_of(model: Model, folder: Path, recipe: Recipe | None = None, with_samples: bool = False) -> Package:
    require_page()
    manifest, document = model.manifest, read_json(folder / MODEL_FILE)
    _check_recipe(recipe, model)
    description = describe(manifest, document, recipe)
    state = description["state"]
    shown, reference = (
        (manifest, folder / REFERENCE_FILE) if with_samples else public_reference(manifest, folder, bool(state))
    )

    shards = [name for group in document["weightsManifest"] for name in group["paths"]]
    contents: dict[str, Content] = {name: folder / name for name in [MODEL_FILE, *shards]}
    paths = {name: _hashed(name, content) for name, content in contents.items()}
    for_the_page = paths | {REFERENCE_FILE: _hashed(REFERENCE_FILE, reference)}
    record = model.model_copy(update={"manifest": shown}).model_dump(mode="json") | {"files": for_the_page}
    benchmark = json.dumps(record).encode()
    files = {paths[name]: content for name, content in contents.items()}
    files |= {
        for_the_page[REFERENCE_FILE]: reference,
        (benchmark_path := _hashed("benchmark.json", benchmark)): benchmark,
    }

    built = {
        path.relative_to(SHIP_FOLDER).as_posix(): path for path in sorted(SHIP_FOLDER.glob("*/**/*")) if path.is_file()
    }
    tfjs = {
        found[1] or f"{found[2]}.wasm": name
        for name, path in built.items()
        if (found := TFJS_FILE.fullmatch(path.name))
    }
    needed = tfjs.keys() if description["tfjs"] else ON_THE_CPU_BACKEND if shown.reference.against == "cpu" else set()
    files |= {name: path for name, path in built.items() if name not in tfjs.values()} | {
        tfjs[x]: built[tfjs[x]] for x in needed
    }

    [loader] = [name for name in built if name.startswith("lib/loader-")]
    page = (SHIP_FOLDER / "demo.html").read_text(encoding="utf-8").replace("BENCHMARK_FILE", f"./{benchmark_path}")
    written = {
        "index.js": texts.index_js(description, loader, paths | (tfjs if description["tfjs"] else {})),
        "index.d.ts": texts.index_d_ts(manifest, state, (SHIP_FOLDER / "types.ts").read_text(encoding="utf-8")),
        "index.html": page.replace("MODEL_NAME", html.escape(manifest.name)),
        "README.md": texts.readme(manifest, state),
    }
    listed = sorted([*written, *files])
    written["package.json"] = texts.package_json(manifest, model.id, f"tensorlap {version('tensorlap')}", listed)

    chunks = ["loader-", "shared-", *(["tfjs-"] if description["tfjs"] else ["wasm-"])]
    chunks += (
        ["text-", *(["hugging-face-"] if manifest.text[0].kind == "hugging_face" else [])] if manifest.text else []
    )
    code = [path for name, path in built.items() if name.startswith(tuple(f"lib/{each}" for each in chunks))]
    if description["tfjs"]:
        scripts = ["tf-core", "tf-backend-wasm", "tfjs-backend-wasm-simd.wasm"]
        code += [
            built[tfjs[name]] for name in [*scripts, "tf-layers" if manifest.layout == "layers" else "tf-converter"]
        ]
    return Package(
        texts.package_name(manifest),
        files | {name: text.encode() for name, text in written.items()},
        code,
        texts.example(manifest, state),
        any(sample.name for sample in shown.reference.samples),
    )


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
    if isinstance(content, Path):
        with content.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    else:
        digest = hashlib.sha256(content)
    path = PurePosixPath(name)
    return f"model/{path.stem}-{digest.hexdigest()[:10]}{path.suffix}"
