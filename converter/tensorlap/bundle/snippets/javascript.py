"""The pieces of JavaScript that every runtime's loader shares."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tensorlap.bundle.manifest import ImagePreprocessing, Manifest, Port, StoredTensor

OWN_PACKAGE = 'npm install --install-links "$(tensorlap runtime)"'


@dataclass(frozen=True)
class Facts:
    """What model.json tells, and the manifest does not."""

    is_async: bool  # whether TF.js needs `executeAsync`
    state: Sequence[str] = ()  # the inputs that carry it


def as_js(value: object) -> str:
    """Safe inside a comment and a script element too."""
    return json.dumps(value).replace("<", "\\u003c").replace("*/", "*\\/")


def as_numbers(values: list[float]) -> str:
    texts = [f"{value:.7g}" for value in values]
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"


def is_image(name: str, manifest: Manifest) -> bool:
    return manifest.image is not None and manifest.image.input == name


def carrying() -> list[str]:
    """Defines `state`, with { data, shape } for each of its inputs, and `reset`."""
    return [
        "",
        "  // Each call carries on from the one before, until reset().",
        "  const state = {};",
        "  function reset() {",
        "    for (const { input, dtype, shape, initial } of metadata.tensorlap.state) {",
        "      const kind = { float32: Float32Array, int32: Int32Array, bool: Uint8Array }[dtype];",
        "      const data = new kind(shape.reduce((a, b) => a * b, 1)).map((_, at) => (Array.isArray(initial) ? initial[at] : initial));",  # noqa: E501
        "      state[input] = { data, shape };",
        "    }",
        "  }",
        "  reset();",
    ]


def is_given(name: str, manifest: Manifest, facts: Facts) -> bool:
    """Whether the app gives this input, and the loader does not make it."""
    return name not in facts.state and all(name not in each.ports for each in manifest.text)


def taken(manifest: Manifest, facts: Facts, describe: Callable[[Port, str], str]) -> str:
    """What `predict` takes, for a comment. `describe` is given each input that is no image, and its sizes."""

    def one(port: Port) -> str:
        shape = ", ".join(str(size or "any") for size in port.shape or ())
        return "an image, video or canvas" if is_image(port.name, manifest) else describe(port, shape)

    given = {port.name: one(port) for port in manifest.inputs if is_given(port.name, manifest, facts)}
    given = {each.input: "a string, or an array of them" for each in manifest.text} | given
    return "{ " + ", ".join(f"{as_js(name)}: {kind}" for name, kind in given.items()) + " }"


def blank_inputs(manifest: Manifest, facts: Facts, blank: Callable[[StoredTensor], str]) -> str:
    """For a first inference, in the first sample's shapes."""
    blanks = {each.input: '"a"' for each in manifest.text} | {
        x.name: "await createImageBitmap(new ImageData(1, 1))" if is_image(x.name, manifest) else blank(x)
        for x in manifest.reference.samples[0].inputs
        if is_given(x.name, manifest, facts)
    }
    return "{ " + ", ".join(f"{as_js(name)}: {code}" for name, code in blanks.items()) + " }"


def drawing(image: ImagePreprocessing) -> list[str]:
    """Draws `image` on `context`, at the model's size."""
    width, height = image.width, image.height
    fit = {"crop": "Math.max", "pad": "Math.min"}.get(image.resize)
    sizes = [
        "  const w = image.videoWidth || image.naturalWidth || image.width;",
        "  const h = image.videoHeight || image.naturalHeight || image.height;",
        f"  const zoom = {fit}({width} / w, {height} / h);",
    ]
    box = (
        f"({width} - w * zoom) / 2, ({height} - h * zoom) / 2, w * zoom, h * zoom"
        if fit
        else f"0, 0, {width}, {height}"
    )
    return [
        f'  const context = new OffscreenCanvas({width}, {height}).getContext("2d");',
        *(sizes if fit else ()),
        *([f"  context.fillRect(0, 0, {width}, {height});"] if image.resize == "pad" else ()),
        '  Object.assign(context, { fillStyle: "white", imageSmoothingQuality: "high" });',
        f"  const box = [{box}];",
        "  context.fillRect(...box);",
        "  context.drawImage(image, ...box);",
    ]


def pixels_of(image: ImagePreprocessing) -> str:
    return f"context.getImageData(0, 0, {image.width}, {image.height})"
