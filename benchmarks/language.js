// The browser's side of language.py. An entrant loads the model, and gives a function that writes so many tokens after the
// prompt, from an empty cache. That calls `onPiece` with each, as text or as an id.
import { readingTime } from "./rates.js";

function argMax(scores) {
  let best = 0;
  for (let token = 1; token < scores.length; token++) if (scores[token] > scores[best]) best = token;
  return best;
}

const ENTRANTS = {
  async ours({ bits, prompt }, sizes) {
    const onProgress = ({ total }) => Object.assign(sizes, { bytes: total });
    const model = await (await import(`/models/ours${bits}/index.js`)).load({
      backend: "wasm",
      threads: 1,
      onProgress,
    });
    return async (maxNewTokens, onPiece) => {
      for await (const { token } of model.generate(prompt, { maxNewTokens, temperature: 0, reuseCache: false }))
        onPiece(token);
    };
  },

  async wllama({ bits, prompt }) {
    const { Wllama } = await import("/lib/@wllama/wllama/esm/index.min.js");
    const model = new Wllama({ default: "/lib/@wllama/wllama/esm/wasm/wllama.wasm" }, { suppressNativeLog: true });
    const settings = { n_threads: 1, n_ctx: 512, n_parallel: 1, n_gpu_layers: 0, warmup: false };
    await model.loadModel([await (await fetch(`/models/model${bits}.gguf`)).blob()], settings);
    return (count, onPiece) => {
      const onData = ({ choices: [choice] }) => choice?.text && onPiece(choice.text);
      const greedily = { temperature: 0, top_k: 1, cache_prompt: false };
      return model.createCompletion({ prompt, max_tokens: count, ...greedily, stream: true, onData });
    };
  },

  async onnx({ bits, ids, cacheShape }) {
    const ort = await import("/lib/onnxruntime-web/dist/ort.wasm.min.mjs");
    ort.env.wasm.numThreads = 1;
    const externalData = [{ path: "model.onnx.data", data: `/models/onnx${bits}/model.onnx.data` }];
    const session = await ort.InferenceSession.create(`/models/onnx${bits}/model.onnx`, { externalData });
    const cacheNames = session.inputNames.filter((name) => name.startsWith("past_key_values"));
    const rowOf = (values) => new ort.Tensor(BigInt64Array.from(values, BigInt), [1, values.length]);
    return async (count, onPiece) => {
      const feed = Object.fromEntries(cacheNames.map((name) => [name, new ort.Tensor(new Float32Array(), cacheShape)]));
      for (let written = 0, fresh = ids; written < count; written++) {
        feed.input_ids = rowOf(fresh);
        feed.attention_mask = rowOf(new Array(ids.length + written).fill(1));
        const outputs = await session.run(feed);
        for (const name of cacheNames) feed[name] = outputs[name.replace("past_key_values", "present")];
        fresh = [argMax(outputs.logits.data)];
        onPiece(fresh[0]);
      }
    };
  },
};

export async function trial(request) {
  const [start, sizes] = [performance.now(), {}];
  const write = await ENTRANTS[request.entrant](request, sizes);
  await write(1, () => {});
  const [warm, pieces, times] = [performance.now(), [], []];
  await write(request.count, (piece) => {
    pieces.push(piece);
    times.push(performance.now());
  });
  const token = (times.at(-1) - times[0]) / (request.count - 1);
  return {
    first: warm - start,
    prompt: times[0] - warm,
    token,
    pieces,
    reading: sizes.bytes ? readingTime(sizes.bytes) : 0,
  };
}

/** The mean KL divergence from the original's logarithms of probabilities, and the share of best tokens that agree. */
export async function divergence({ bits, files, texts }) {
  const { load } = await import("/runtime/index.js");
  const shippedName = (url) => files.find((name) => name.replace(/-[0-9a-f]{10}\./, ".") === url.split("/").at(-1));
  const model = await load("model.json", {
    backend: "wasm",
    fetch: (url) => fetch(`/models/ours${bits}/model/${shippedName(url)}`),
  });
  const original = new Float32Array(await (await fetch("/models/original.bin")).arrayBuffer());
  const [, vocabulary] = model.outputs[0].shape;
  const rules = {
    marks: { data: new Int32Array(vocabulary), shape: [vocabulary] },
    penalty: { data: Float32Array.of(1), shape: [] },
  };
  let [count, total, agreeing] = [0, 0, 0];
  for (const [place, token] of texts.flatMap((tokens) => [...tokens.entries()])) {
    const step = {
      tokens: { data: Int32Array.of(token), shape: [1, 1] },
      position: { data: Int32Array.of(place), shape: [] },
    };
    const { data: scores } = (await model.run({ ...step, ...rules }, { entry: "score" })).scores;
    const expected = original.subarray(count * vocabulary, ++count * vocabulary);
    const logTotal = Math.log(scores.reduce((sum, score) => sum + Math.exp(score), 0));
    total += expected.reduce((sum, log, at) => sum + Math.exp(log) * (log - scores[at] + logTotal), 0);
    agreeing += argMax(scores) === argMax(expected);
  }
  return [total / count, agreeing / count];
}
