"""Pictures, and what the browser's code makes of them."""

import base64
import io

import numpy as np
from PIL import Image

from scripts.walk.stock import OWN_WASM

PREPARE = """async ([image, files, asElement]) => {
  const {preparePictures} = await import("/runtime/pictures/index.js"), found = [];
  for (const file of files) {
    const blob = new Blob([Uint8Array.from(atob(file), (c) => c.charCodeAt(0))]);
    const picture = asElement ? Object.assign(new Image(), {src: URL.createObjectURL(blob)}) : blob;
    const inputs = await preparePictures(picture, {tensorlap: {image}}, {dtype: "float32", shape: [null, null, null, null]});
    const encoded = ({data}) => new Promise((onload) => Object.assign(new FileReader(), {onload}).readAsDataURL(new Blob([Float32Array.from(data)])));
    found.push(await Promise.all(Object.values(inputs).map(async (x) => [x.shape, (await encoded(x)).target.result.split(",")[1]])));
  }
  return found;
}"""


def noise(size, seed=0, channels=3):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], channels), "uint8"))


def saved(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def prepared_in_browser(stock, folder, image, files, as_element=False):
    """For each file, one item of the input and one of any mask."""
    given = [image, [base64.b64encode(file).decode() for file in files], as_element]
    return [
        [np.frombuffer(base64.b64decode(data), "<f4").reshape(shape)[0] for shape, data in inputs]
        for inputs in stock.evaluate(folder, OWN_WASM[0], PREPARE, given)
    ]
