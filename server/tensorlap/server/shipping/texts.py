"""The files of a shipped package that are written for its model: the code, its types and its manual."""

import json
from collections.abc import Mapping

from tensorlap.bundle.manifest import Manifest
from tensorlap.bundle.snippets.javascript import as_js
from tensorlap.bundle.tasks import OfSound, classes_output, decoding_in
from tensorlap.server.shipping.answers import PHOTO, SENTENCE, signature_of
from tensorlap.server.shipping.description import Description, Shipment

MARK = "shippedBy"  # the key in package.json by which `ship` knows a folder that it may replace
REPORTS = """
It reports its times, its faults and the kind of device to its owner's server. It sends no input, no answer and nothing
that tells one visitor from another. `load({ report: false })` turns that off.
"""
PICTURE_TYPE = "Picture | readonly Picture[] | Values"
TEXT_TYPES = {
    "keras": "string | readonly string[]",
    "hugging_face": "string | readonly (string | TextPair | readonly [string, string])[]",
}


def package_json(name: str, version: str, manifest: Manifest, shipped_by: str, names: list[str]) -> str:
    document = {
        "name": name,
        "version": version,
        "description": f"The model {manifest.name}, for browsers.",
        "type": "module",
        "sideEffects": False,
        "exports": {".": {"types": "./index.d.ts", "default": "./index.js"}},
        MARK: shipped_by,
        "files": names,
    }
    return json.dumps(document, indent=2) + "\n"


def index_js(description: Description, shipment: Shipment, loader: str) -> str:
    """Bundlers find the files by this very form of `new URL`. In a function, it does nothing on import.

    Vite's dev server gives a linked package's files only if some module imports them, which the glob seems to do.
    """
    paths = [*shipment.paths.values(), *shipment.worker]
    addresses = "".join(f"  new URL({as_js(f'./{path}')}, import.meta.url),\n" for path in paths)
    folders = as_js(sorted({f"./{path.partition('/')[0]}/*" for path in paths}))
    return f"""import {{ loadPackage }} from {as_js(f"./{loader}")};

const locate = () => [
{addresses}];

if (import.meta.hot) import.meta.glob({folders}, {{ query: "?url" }});

const shipment = {as_js(shipment.model_dump(mode="json"))};

export const description = {as_js(description.model_dump(mode="json"))};

export const load = (options) => loadPackage(description, shipment, locate, options);
"""


def _input_types(description: Description) -> dict[str, str]:
    image = description.image
    made = {*description.state, *(port for each in description.text for port in each.ports), image and image.mask}
    if isinstance(description.task, OfSound):
        return {port.name: "Sound" for port in description.inputs}
    return {each.input: TEXT_TYPES[each.kind] for each in description.text} | {
        port.name: PICTURE_TYPE if image and port.name == image.input else "Values"
        for port in description.inputs
        if port.name not in made
    }


def _comment_on(titles: list[str] | None) -> str:
    return f"  /** Each row has these columns, in this order: {as_js(titles)} */\n" if titles else ""


def index_d_ts(manifest: Manifest, description: Description, shared: str) -> str:
    inputs, labelled = _input_types(description), manifest.labels and classes_output(description.task)
    outputs = {
        x.name: "LabelledOutput" if x.name == labelled else "Output"
        for x in manifest.outputs
        if x.name not in description.state
    }

    def interface(name: str, members: Mapping[str, str], columns: Mapping[str, list[str]]) -> str:
        return (
            f"export interface {name} {{\n"
            + "".join(f"{_comment_on(columns.get(key))}  {as_js(key)}: {kind};\n" for key, kind in members.items())
            + "}\n"
        )

    alone = f" | Inputs[{as_js(next(iter(inputs)))}]" if len(inputs) == 1 else ""
    alone += " | TextPair" if any(each.kind == "hugging_face" and each.ports for each in description.text) else ""
    answerer = "Answerer<null, never, never, never>"
    if description.task and (signature := signature_of(description)):
        taken = signature.input or f"Inputs{alone}"
        answerer = f"Answerer<{as_js(description.task.name)}, {taken}, {signature.options}, {signature.answer}>"
        answerer += f" & Writer<{taken}, {signature.options}>" if decoding_in(description.task) else ""
    return "\n".join(
        [
            shared.partition("\n\n")[2],
            interface("Inputs", inputs, manifest.columns),
            interface("Outputs", outputs, {}),
            f"export type Model = Predictor<Inputs{alone}, Outputs> & {answerer};\n",
            "/** Rejects with an error whose message names the cause. So do `answer` and `predict`. */",
            "export function load(options?: LoadOptions): Promise<Model>;\n",
        ]
    )


def example(package: str, manifest: Manifest, description: Description) -> str:
    stand_ins = {"Values": "values", PICTURE_TYPE: PHOTO}
    given = {name: stand_ins.get(kind, SENTENCE) for name, kind in _input_types(description).items()}
    named = ", ".join(f"{as_js(name)}: {value}" for name, value in given.items())
    arguments = f"{{ {named} }}" if len(given) > 1 else next(iter(given.values()))
    if (signature := signature_of(description)) and decoding_in(description.task):
        call = f"for await (const {{ text }} of model.generate({signature.example})) console.log(text);\n"
    elif signature:
        call = f"console.log(await model.answer({signature.example or arguments}));\n"
    else:
        name = next(port.name for port in manifest.outputs if port.name not in description.state)
        member = f".{name}" if name.isascii() and name.isidentifier() else f"[{as_js(name)}]"
        call = f"const outputs = await model.predict({arguments});\nconsole.log(outputs{member}.data);\n"
    return f'import {{ load }} from "{package}";\n\nconst model = await load();\n{call}' + (
        "model.reset(); // before a new stream\n" if description.state else ""
    )


def readme(package: str, manifest: Manifest, description: Description, shipment: Shipment) -> str:
    return f"""# {package}

A model that runs in the browser. `tensorlap ship` wrote this folder, and will replace all that it wrote here.

To try it, put the folder on any static host, or run `python -m http.server` in it, and open `index.html`.

To use it in an app, run `npm install` with this folder's path. Without a bundler, import `index.js` by its address.

```js
{example(package, manifest, description)}```
{REPORTS if shipment.reporting else ""}
`index.d.ts` describes the inputs, the outputs and the options. The code in `lib/`, `worker/` and `demo/` is
tensorlap's, and may include Preact, Bowser, TensorFlow.js and Hugging Face's tokenizers and Jinja, all under
the Apache 2.0 or MIT licence.
"""
