// Runs a TF.js graph model on WebGPU or WebAssembly, by a plan that is made once for each set of input shapes.
import { messageOf, TensorlapError } from "./errors.js";
import { checkGuards } from "./guards.js";
import { readShapes } from "./inputs.js";
import { loadedModel, type Model } from "./loaded-model.js";
import { downloader, fetchModelJson } from "./model/files.js";
import { readGraph } from "./model/graph.js";
import { type Port, readPorts } from "./model/ports.js";
import { requestWeights } from "./model/weights.js";
import { checkLoadOptions, type LoadOptions } from "./options.js";
import { requireSupport } from "./plan/ops/index.js";
import { Executor } from "./run/executor.js";
import { placeWeights } from "./run/weights.js";
import { type Forecast, start, suitsGpu } from "./start.js";

export type { DType } from "./arrays.js";
export { type ErrorCode, TensorlapError } from "./errors.js";
export type { Inputs, Tensor } from "./inputs.js";
export type { Model, NodeOutputs, Output } from "./loaded-model.js";
export type { Port } from "./model/ports.js";
export type { LoadOptions } from "./options.js";
export type { BackendName } from "./run/backend.js";

/** `url` is that of a model.json. Rejects with a `TensorlapError`. */
export async function load(url: string | URL, options: LoadOptions = {}): Promise<Model> {
  checkLoadOptions(options);
  const { shapes } = options;
  const stop = new AbortController();
  let onForecast!: (forecast: Forecast) => void;
  const started = start(options, new Promise((resolve) => (onForecast = resolve)));
  const starting = started.then(({ backend }) => backend);
  starting.catch((error) => stop.abort(error));
  try {
    const base = new URL(url, globalThis.location?.href);
    const download = downloader(options.fetch ?? fetch, stop.signal);
    const json = await fetchModelJson(base, download);
    const arriving = requestWeights(json.weightsManifest ?? [], base, download);
    const ports = readPorts(json);
    const inputs = ports.inputs.map(([port]) => port);
    const outputs = ports.outputs.map(([port]) => port);
    const tensorsOf = (side: typeof ports.inputs): string[] => side.map(([, reference]) => reference);
    const graph = readGraph(json, tensorsOf(ports.inputs), tensorsOf(ports.outputs));
    requireSupport(graph);
    const expected = shapes ? readShapes(inputs, shapes) : likelyShapes(inputs);
    const metadata = json.userDefinedMetadata ?? {};
    if (shapes) checkGuards(metadata, (name) => shapes[name] ?? []);

    const weights = placeWeights(arriving, graph, starting);
    weights.placed.catch(() => {});
    // Apart from the load, so that a fault in the caller's function is not taken for the model's.
    const announce = (): void => queueMicrotask(() => options.onDownloaded?.());
    Promise.all(arriving.map(({ stream }) => stream.arrived)).then((all) => all.every(Boolean) && announce());
    await weights.known;
    onForecast(() => suitsGpu(graph, weights.tensors, expected ?? nominalShapes(inputs)));
    const { backend, device } = await started;
    const executor = new Executor(backend, weights.tensors);
    const prepared = expected && executor.prepare(graph, expected);
    prepared?.catch(() => {});
    // The weights come first: a damaged shard makes nonsense of the plan too.
    await weights.placed;
    if (shapes) await prepared;
    backend.check();
    return loadedModel({ graph, backend, device, executor, inputs, outputs, metadata });
  } catch (error) {
    const cause = stop.signal.aborted ? stop.signal.reason : error;
    stop.abort();
    onForecast(() => false);
    starting.then((backend) => backend.dispose(), Boolean);
    throw cause instanceof TensorlapError
      ? cause
      : new TensorlapError("model", `${url} could not be read as a model: ${messageOf(cause)}. Convert it again.`);
  }
}

/** A batch of one, and for any other free size a short text's or a small picture's. */
const nominalShapes = (inputs: readonly Port[]): ReturnType<typeof readShapes> =>
  inputs.map(({ dtype, shape }) => ({ dtype, shape: shape?.map((side, axis) => side ?? (axis ? 128 : 1)) ?? [] }));

/** If only the batch size is free, kernels for a batch of one can compile while the weights download. */
const likelyShapes = (inputs: readonly Port[]): ReturnType<typeof readShapes> | undefined =>
  inputs.every(({ shape }) => shape && !shape.includes(null, 1)) ? nominalShapes(inputs) : undefined;
