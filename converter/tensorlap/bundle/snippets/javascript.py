"""The pieces of JavaScript that every runtime's loader shares."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tensorlap.bundle.guards import Guard
from tensorlap.bundle.manifest import Manifest, Port, StoredTensor

IMPORT_PICTURES = 'import { preparePictures } from "tensorlap/pictures";'
OWN_PACKAGE = 'npm install --install-links "$(tensorlap runtime)"'


@dataclass(frozen=True)
class Facts:
    """What model.json tells, and the manifest does not."""

    is_async: bool  # whether TF.js needs `executeAsync`
    state: Sequence[str] = ()  # the inputs that carry it
    guards: Sequence[Guard] = ()


def as_js(value: object) -> str:
    """Safe inside a comment and a script element too."""
    return json.dumps(value).replace("<", "\\u003c").replace("*/", "*\\/")


def is_image(name: str, manifest: Manifest) -> bool:
    return manifest.image is not None and manifest.image.input == name


def is_given(name: str, manifest: Manifest, facts: Facts) -> bool:
    """Whether the app gives this input, and the loader does not make it."""
    is_mask = manifest.image is not None and manifest.image.mask == name
    return name not in facts.state and not is_mask and all(name not in each.ports for each in manifest.text)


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


def preparing(manifest: Manifest) -> str:
    """An expression for the input that takes pictures, and any mask, by name."""
    [port] = [port for port in manifest.inputs if is_image(port.name, manifest)]
    described = f"{{ dtype: {as_js(port.dtype)}, shape: {as_js(port.shape)} }}"
    return f"await preparePictures(inputs[{as_js(port.name)}], metadata, {described})"
