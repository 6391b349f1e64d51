"""A loader for TF.js."""

from tensorlap.bundle.guards import Guard, Operations, evaluate
from tensorlap.bundle.manifest import Manifest, StoredTensor, tfjs_refusal
from tensorlap.bundle.snippets.javascript import (
    IMPORT_PICTURES,
    OWN_PACKAGE,
    Facts,
    as_js,
    blank_inputs,
    is_given,
    is_image,
    preparing,
    taken,
)
from tensorlap.common.errors import UserError

BACKENDS = ("webgpu", "webgl", "wasm", "cpu")
VERSION = "4.22.0"
BINARIES = ("tfjs-backend-wasm.wasm", "tfjs-backend-wasm-simd.wasm", "tfjs-backend-wasm-threaded-simd.wasm")
SOFTWARE = "const SOFTWARE = /swiftshader|llvmpipe|lavapipe|software|basic render/i;"
MOST_AXES = 32
AS_CODE: Operations = {
    "+": "({} + {})".format,
    "-": "({} - {})".format,
    "*": "({} * {})".format,
    "//": "Math.floor({} / {})".format,
    "min": "Math.min({}, {})".format,
    "max": "Math.max({}, {})".format,
    "<=": "({} <= {})".format,
    "==": "({} == {})".format,
}
# How each is fetched, and whether it is worth a try.
STARTERS = {
    "webgpu": [
        "const adapter = await navigator.gpu?.requestAdapter();",
        "if (!adapter || adapter.info?.isFallbackAdapter || SOFTWARE.test(adapter.info?.architecture)) return false;",
        'return import("@tensorflow/tfjs-backend-webgpu");',
    ],
    "webgl": [
        'const gl = new OffscreenCanvas(1, 1).getContext("webgl2");',
        'const info = gl?.getExtension("WEBGL_debug_renderer_info");',
        "if (!gl || SOFTWARE.test(gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER))) return false;",
        'return import("@tensorflow/tfjs-backend-webgl");',
    ],
    "wasm": [
        'const { setWasmPaths } = await import("@tensorflow/tfjs-backend-wasm");',
        'if (tf.getBackend() === "wasm") return true;',
        "setWasmPaths({",
        *(
            f'  "{name}": new URL("@tensorflow/tfjs-backend-wasm/dist/{name}", import.meta.url).href,'
            for name in BINARIES
        ),
        "});",
        "// Its threads hang once a bundler has minified it.",
        'tf.env().set("WASM_HAS_MULTITHREAD_SUPPORT", false);',
        "return true;",
    ],
    "cpu": ['return import("@tensorflow/tfjs-backend-cpu");'],
}


def usable_backends(manifest: Manifest) -> list[str]:
    """Best first. One that may be wrong is left out, unless there is no other."""
    verdicts = {name: manifest.backends[name].verdict if name in manifest.backends else "ok" for name in BACKENDS}
    sure = [name for name in BACKENDS if verdicts[name] == "ok"]
    doubtful = [name for name in BACKENDS if verdicts[name] == "doubtful"]
    return sure or doubtful or list(BACKENDS)


