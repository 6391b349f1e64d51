"""A loader for tensorlap's own runtime."""

from tensorlap.bundle.manifest import Manifest, Port
from tensorlap.bundle.snippets.javascript import (
    IMPORT_PICTURES,
    OWN_PACKAGE,
    Facts,
    as_js,
    preparing,
    taken,
)
from tensorlap.common.errors import UserError

ARRAYS = {"float32": "Float32Array", "int32": "Int32Array", "bool": "Uint8Array", "string": "Array"}


def snippet(manifest: Manifest, facts: Facts) -> str:
    if manifest.layout == "layers":
        raise UserError("The tensorlap runtime does not run layers models. Convert it as a graph model, or use tfjs.")
    shapes = {x.name: x.shape for x in manifest.reference.samples[0].inputs}
    images = [f"...({preparing(manifest)})"] if manifest.image else []
    raw = [each.input for each in manifest.text] + ["text_pair" for x in manifest.text if x.kind == "hugging_face"]
    texts = ", ".join(f"{as_js(name)}: _{number}" for number, name in enumerate(raw))
    sources = ["...given" if texts else "...inputs", *images, *(["...tokenize(inputs)"] if texts else [])]
    members = [
        "predict",
        *(["reset: model.reset"] if facts.state else []),
        *(["labels: metadata.tensorlap.labels"] if manifest.labels else []),
    ]
    entry = ', { entry: "stream" }' if facts.state else ""
    lines = [
        f"// {OWN_PACKAGE}",
        'import { load } from "tensorlap";',
        *(['import { createTokenizer } from "tensorlap/text";'] if texts else []),
        *([IMPORT_PICTURES] if images else []),
        "",
        'export async function loadModel(url = "./model.json") {',
        "  // It chooses a GPU or WASM, and compiles for these shapes while the weights download.",
        f"  const model = await load(url, {{ shapes: {as_js(shapes)} }});",
        *(["  const { metadata } = model;"] if manifest.labels or texts or images else []),
        *(["  const tokenize = await createTokenizer(metadata);"] if texts else []),
        "",
        f"  // Takes {taken(manifest, facts, _described)}. Gives {{ data, shape }} by name.",
        *(["  // Each call carries on from the one before, until reset()."] if facts.state else []),
        "  async function predict(inputs) {",
        *([f"    const {{ {texts}, ...given }} = inputs;"] if texts else []),
        f"    return model.run({{ {', '.join(sources)} }}{entry});",
        "  }",
        f"  return {{ {', '.join(members)}, dispose: () => model.dispose() }};",
        "}",
    ]
    return "\n".join(lines) + "\n"


def _described(port: Port, shape: str) -> str:
    return f"{{ data: {ARRAYS[port.dtype]}, shape: [{shape}] }}"
