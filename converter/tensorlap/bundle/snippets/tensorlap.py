"""A loader for tensorlap's own runtime."""

from tensorlap.bundle.manifest import ImagePreprocessing, Manifest, Port
from tensorlap.bundle.snippets.javascript import (
    OWN_PACKAGE,
    Facts,
    as_js,
    carrying,
    drawing,
    is_image,
    pixels_of,
    taken,
)
from tensorlap.common.errors import UserError

ARRAYS = {"float32": "Float32Array", "int32": "Int32Array", "bool": "Uint8Array", "string": "Array"}


def snippet(manifest: Manifest, facts: Facts) -> str:
    if manifest.layout == "layers":
        raise UserError("The tensorlap runtime does not run layers models. Convert it as a graph model, or use tfjs.")
    shapes = {x.name: x.shape for x in manifest.reference.samples[0].inputs}
    images = [f"{as_js(name)}: fromImage(inputs[{as_js(name)}])" for name in shapes if is_image(name, manifest)]
    texts = ", ".join(f"{as_js(each.input)}: _{number}" for number, each in enumerate(manifest.text))
    sources = ["...given" if texts else "...inputs", *images, *(["...tokenize(inputs)"] if texts else [])]
    sources += ["...state"] if facts.state else []
    members = [
        "predict",
        *(["reset"] if facts.state else []),
        *(["labels: metadata.tensorlap.labels"] if manifest.labels else []),
    ]
    keeping = "    for (const { input, output } of metadata.tensorlap.state) state[input] = outputs[output];"
    lines = [
        f"// {OWN_PACKAGE}",
        'import { load } from "tensorlap";',
        *(['import { createTokenizer } from "tensorlap/text";'] if texts else []),
        "",
        'export async function loadModel(url = "./model.json") {',
        "  // It chooses WebGPU or WASM, and compiles for these shapes while the weights download.",
        f"  const model = await load(url, {{ shapes: {as_js(shapes)} }});",
        *(["  const { metadata } = model;"] if members[1:] or texts else []),
        *(["  const tokenize = await createTokenizer(metadata);"] if texts else []),
        *(carrying() if facts.state else []),
        "",
        f"  // Takes {taken(manifest, facts, _described)}. Gives {{ data, shape }} by name.",
        "  async function predict(inputs) {",
        *([f"    const {{ {texts}, ...given }} = inputs;"] if texts else []),
        f"    const outputs = await model.run({{ {', '.join(sources)} }});",
        *([keeping] if facts.state else []),
        "    return outputs;",
        "  }",
        f"  return {{ {', '.join(members)}, dispose: () => model.dispose() }};",
        "}",
        *(_from_image(manifest.image, manifest) if manifest.image else ()),
    ]
    return "\n".join(lines) + "\n"


def _described(port: Port, shape: str) -> str:
    return f"{{ data: {ARRAYS[port.dtype]}, shape: [{shape}] }}"


def _from_image(image: ImagePreprocessing, manifest: Manifest) -> list[str]:
    [sample] = [tensor for tensor in manifest.reference.samples[0].inputs if tensor.name == image.input]
    channels, area = 1 if image.channels == "grey" else 3, image.width * image.height
    scale, offset = ([float(f"{x:.7g}") for x in (each * channels)[:channels]] for each in (image.scale, image.offset))
    channel, pixel = (
        (f"Math.floor(index / {area}) % {channels}", f"index % {area}")
        if image.channels_first
        else (f"index % {channels}", f"Math.floor(index / {channels}) % {area}")
    )
    level = {
        "rgb": "rgba[red + channel]",
        "bgr": "rgba[red + 2 - channel]",
        "grey": "(0.299 * rgba[red] + 0.587 * rgba[red + 1] + 0.114 * rgba[red + 2])",
    }[image.channels]
    value = f"{level} * scale[channel] + offset[channel]"
    return [
        "",
        "function fromImage(image) {",
        *drawing(image),
        f"  const rgba = {pixels_of(image)}.data;",
        f"  const [scale, offset] = {as_js([scale, offset])};",
        f"  const data = new {ARRAYS[sample.dtype]}({sample.shape[0] * area * channels});",
        "  for (let index = 0; index < data.length; index++) {",
        f"    const channel = {channel};",
        f"    const red = 4 * ({pixel});",
        f"    data[index] = {f'Math.round({value})' if sample.dtype == 'int32' else value};",
        "  }",
        f"  return {{ data, shape: {as_js(sample.shape)} }};",
        "}",
    ]
