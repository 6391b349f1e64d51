"""A short JavaScript loader for one model, to paste into an app. Needs no TensorFlow."""

import json

from tensorlap.converter.manifest import ImageRecipe, Manifest

BACKENDS = ("webgpu", "webgl", "wasm", "cpu")


def snippet(manifest: Manifest, is_async: bool) -> str:
    expected = manifest.backends
    backends = [name for name in BACKENDS if name not in expected or expected[name].verdict != "fails"]
    loader = "loadLayersModel" if manifest.layout == "layers" else "loadGraphModel"
    stored = "model.getUserDefinedMetadata()" if manifest.layout == "layers" else "model.metadata"
    labels = f" labels: {stored}.tensorlap.labels," if manifest.labels else ""
    lines = [
        "// Needs `tf`: TensorFlow.js 4.22, with whichever of these backends you want.",
        'async function loadModel(url = "./model.json") {',
        f"  for (const backend of {as_js(backends)}) {{",
        "    if (tf.findBackendFactory(backend) && (await tf.setBackend(backend))) break;",
        "  }",
        f"  const model = await tf.{loader}(url);",
        "",
        *_predict(manifest, is_async),
        "",
        "  // The first inference compiles shaders, so get it over with.",
        f"  await predict({_warm_up(manifest)});",
        f"  return {{ predict,{labels} dispose: () => model.dispose() }};",
        "}",
        *(_from_image(manifest.image, manifest) if manifest.image else ()),
    ]
    return "\n".join(lines) + "\n"


def _predict(manifest: Manifest, is_async: bool) -> list[str]:
    feed, takes = [], []
    for port in manifest.inputs:
        name, is_image = as_js(port.name), manifest.image is not None and manifest.image.input == port.name
        made = (
            f"fromImage(inputs[{name}])" if is_image else f"tf.tensor(inputs[{name}], undefined, {as_js(port.dtype)})"
        )
        feed.append(f"      {made}," if manifest.layout == "layers" else f"      {name}: {made},")
        shape = ", ".join(str(size or "any") for size in port.shape or ())
        takes.append(f"{name}: " + ("an image, video or canvas" if is_image else f"nested arrays of shape [{shape}]"))
    opening, closing = "[]" if manifest.layout == "layers" else "{}"
    run = "await model.executeAsync(feed, names)" if is_async else "model.execute(feed, names)"
    return [
        f"  // Takes {{ {', '.join(takes)} }}. Gives nested arrays by name.",
        "  async function predict(inputs) {",
        f"    const names = {as_js([port.name for port in manifest.outputs])};",
        f"    const feed = {opening}",
        *feed,
        f"    {closing};",
        "    let outputs = [];",
        "    try {",
        f"      const result = {'model.predict(feed)' if manifest.layout == 'layers' else run};",
        "      outputs = result instanceof tf.Tensor ? [result] : Object.values(result);",
        "      const arrays = await Promise.all(outputs.map((output) => output.array()));",
        "      return Object.fromEntries(names.map((name, index) => [name, arrays[index]]));",
        "    } finally {",
        "      tf.dispose([feed, outputs]);",
        "    }",
        "  }",
    ]


def _warm_up(manifest: Manifest) -> str:
    def blank(name: str, dtype: str, shape: list[int]) -> str:
        if manifest.image and manifest.image.input == name:
            return "await createImageBitmap(new ImageData(1, 1))"
        value = {"string": '""', "bool": "true"}.get(dtype, "0")
        for size in reversed(shape):
            value = f"[{value}]" if size == 1 else f"Array({size}).fill({value})"
        return value

    given = manifest.reference.samples[0].inputs
    return "{ " + ", ".join(f"{as_js(x.name)}: {blank(x.name, x.dtype, x.shape)}" for x in given) + " }"


def _from_image(image: ImageRecipe, manifest: Manifest) -> list[str]:
    [sample] = [tensor for tensor in manifest.reference.samples[0].inputs if tensor.name == image.input]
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
    steps = {
        "rgb": [],
        "bgr": ["tf.reverse(x, 2)"],
        "grey": ["tf.sum(tf.mul(x, [0.299, 0.587, 0.114]), 2, true)"],
    }[image.channels]
    steps = [*steps, f"tf.add(tf.mul(x, {_numbers(image.scale)}), {_numbers(image.offset)})"]
    steps += ["tf.transpose(x, [2, 0, 1])"] if image.channels_first else []
    steps += [f"tf.stack(Array({sample.shape[0]}).fill(x))"] if sample.shape[0] > 1 else []
    steps += ['tf.cast(tf.round(x), "int32")'] if sample.dtype == "int32" else []
    return [
        "",
        "function fromImage(image) {",
        f'  const context = new OffscreenCanvas({width}, {height}).getContext("2d");',
        *(sizes if fit else ()),
        *([f"  context.fillRect(0, 0, {width}, {height});"] if image.resize == "pad" else ()),
        '  Object.assign(context, { fillStyle: "white", imageSmoothingQuality: "high" });',
        f"  const box = [{box}];",
        "  context.fillRect(...box);",
        "  context.drawImage(image, ...box);",
        "  return tf.tidy(() => {",
        f'    let x = tf.cast(tf.browser.fromPixels(context.getImageData(0, 0, {width}, {height})), "float32");',
        *(f"    x = {step};" for step in steps),
        f"    return tf.reshape(x, {as_js(sample.shape)});",
        "  });",
        "}",
    ]


def _numbers(values: list[float]) -> str:
    texts = [f"{value:.7g}" for value in values]
    return texts[0] if len(set(texts)) == 1 else f"[{', '.join(texts)}]"


def as_js(value: object) -> str:
    """Safe inside a comment and a script element too."""
    return json.dumps(value).replace("<", "\\u003c")
