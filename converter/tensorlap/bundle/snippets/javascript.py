"""The pieces of JavaScript that every runtime's loader shares."""

import json
from collections.abc import Callable

from tensorlap.bundle.manifest import ImagePreprocessing, Manifest, Port, StoredTensor


def as_js(value: object) -> str:
    """Safe inside a comment and a script element too."""
    return json.dumps(value).replace("<", "\\u003c")


def as_numbers(values: list[float]) -> str:
    texts = [f"{value:.7g}" for value in values]
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"


def is_image(name: str, manifest: Manifest) -> bool:
    return manifest.image is not None and manifest.image.input == name


def taken(manifest: Manifest, describe: Callable[[Port, str], str]) -> str:
    """What `predict` takes, for a comment. `describe` is given each input that is no image, and its sizes."""

    def one(port: Port) -> str:
        shape = ", ".join(str(size or "any") for size in port.shape or ())
        return "an image, video or canvas" if is_image(port.name, manifest) else describe(port, shape)

    return "{ " + ", ".join(f"{as_js(port.name)}: {one(port)}" for port in manifest.inputs) + " }"


def blank_inputs(manifest: Manifest, blank: Callable[[StoredTensor], str]) -> str:
    """For a first inference, in the first sample's shapes."""
    blanks = {
        x.name: "await createImageBitmap(new ImageData(1, 1))" if is_image(x.name, manifest) else blank(x)
        for x in manifest.reference.samples[0].inputs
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
