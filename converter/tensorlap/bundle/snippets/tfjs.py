"""A loader for TF.js."""

from tensorlap.bundle.manifest import ImagePreprocessing, Manifest, StoredTensor
from tensorlap.bundle.snippets.javascript import as_js, as_numbers, blank_inputs, drawing, is_image, pixels_of, taken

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
        f"  await predict({blank_inputs(manifest, _blank)});",
        f"  return {{ predict,{labels} dispose: () => model.dispose() }};",
        "}",
        *(_from_image(manifest.image, manifest) if manifest.image else ()),
    ]
    return "\n".join(lines) + "\n"


def _predict(manifest: Manifest, is_async: bool) -> list[str]:
    feed = []
    for port in manifest.inputs:
        name = as_js(port.name)
        made = f"tf.tensor(inputs[{name}], undefined, {as_js(port.dtype)})"
        made = f"fromImage(inputs[{name}])" if is_image(port.name, manifest) else made
        feed.append(f"      {made}," if manifest.layout == "layers" else f"      {name}: {made},")
    opening, closing = "[]" if manifest.layout == "layers" else "{}"
    run = "await model.executeAsync(feed, names)" if is_async else "model.execute(feed, names)"
    inputs = taken(manifest, lambda _, shape: f"nested arrays of shape [{shape}]")
    return [
        f"  // Takes {inputs}. Gives nested arrays by name.",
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


def _blank(like: StoredTensor) -> str:
    value = {"string": '""', "bool": "true"}.get(like.dtype, "0")
    for size in reversed(like.shape):
        value = f"[{value}]" if size == 1 else f"Array({size}).fill({value})"
    return value


def _from_image(image: ImagePreprocessing, manifest: Manifest) -> list[str]:
    [sample] = [tensor for tensor in manifest.reference.samples[0].inputs if tensor.name == image.input]
    steps = {
        "rgb": [],
        "bgr": ["tf.reverse(x, 2)"],
        "grey": ["tf.sum(tf.mul(x, [0.299, 0.587, 0.114]), 2, true)"],
    }[image.channels]
    steps = [*steps, f"tf.add(tf.mul(x, {as_numbers(image.scale)}), {as_numbers(image.offset)})"]
    steps += ["tf.transpose(x, [2, 0, 1])"] if image.channels_first else []
    steps += [f"tf.stack(Array({sample.shape[0]}).fill(x))"] if sample.shape[0] > 1 else []
    steps += ['tf.cast(tf.round(x), "int32")'] if sample.dtype == "int32" else []
    return [
        "",
        "function fromImage(image) {",
        *drawing(image),
        "  return tf.tidy(() => {",
        f'    let x = tf.cast(tf.browser.fromPixels({pixels_of(image)}), "float32");',
        *(f"    x = {step};" for step in steps),
        f"    return tf.reshape(x, {as_js(sample.shape)});",
        "  });",
        "}",
    ]
