"""A Chromium that holds nothing but published TensorFlow.js, and our own runtime as it was built."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Browser, Error, Page, Playwright, Route

from tensorlap.converter import Report
from tensorlap.converter.arrays import Array
from tensorlap.server.benchmarking.headless.locate import find_browser
from tensorlap.server.benchmarking.headless.playwright_browsers import COMMON_FLAGS, EGL, NO_COMPOSITOR, SWIFTSHADER

ROOT = Path(__file__).parents[2]
LIBRARIES = {"lib": ROOT / "node_modules/@tensorflow", "runtime": ROOT / "web/runtime/dist"}
# Our runtime's backends, with the options of `load` for each. Any other backend is TF.js's.
OWN_OPTIONS: dict[str, dict[str, object]] = {
    "tensorlap:software": {"backend": "webgpu", "tiling": "software"},
    "tensorlap:hardware": {"backend": "webgpu", "tiling": "hardware"},
    "tensorlap:wasm": {"backend": "wasm", "threads": 1},
    "tensorlap:plain-threads": {"backend": "wasm", "threads": 2},
    "tensorlap:plain": {"backend": "wasm", "threads": 1},
    "tensorlap:threads": {"backend": "wasm", "threads": 2},
    "tensorlap:webgl": {"backend": "webgl", "tiling": "software"},
    "tensorlap:webgl-hardware": {"backend": "webgl", "tiling": "hardware"},
    **{f"tensorlap:{name}": {"backend": "webgpu", "tiling": name} for name in ("direct", "staged", "wide")},
}
_OWN = tuple(OWN_OPTIONS)
OWN_WEBGPU, OWN_WASM, OWN_WEBGL = _OWN[:2], _OWN[2:6], _OWN[6:8]
OWN_RUNTIME = _OWN[:7]
OTHER_TILINGS = _OWN[7:]  # which differ only in products, convolutions, attention and reductions
# The runtime asks first whether relaxed SIMD is valid. In this page no module with its multiply-add is.
NO_RELAXED_SIMD = """const {validate, Module} = WebAssembly;
const isRelaxed = (bytes) => `,${bytes},`.includes(",253,133,2,");
WebAssembly.validate = (bytes) => !isRelaxed(bytes) && validate(bytes);
WebAssembly.Module = function (bytes) { return new Module(isRelaxed(bytes) ? new Uint8Array(1) : bytes); };"""
# Compiling is most of a software renderer's time, and many models have kernels in common.
KEEPING_PIPELINES = """self.keepingPipelines = (device) => {
  const once = (make, keyOf, made = new Map()) => (wanted) => {
    if (!made.has(keyOf(wanted))) made.set(keyOf(wanted), make.call(device, wanted));
    return made.get(keyOf(wanted));
  };
  device.createShaderModule = once(device.createShaderModule, ({code}) => code);
  device.createComputePipelineAsync = once(device.createComputePipelineAsync, ({compute}) => compute.module);
  return device;
};"""
ISOLATION = {"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp"}
ORIGIN = "http://localhost"  # never reached: every request is answered from here
# TF.js hands small tensors to the CPU, which would hide a test's GPU kernels. Shapes stay there, as they always do.
FLAGS = "CPU_HANDOFF_SIZE_THRESHOLD:9,WEBGPU_CPU_HANDOFF_SIZE_THRESHOLD:9"
ARRAYS = {"float32": "<f4", "int32": "<i4", "bool": "?"}

RUN = """async ([backend, json]) => {
  if (!await tf.setBackend(backend)) throw Error(`${backend} did not start`);
  const {feeds, names, isAsync, isLayers} = JSON.parse(json), arrays = {float32: Float32Array, int32: Int32Array, bool: Uint8Array};
  const decode = ({dtype, shape, data}) =>
    tf.tensor(dtype in arrays ? new arrays[dtype](Uint8Array.from(atob(data), (c) => c.charCodeAt(0)).buffer) : data, shape, dtype);
  const model = await tf[isLayers ? "loadLayersModel" : "loadGraphModel"]("/model/model.json"), answers = [], counts = [];
  const work = async () => {
    for (const given of feeds) {
      const feed = Object.fromEntries(Object.entries(given).map(([name, tensor]) => [name, decode(tensor)]));
      const outputs = [isLayers ? model.predict(Object.values(feed)) : await model[isAsync ? "executeAsync" : "execute"](feed, names)].flat();
      answers.push(await Promise.all(outputs.map(async (x) => ({
        dtype: x.dtype, shape: x.shape, data: Array.from(await x.data(), String),
      }))));
      tf.dispose([feed, outputs]);
      counts.push(tf.memory().numTensors);
    }
  };
  await Promise.race([work(), new Promise((_, fail) => setTimeout(fail, 900_000, Error("no answer")))]);
  model.dispose();
  if (tf.backend().hasReadSyncWarned) throw Error("it read the GPU without waiting, which gives zeros in some browsers");
  if (counts.at(-1) > counts[0]) throw Error(`${counts.at(-1) - counts[0]} tensors leaked`);
  return JSON.stringify(answers);
}"""  # noqa: E501


RUN_OWN = """async ([, json]) => {
  const {feeds, names, options} = JSON.parse(json), arrays = {float32: Float32Array, int32: Int32Array, bool: Uint8Array};
  const decode = ({dtype, shape, data}) => ({shape, data: dtype in arrays ? new arrays[dtype](Uint8Array.from(atob(data), (c) => c.charCodeAt(0)).buffer) : data});
  const model = await tensorlap.load("/model/model.json", {...options, device: self.keptDevice}), answers = [];
  for (const given of feeds) {
    const outputs = await model.run(Object.fromEntries(Object.entries(given).map(([name, tensor]) => [name, decode(tensor)])));
    answers.push(names.map((name) => ({...outputs[name], data: Array.from(outputs[name].data, String)})));
  }
  model.dispose();
  if (model.usage.bytes) throw Error(`${model.usage.bytes} bytes leaked`);
  if (model.backend === "webgpu") self.keptDevice ??= keepingPipelines(model.device);
  return JSON.stringify(answers);
}"""  # noqa: E501


TOKENISE = """async (texts) => {
  const {createTokenizer} = await import("/runtime/text/index.js");
  const tokenize = await createTokenizer((await (await fetch("/model/model.json")).json()).userDefinedMetadata);
  return Object.fromEntries(Object.entries(tokenize(texts)).map(([name, {data, shape}]) =>
    [name, {data: [...data], shape, dtype: data instanceof Int32Array ? "int32" : "float32"}]));
}"""


class Failure(Exception):
    """The runtime threw."""


@contextmanager
def chromium(playwright: Playwright) -> Iterator[Browser]:
    """With Mesa's renderer if it is installed, and else with Chromium's own."""
    for flags in (EGL, SWIFTSHADER):
        with playwright.chromium.launch(
            executable_path=find_browser("chromium"), args=[*COMMON_FLAGS, *flags, NO_COMPOSITOR]
        ) as browser:
            with browser.new_page() as page:
                has_webgl = page.evaluate("Boolean(new OffscreenCanvas(1, 1).getContext('webgl2'))")
            if has_webgl:
                yield browser
                return
    raise Failure("Chromium has no WebGL")


class Stock:
    """Keeps a page for each backend, so that shaders are compiled once."""

    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._pages: dict[str, Page] = {}
        self._bundle = Path()

    def run(self, report: Report, backend: str, feeds: Sequence[Mapping[str, Array]]) -> list[list[Array]]:
        if report.text:
            feeds = [self._tokenised(report, feed) for feed in feeds]
        request = {
            "feeds": [{name: _encoded(x) for name, x in feed.items()} for feed in feeds],
            "names": [port.name for port in report.outputs],
            "isAsync": report.needs_async,
            "isLayers": report.layout == "layers",
            "options": OWN_OPTIONS.get(backend),
        }
        script = RUN_OWN if backend in OWN_OPTIONS else RUN
        answers = json.loads(self.evaluate(report.path, backend, script, [backend, json.dumps(request)]))
        return [[_decoded(**tensor) for tensor in answer] for answer in answers]

    def _tokenised(self, report: Report, feed: Mapping[str, Array]) -> dict[str, Array]:
        """By the browser's tokenizer. A feed that has tokens already is left as it is."""
        texts = {each.input: _encoded(feed[each.input])["data"] for each in report.text if each.input in feed}
        tokens = self.evaluate(report.path, OWN_WASM[0], TOKENISE, texts) if texts else {}
        made = {name: np.reshape(np.array(x["data"], x["dtype"]), x["shape"]) for name, x in tokens.items()}
        return {name: x for name, x in feed.items() if name not in texts} | made

    def evaluate(self, folder: Path, backend: str, script: str, argument: object = None) -> Any:
        """In a page that has `folder` under /model/, and `tensorlap` or else `tf` with that backend and the cpu one."""
        self._bundle = folder
        try:
            return self._page(backend).evaluate(script, argument)
        except Error as error:
            self.forget(backend)
            raise Failure(error.message.partition("\n")[0].removeprefix("Page.evaluate: ")[:200]) from error

    def forget(self, backend: str) -> None:
        """After a fault a backend cannot be trusted."""
        if page := self._pages.pop(backend, None):
            page.close()

    def _page(self, backend: str) -> Page:
        if backend not in self._pages:
            page = self._pages[backend] = self._browser.new_page()
            page.route("**", self._answer)
            page.goto(f"{ORIGIN}/{'isolated' if backend.endswith('threads') else ''}?tfjsflags={FLAGS}")
            if backend in OWN_OPTIONS:
                if "plain" in backend:
                    page.evaluate(f"() => {{ {NO_RELAXED_SIMD} }}")
                page.evaluate(
                    f"async () => {{ self.tensorlap = await import('/runtime/index.js'); {KEEPING_PIPELINES} }}"
                )
                return page
            for name in dict.fromkeys(("core", "backend-cpu", f"backend-{backend}", "converter", "layers")):
                page.add_script_tag(url=f"/lib/tfjs-{name}/dist/tf-{name}.es2017.min.js")
            page.evaluate("tf.wasm?.setWasmPaths('/lib/tfjs-backend-wasm/dist/')")
            page.evaluate("'webgl' in tf && tf.env().set('SOFTWARE_WEBGL_ENABLED', true)")
        return self._pages[backend]

    def _answer(self, route: Route) -> None:
        root, _, rest = route.request.url.removeprefix(f"{ORIGIN}/").partition("/")
        if folder := {**LIBRARIES, "model": self._bundle}.get(root):
            route.fulfill(path=folder / rest) if (folder / rest).is_file() else route.fulfill(status=404)
        else:
            headers = ISOLATION if root.startswith("isolated") else None
            route.fulfill(content_type="text/html", body="<!doctype html>", headers=headers)


def _encoded(array: Array) -> dict[str, Any]:
    dtype = {"O": "string", "b": "bool", "i": "int32", "u": "int32"}.get(array.dtype.kind, "float32")
    if dtype == "string":
        data: Any = [text.decode() if isinstance(text, bytes) else text for text in array.flat]
    else:
        data = base64.b64encode(array.astype(ARRAYS[dtype]).tobytes()).decode()
    return {"dtype": dtype, "shape": array.shape, "data": data}


def _decoded(dtype: str, shape: list[int], data: list[str]) -> Array:
    values = np.array([text.encode() for text in data], object) if dtype == "string" else np.array(data, np.float64)
    return values.reshape(shape)
