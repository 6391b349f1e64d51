"""The files of a shipped package that are written for its model: the code, its types and its manual."""

import json
import re
from collections.abc import Mapping
from typing import Any

from tensorlap.bundle.manifest import Manifest, Port
from tensorlap.bundle.snippets.javascript import as_js

MARK = "shippedBy"  # the key in package.json by which `ship` knows a folder that it may replace


def package_name(manifest: Manifest) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", manifest.name.lower()).strip("-")[:100]
    return plain if plain.endswith("model") else f"{plain}-model".lstrip("-")


def package_json(manifest: Manifest, bundle_id: str, shipped_by: str, names: list[str]) -> str:
    document = {
        "name": package_name(manifest),
        "version": f"1.0.0+{bundle_id[:8]}",
        "description": f"The model {manifest.name}, for browsers.",
        "type": "module",
        "sideEffects": False,
        "exports": {".": {"types": "./index.d.ts", "default": "./index.js"}},
        MARK: shipped_by,
        "files": names,
    }
    return json.dumps(document, indent=2) + "\n"


def index_js(description: Mapping[str, Any], loader: str, files: Mapping[str, str]) -> str:
    """Bundlers find the files by this very form of `new URL`."""
    addresses = "".join(
        f"  {as_js(name)}: new URL({as_js(f'./{path}')}, import.meta.url),\n" for name, path in files.items()
    )
    return (
        f"import {{ loadShipped }} from {as_js(f'./{loader}')};\n\n"
        f"const files = {{\n{addresses}}};\n\n"
        f"export const description = {as_js(description)};\n\n"
        "export const load = (options) => loadShipped(description, files, options);\n"
    )


def _input_types(manifest: Manifest, state: list[str]) -> dict[str, str]:
    tokens = {port for each in manifest.text for port in each.ports}
    pictured = manifest.image and manifest.image.input
    return {each.input: "string | readonly string[]" for each in manifest.text} | {
        port.name: "Picture | readonly Picture[] | Values" if port.name == pictured else "Values"
        for port in manifest.inputs
        if port.name not in {*tokens, *state}
    }


def _is_labelled(port: Port, manifest: Manifest) -> bool:
    """By web/loader/classes.ts's rule."""
    width = port.shape and (port.shape[-1] if port.shape[1:] else 1)
    return (
        port.dtype == "float32"
        and bool(manifest.labels)
        and (width, len(manifest.labels or ())) in ((width, width), (1, 2))
    )


def _comment_on(titles: list[str] | None) -> str:
    return f"  /** Each row has these columns, in this order: {as_js(titles)} */\n" if titles else ""


def index_d_ts(manifest: Manifest, state: list[str], shared: str) -> str:
    inputs = _input_types(manifest, state)
    outputs = {
        x.name: "LabelledOutput" if _is_labelled(x, manifest) else "Output"
        for x in manifest.outputs
        if x.name not in state
    }

    def interface(name: str, members: Mapping[str, str], columns: Mapping[str, list[str]]) -> str:
        return (
            f"export interface {name} {{\n"
            + "".join(f"{_comment_on(columns.get(key))}  {as_js(key)}: {kind};\n" for key, kind in members.items())
            + "}\n"
        )

    alone = f" | Inputs[{as_js(next(iter(inputs)))}]" if len(inputs) == 1 else ""
    return "\n".join(
        [
            shared.partition("\n\n")[2],
            interface("Inputs", inputs, manifest.columns),
            interface("Outputs", outputs, {}),
            f"export type Model = Predictor<Inputs{alone}, Outputs>;\n",
            "/** Rejects with an error whose message names the cause. So does `predict`. */",
            "export function load(options?: LoadOptions): Promise<Model>;\n",
        ]
    )


def example(manifest: Manifest, state: list[str]) -> str:
    stand_ins = {"Values": "values", "string | readonly string[]": '"Some text"'}
    given = {
        name: stand_ins.get(kind, 'document.querySelector("img")')
        for name, kind in _input_types(manifest, state).items()
    }
    named = ", ".join(f"{as_js(name)}: {value}" for name, value in given.items())
    output = next(port for port in manifest.outputs if port.name not in state)
    member = f".{output.name}" if output.name.isascii() and output.name.isidentifier() else f"[{as_js(output.name)}]"
    return (
        f'import {{ load }} from "{package_name(manifest)}";\n\n'
        "const model = await load();\n"
        f"const outputs = await model.predict({f'{{ {named} }}' if len(given) > 1 else next(iter(given.values()))});\n"
        f"console.log(outputs{member}.{'label' if _is_labelled(output, manifest) else 'data'});\n"
        + ("model.reset(); // before a new stream\n" if state else "")
    )


def readme(manifest: Manifest, state: list[str]) -> str:
    return f"""# {package_name(manifest)}

A model that runs in the browser. `tensorlap ship` wrote this folder, and will replace all that it wrote here.

To try it, put the folder on any static host, or run `python -m http.server` in it, and open `index.html`.

To use it in an app, run `npm install` with this folder's path. Without a bundler, import `index.js` by its address.

```js
{example(manifest, state)}```

`index.d.ts` describes the inputs, the outputs and the options. The code in `lib/` and `demo/` is tensorlap's, and may
include Preact, Bowser, TensorFlow.js and Hugging Face's tokenizers, all under the Apache 2.0 or MIT licence.
"""
