// The runtime that a shipped model runs on: ours, unless that declines the model or the recipe is for TF.js.
import { call } from "../runtime/calling";
import { TensorlapError } from "../runtime/errors";
import { loadParts } from "../runtime/loading";
import type { WebGlBackend } from "../runtime/webgl/backend";
import { needsTfjs } from "./description";
import type { RunningModel, Start, Stream } from "./running";

/** A bundler renames each file and may inline it, so the runtime asks here, and the files are found by their names. */
const STAND_IN = "https://model.invalid/";

export async function startModel(given: Start): Promise<RunningModel> {
  const { description, files } = given;
  const start: Start = { ...given, fetch: (url, init) => given.fetch(url.slice(STAND_IN.length), init) };
  const onTfjs = async (): Promise<RunningModel> => (await import("./tfjs/index")).startTfjs(start, STAND_IN);
  try {
    if (needsTfjs(description)) return await onTfjs();
    return await onOurs(start).catch((error) =>
      error.code === "unsupported" && description.tfjs.length ? onTfjs() : Promise.reject(error),
    );
  } catch (error) {
    const addressOf = (_: string, name: string): string => String(files[name]).slice(0, 200);
    if (error instanceof TensorlapError)
      error.message = error.message.replace(/https:\/\/model\.invalid\/(\S+)/g, addressOf);
    throw error;
  }
}

/** It goes past the runtime's own interface, which has much that a package would carry for nothing. */
async function onOurs({ description, backend, threads, fetch, signal, onProgress }: Start): Promise<RunningModel> {
  const { recipe } = description;
  const { tiling, half } = (recipe?.backend === backend && recipe) || {};
  const tuned = { threads: threads ?? recipe?.threads ?? undefined, tiling: tiling ?? undefined, half };
  const loaded = await loadParts(`${STAND_IN}model.json`, { ...tuned, backend, fetch, signal, onProgress });
  const gpu = loaded.backend.name === "webgl" ? (loaded.backend as WebGlBackend) : loaded.exchange?.device;
  const stream: Stream = { run: (inputs) => call(loaded, "stream", inputs), reset: () => loaded.state?.reset() };
  return {
    runtime: "tensorlap",
    backend: loaded.backend.name,
    metadata: loaded.metadata,
    gpu,
    run: (inputs, entry = "main") => call(loaded, entry, inputs),
    stream: loaded.entries.has("stream") && !gpu ? stream : undefined,
    dispose: () => loaded.backend.dispose(),
  };
}
