"""A loader for tensorlap's own runtime."""

from tensorlap.bundle.manifest import ImagePreprocessing, Manifest, Port
from tensorlap.bundle.snippets.javascript import as_js, drawing, is_image, pixels_of, taken
from tensorlap.common.errors import UserError

ARRAYS = {"float32": "Float32Array", "int32": "Int32Array", "bool": "Uint8Array", "string": "Array"}


def snippet(manifest: Manifest, _is_async: bool) -> str:
    if manifest.layout == "layers":
        raise UserError("The tensorlap runtime does not run layers models. Convert it as a graph model, or use tfjs.")
    shapes = {x.name: x.shape for x in manifest.reference.samples[0].inputs}
    images = [f"{as_js(name)}: fromImage(inputs[{as_js(name)}])" for name in shapes if is_image(name, manifest)]
    feed = f"{{ ...inputs, {images[0]} }}" if images else "inputs"
    labels = " labels: model.metadata.tensorlap.labels," if manifest.labels else ""
    lines = [
        '// Needs this package: npm install --install-links "$(tensorlap runtime)"',
        'import { load } from "tensorlap";',
        "",
        'export async function loadModel(url = "./model.json") {',
        "  // It chooses WebGPU or WASM, and compiles for these shapes while the weights download.",
        f"  const model = await load(url, {{ shapes: {as_js(shapes)} }});",
        f"  // Takes {taken(manifest, _described)}. Gives {{ data, shape }} by name.",
        f"  const predict = (inputs) => model.run({feed});",
        f"  return {{ predict,{labels} dispose: () => model.dispose() }};",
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