def snippet(manifest: Manifest, facts: Facts) -> str:
    if reason := tfjs_refusal(manifest.backends):
        raise UserError(reason)
    backends, is_layers = usable_backends(manifest), manifest.layout == "layers"
    loader, library = ("loadLayersModel", "layers") if is_layers else ("loadGraphModel", "converter")
    packages = ["core", library, *(f"backend-{name}" for name in backends)]
    members = [
        "predict",
        *(["reset"] if facts.state else []),
        *(["labels: metadata.tensorlap.labels"] if manifest.labels else []),
    ]
    lines = [
        f"// npm install {' '.join(f'@tensorflow/tfjs-{name}@{VERSION}' for name in packages)}",
        *([f"// {OWN_PACKAGE}"] if manifest.text or manifest.image else []),
        f'import {{ {loader} }} from "@tensorflow/tfjs-{library}";',
        'import * as tf from "@tensorflow/tfjs-core";',
        *(['import "@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops";'] if is_layers else []),
        *(['import { createTokenizer } from "tensorlap/text";'] if manifest.text else []),
        *([IMPORT_PICTURES] if manifest.image else []),
        "",
        'export async function loadModel(url = "./model.json") {',
        "  for (const [backend, prepare] of Object.entries(BACKENDS)) {",
        "    if ((await prepare()) && (await tf.setBackend(backend))) break;",
        "  }",
        f"  const model = await {loader}(url);",
        *(
            [f"  const metadata = model.{'getUserDefinedMetadata()' if is_layers else 'metadata'};"]
            if members[1:] or manifest.text or manifest.image
            else []
        ),
        *(["  const tokenize = await createTokenizer(metadata);"] if manifest.text else []),
        *(_carrying() if facts.state else []),
        "",
        *_predict(manifest, facts),
        "",
        "  // The first inference compiles shaders, so get it over with.",
        f"  await predict({blank_inputs(manifest, facts, _blank)});",
        *(["  reset();"] if facts.state else []),
        f"  return {{ {', '.join(members)}, dispose: () => model.dispose() }};",
        "}",
        "",
        *(
            ["// A software renderer is many times slower than WASM.", SOFTWARE]
            if {"webgpu", "webgl"} & {*backends}
            else []
        ),
        "const BACKENDS = {",
        *(
            line
            for name in backends
            for line in [f"  async {name}() {{", *(f"    {x}" for x in STARTERS[name]), "  },"]
        ),
        "};",
    ]
    return "\n".join(lines) + "\n"


def _predict(manifest: Manifest, facts: Facts) -> list[str]:
    feed = []
    for port in manifest.inputs:
        name, dtype = as_js(port.name), as_js(port.dtype)
        made = f"tf.tensor(inputs[{name}], undefined, {dtype})"
        if is_image(port.name, manifest) or not is_given(port.name, manifest, facts):
            made = f"tf.tensor(made[{name}].data, made[{name}].shape, {dtype})"
        feed.append(f"      {made}," if manifest.layout == "layers" else f"      {name}: {made},")
    opening, closing = "[]" if manifest.layout == "layers" else "{}"
    run = "await model.executeAsync(feed, names)" if facts.is_async else "model.execute(feed, names)"
    inputs = taken(manifest, facts, lambda _, shape: f"nested arrays of shape [{shape}]")
    sources = [*(["...tokenize(inputs)"] if manifest.text else []), *(["...state"] if facts.state else [])]
    sources += [f"...({preparing(manifest)})"] if manifest.image else []
    keeping = [
        "      for (const { input, output } of metadata.tensorlap.state) {",
        "        const next = outputs[names.indexOf(output)];",
        "        state[input] = { data: await next.data(), shape: next.shape };",
        "      }",
    ]
    return [
        f"  // Takes {inputs}. Gives nested arrays by name.",
        "  async function predict(inputs) {",
        f"    const names = {as_js([port.name for port in manifest.outputs])};",
        *([f"    const made = {{ {', '.join(sources)} }};"] if sources else []),
        f"    const feed = {opening}",
        *feed,
        f"    {closing};",
        "    let outputs = [];",
        "    try {",
        *(line for guard in facts.guards for line in _checking(guard)),
        f"      const result = {'model.predict(feed)' if manifest.layout == 'layers' else run};",
        "      outputs = result instanceof tf.Tensor ? [result] : Object.values(result);",
        *(keeping if facts.state else []),
        "      const arrays = await Promise.all(outputs.map((output) => output.array()));",
        "      return Object.fromEntries(names.map((name, index) => [name, arrays[index]]));",
        "    } finally {",
        "      tf.dispose([feed, outputs]);",
        "    }",
        "  }",
    ]


def _checking(guard: Guard) -> list[str]:
    shapes = {name: [f"feed[{as_js(name)}].shape[{axis}]" for axis in range(MOST_AXES)] for name in guard.inputs}
    message = f"The model was exported only for {guard.text}. Check the shape of {' and '.join(guard.inputs)}."
    return [
        f"      if (!{evaluate(guard.holds, shapes, AS_CODE)}) {{",
        f"        throw Error({as_js(message)});",
        "      }",
    ]


def _blank(like: StoredTensor) -> str:
    value = {"string": '""', "bool": "true"}.get(like.dtype, "0")
    for size in reversed(like.shape):
        value = f"[{value}]" if size == 1 else f"Array({size}).fill({value})"
    return value


def _carrying() -> list[str]:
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
