// Each runtime behind one interface: fetch its scripts, then start it on a model, and get a function from array to array.

function script(src) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
}

const mapped = (arrays, change) => Object.fromEntries(Object.entries(arrays).map(([name, x]) => [name, change(x)]));

export const RUNTIMES = {
  async tensorlap(backend, threads) {
    const { load } = await import("/runtime/index.js");
    return async (url) => {
      const model = await load(url, { backend, threads });
      const [[input], [output]] = [model.inputs, model.outputs];
      return async (data, shape, others) => {
        const feed = mapped({ [input.name]: data, ...others }, (each) => ({ data: each, shape }));
        return (await model.run(feed))[output.name].data;
      };
    };
  },

  async tfjs(backend) {
    for (const name of ["core", `backend-${backend}`, "converter"]) {
      await script(`/tfjs/tfjs-${name}/dist/tf-${name}.es2017.min.js`);
    }
    const { tf } = globalThis;
    tf.wasm?.setWasmPaths("/tfjs/tfjs-backend-wasm/dist/");
    tf.wasm?.setThreadsCount(1);
    if (backend === "webgl") tf.env().set("SOFTWARE_WEBGL_ENABLED", true);
    return async (url) => {
      if (!(await tf.setBackend(backend))) throw Error(`${backend} did not start`);
      const model = await tf.loadGraphModel(url);
      const hasLoop = model.artifacts.modelTopology.node.some(({ op }) => /While|Enter/.test(op));
      return async (values, shape) => {
        const x = tf.tensor(values, shape);
        const y = hasLoop ? await model.executeAsync(x) : model.execute(x);
        const answer = await y.data();
        tf.dispose([x, y]);
        return answer;
      };
    };
  },

  async litert(backend) {
    const { loadLiteRt, loadAndCompile, Tensor } = await import("/lib/@litertjs/core/dist/index.js");
    return async (url) => {
      // Without JSPI it cannot hand an op that its GPU backend lacks to the CPU.
      await loadLiteRt("/lib/@litertjs/core/wasm/", { jspi: backend === "webgpu" });
      const model = await loadAndCompile(url, { accelerator: backend });
      return async (values, shape) => {
        const x = new Tensor(values, shape);
        const [y] = await model.run([x]);
        const answer = await y.data();
        x.delete();
        y.delete();
        return answer;
      };
    };
  },

  async onnx(backend) {
    const ort = await import(`/lib/onnxruntime-web/dist/ort.${backend}.min.mjs`);
    ort.env.wasm.numThreads = 1;
    return async (url) => {
      const session = await ort.InferenceSession.create(url, { executionProviders: [backend] });
      const isWide = session.inputMetadata[0].type === "int64";
      return async (values, shape, others) => {
        const tensor = (each) => new ort.Tensor(isWide ? BigInt64Array.from(each, BigInt) : each, shape);
        const outputs = await session.run(mapped({ [session.inputNames[0]]: values, ...others }, tensor));
        return outputs[session.outputNames[0]].data;
      };
    };
  },
};

/**
 * Starts the models one after another, then times them in turns for at least so many rounds and milliseconds.
 * `shapes` has one for each model, where those differ. `filled` gives further inputs, by the value that fills each.
 * `idleMs` is a pause after the first results, in which a runtime may change its kernels. `lastAnswer` is from those.
 * On WASM every runtime has one thread, unless `threads` gives ours more.
 */
export async function race(request) {
  const { runtime, backend, threads = 1, urls, input, shape, shapes, filled = {}, isWhole, rounds, ms } = request;
  // On a real GPU a new Chromium answers the first request with null, which not every rival survives.
  if (backend === "webgpu") await navigator.gpu.requestAdapter();
  const start = await RUNTIMES[runtime](backend, threads);
  const values = (isWhole ? Int32Array : Float32Array).from(input);
  const entrants = [];
  const others = mapped(filled, (value) => values.map(() => value));
  for (const [at, url] of urls.entries()) {
    const began = performance.now();
    const run = await start(url);
    const infer = () => run(values, shapes?.[at] ?? shape, others);
    const answer = [...(await infer())];
    entrants.push({ infer, answer, first: performance.now() - began, times: [] });
  }
  await new Promise((resolve) => setTimeout(resolve, request.idleMs));
  for (let round = 0, began = performance.now(); round < rounds || performance.now() - began < ms; round++) {
    // In a fixed order, whatever recurs every so many inferences would always fall on the same entrant.
    const turns = entrants.map((entrant) => [Math.random(), entrant]).sort(([a], [b]) => a - b);
    for (const [, { infer, times }] of turns) {
      const before = performance.now();
      await infer();
      times.push(performance.now() - before);
    }
  }
  const results = [];
  for (const { infer, answer, first, times } of entrants) {
    const steady = times.sort((a, b) => a - b)[times.length >> 1];
    results.push({ answer, lastAnswer: [...(await infer())], first, steady });
  }
  return results;
}

/** The name of what runs a backend here, or null if nothing does. */
export async function rendererOf(backend) {
  if (backend === "webgl") {
    const gl = new OffscreenCanvas(1, 1).getContext("webgl2");
    return gl?.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL) ?? null;
  }
  const ask = () => navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  const { info } = (await ask()) ?? (await ask()) ?? {};
  return info
    ? `${info.vendor} ${info.architecture} ${info.isFallbackAdapter ? "software" : info.description}`.trim()
    : null;
}
