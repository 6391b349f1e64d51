// One trial of speech.py. An entrant loads Whisper, and gives a function that transcribes the recording into tokens.

const floatsIn = async (name) => new Float32Array(await (await fetch(`/models/${name}`)).arrayBuffer());

async function ours({ site }) {
  const sound = await floatsIn("sound.bin");
  const model = await (await import(`/models/${site}/index.js`)).load({ backend: "wasm", threads: 1, cache: false });
  return async () => (await Array.fromAsync(model.generate(sound, { language: "en" }))).map(({ token }) => token);
}

async function theirs({ encoder, decoder, config, prompt }) {
  const features = await floatsIn("features.bin");
  const ort = await import("/lib/onnxruntime-web/dist/ort.wasm.min.mjs");
  ort.env.wasm.numThreads = 1;
  const hearing = await ort.InferenceSession.create(`/models/encoder_model${encoder}.onnx`);
  const writing = await ort.InferenceSession.create(`/models/decoder_model_merged${decoder}.onnx`);
  const cacheNames = writing.inputNames.filter((name) => name.startsWith("past_key_values"));
  const presentOf = (name) => name.replace("past_key_values", "present");

  return async () => {
    const input = { input_features: new ort.Tensor(features, [1, 80, 3000]) };
    const { last_hidden_state: heard } = await hearing.run(input, ["last_hidden_state"]);
    const feed = Object.fromEntries(
      cacheNames.map((name) => [name, new ort.Tensor(new Float32Array(), [1, 6, 0, 64])]),
    );
    const written = [];
    for (let fresh = prompt; written.length < config.max_length - prompt.length; fresh = written.slice(-1)) {
      const isFirst = !written.length;
      feed.input_ids = new ort.Tensor(BigInt64Array.from(fresh, BigInt), [1, fresh.length]);
      feed.use_cache_branch = new ort.Tensor("bool", [!isFirst], [1]);
      // Later steps read the encoder's keys from the cache, so they are spared copying its output in.
      feed.encoder_hidden_states = isFirst ? heard : new ort.Tensor(new Float32Array(384), [1, 1, 384]);
      const changing = cacheNames.filter((name) => isFirst || name.includes("decoder"));
      const outputs = await writing.run(feed, ["logits", ...changing.map(presentOf)]);
      for (const name of changing) feed[name] = outputs[presentOf(name)];
      const scores = outputs.logits.data.subarray(-outputs.logits.dims.at(-1));
      for (const token of [...config.suppress_tokens, ...(isFirst ? config.begin_suppress_tokens : [])])
        scores[token] = -Infinity;
      let best = 0;
      for (let token = 1; token < scores.length; token++) if (scores[token] > scores[best]) best = token;
      if (best === config.eos_token_id) break;
      written.push(best);
    }
    return written;
  };
}

export async function trial(request) {
  const start = performance.now();
  const transcribe = await (request.site ? ours : theirs)(request);
  await transcribe();
  const warm = performance.now();
  const tokens = await transcribe();
  return { first: warm - start, steady: performance.now() - warm, tokens };
}
