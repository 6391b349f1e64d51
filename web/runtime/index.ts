// Runs a TF.js graph model on WebGPU, by a plan that is made once for each set of input shapes.
import { messageOf, TensorlapError } from "./errors.js";
import { readShapes } from "./inputs.js";
import { loadedModel, type Model } from "./loaded-model.js";
import { downloader, fetchModelJson } from "./model/files.js";
import { readGraph } from "./model/graph.js";
import { type Port, readPorts } from "./model/ports.js";
import { checkOptions, LOAD_OPTIONS, type LoadOptions } from "./options.js";
import { requireSupport } from "./plan/ops/index.js";
import { Executor } from "./run/executor.js";
import { placeWeights } from "./run/weights.js";
import { WebGpuBackend } from "./webgpu/backend.js";
import { requestDevice } from "./webgpu/device.js";

export type { DType } from "./arrays.js";
export { type ErrorCode, TensorlapError } from "./errors.js";
export type { Inputs, Tensor } from "./inputs.js";
export type { Model, NodeOutputs, Output } from "./loaded-model.js";
export type { Port } from "./model/ports.js";
export type { LoadOptions } from "./options.js";

/** `url` is that of a model.json. Rejects with a `TensorlapError`. */
export async function load(url: string | URL, options: LoadOptions = {}): Promise<Model> {
  checkOptions(options, LOAD_OPTIONS);
  const { tiling, shapes } = options;
  // Apart from the load, so that a fault in the caller's function is not taken for the model's.
  const onDownloaded = (): void => queueMicrotask(() => options.onDownloaded?.());
  const stop = new AbortController();
  const starting = (async () => new WebGpuBackend(options.device ?? (await requestDevice()), tiling))();
  starting.catch((error) => stop.abort(error));
  try {
    const [base, download] = [new URL(url, globalThis.location?.href), downloader(options.fetch ?? fetch, stop.signal)];
    const json = await fetchModelJson(base, download);
    const ports = readPorts(json);
    const [inputs, outputs] = [ports.inputs.map(([port]) => port), ports.outputs.map(([port]) => port)];
    const tensorsOf = (side: typeof ports.inputs): string[] => side.map(([, reference]) => reference);
    const graph = readGraph(json, tensorsOf(ports.inputs), tensorsOf(ports.outputs));
    requireSupport(graph);
    const expected = shapes ? readShapes(inputs, shapes) : likelyShapes(inputs);

    const weights = placeWeights(json.weightsManifest ?? [], graph, { base, download, onDownloaded }, starting);
    const [backend] = await Promise.all([starting, weights.known]);
    const executor = new Executor(backend, weights.tensors);
    const prepared = expected && executor.prepare(graph, expected);
    prepared?.catch(() => {});
    // The weights come first: a damaged shard makes nonsense of the plan too.
    await weights.placed;
    if (shapes) await prepared;
    backend.watch.check();
    return loadedModel({ graph, backend, executor, inputs, outputs, metadata: json.userDefinedMetadata ?? {} });
  } catch (error) {
    const cause = stop.signal.aborted ? stop.signal.reason : error;
    stop.abort();
    starting.then((backend) => backend.dispose(), Boolean);
    throw cause instanceof TensorlapError
      ? cause
      : new TensorlapError("model", `${url} could not be read as a model: ${messageOf(cause)}. Convert it again.`);
  }
}

/** If only the batch size is free, shaders for a batch of one can compile while the weights download. */
function likelyShapes(inputs: readonly Port[]): ReturnType<typeof readShapes> | undefined {
  if (!inputs.every(({ shape }) => shape && !shape.includes(null, 1))) return undefined;
  return inputs.map(({ dtype, shape }) => ({ dtype, shape: shape?.map((side) => side ?? 1) ?? [] }));
}
