// Runs a converted model on WebGPU or WebAssembly, by a plan that is made once for each set of input shapes.
import { messageOf, TensorlapError } from "./errors.js";
import { checkGuards } from "./guards.js";
import { readShapes } from "./inputs.js";
import { loadedModel, type Model } from "./loaded-model.js";
import { downloader } from "./model/files.js";
import { type Entry, type InputPort, missing, nodesOf } from "./model/graph.js";
import { openModel } from "./model/open.js";
import { checkLoadOptions, type LoadOptions } from "./options.js";
import { requireOps } from "./plan/ops/index.js";
import type { Plan } from "./plan/plan.js";
import type { Program, Value } from "./run/backend.js";
import { Executor } from "./run/executor.js";
import { suitsGpu } from "./run/forecast.js";
import { StageCache } from "./run/stage-cache.js";
import { State } from "./run/state.js";
import { placeWeights } from "./run/weights.js";
import { start } from "./start.js";

export type { DType } from "./arrays.js";
export { type ErrorCode, TensorlapError } from "./errors.js";
export type { Inputs, Tensor } from "./inputs.js";
export type { Model, NodeOutputs, Output } from "./loaded-model.js";
export type { Port } from "./model/graph.js";
export type { LoadOptions } from "./options.js";
export type { BackendName } from "./run/backend.js";

/** `url` is that of a model.json. Rejects with a `TensorlapError`. */
export async function load(url: string | URL, options: LoadOptions = {}): Promise<Model> {
  checkLoadOptions(options);
  const { shapes } = options;
  const stop = new AbortController();
  let onOps!: (ops: Set<string>) => void;
  let onForecast!: (forecast: () => boolean) => void;
  const ops = new Promise<Set<string>>((resolve) => (onOps = resolve));
  const started = start(options, { ops, forecast: new Promise((resolve) => (onForecast = resolve)) });
  const starting = started.then(({ backend }) => backend);
  starting.catch((error) => stop.abort(error));
  try {
    const download = downloader(options.fetch ?? fetch, stop.signal);
    const model = await openModel(new URL(url, globalThis.location?.href), download);
    const { entries, metadata, arriving } = model;
    const { inputs, graph }: Entry = entries.get("main") ?? missing("the entry main");
    const nodes = nodesOf(model);
    onOps(new Set(nodes.map(({ op }) => op)));
    await requireOps(nodes);
    const expected = shapes ? readShapes(inputs, shapes) : likelyShapes(inputs);
    if (shapes) checkGuards(metadata, (name) => shapes[name] ?? []);

    const weights = placeWeights(model, starting);
    weights.placed.catch(() => {});
    // Apart from the load, so that a fault in the caller's function is not taken for the model's.
    const announce = (): void => queueMicrotask(() => options.onDownloaded?.());
    Promise.all(arriving.map(({ stream }) => stream.arrived)).then((all) => all.every(Boolean) && announce());
    await weights.known;
    onForecast(() => suitsGpu(graph, weights.constants, expected ?? nominalShapes(inputs)));
    const { backend, exchange } = await started;
    const executor = new Executor(
      backend,
      new StageCache(backend, weights.constants, options.debug ? logPlan : undefined),
    );
    const prepared = expected && executor.prepare(graph, expected);
    prepared?.catch(() => {});
    // The weights come first: a damaged shard makes nonsense of the plan too.
    await weights.placed;
    const state = new State(
      backend,
      [...entries.values()].flatMap((entry) => entry.state),
    );
    await state.start();
    if (shapes) await prepared;
    backend.check();
    return loadedModel({ entries, metadata, backend, exchange, executor, state });
  } catch (error) {
    const cause = stop.signal.aborted ? stop.signal.reason : error;
    stop.abort();
    onOps(new Set());
    onForecast(() => false);
    starting.then((backend) => backend.dispose(), Boolean);
    throw cause instanceof TensorlapError
      ? cause
      : new TensorlapError("model", `${url} could not be read as a model: ${messageOf(cause)}. Convert it again.`);
  }
}

function logPlan(plan: Plan, program: Program): void {
  import("./plan/describe.js")
    .then(({ describePlan }) => describePlan(plan, (kernel) => program.sourceOf(kernel)))
    .then(console.log, console.error);
}

/** For a free size that is not the batch's: a short text's or a small picture's. */
const NOMINAL_SIZE = 128;

/** A batch of one, and each size within its limits. */
function nominalShapes(inputs: readonly InputPort[]): Value[] {
  return inputs.map(({ dtype, shape, sizes }) => {
    const nominal = (axis: number): number => {
      const { least = 0, most = Infinity } = sizes?.[axis] ?? {};
      return Math.min(Math.max(axis ? NOMINAL_SIZE : 1, least), most);
    };
    return { dtype, shape: shape?.map((side, axis) => side ?? nominal(axis)) ?? [] };
  });
}

/** If only the batch size is free, kernels for a batch of one can compile while the weights download. */
const likelyShapes = (inputs: readonly InputPort[]): Value[] | undefined =>
  inputs.every(({ shape }) => shape && !shape.includes(null, 1)) ? nominalShapes(inputs) : undefined;
