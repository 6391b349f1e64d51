// Runs a converted model on WebGPU, WebGL or WebAssembly, by a plan that is made once for each set of input shapes.
import { byCopying } from "./exchange.js";
import { loadedModel, type Model } from "./loaded-model.js";
import { loadParts } from "./loading.js";
import { checkLoadOptions, type LoadOptions } from "./options.js";
import type { Plan } from "./plan/plan.js";
import type { Program } from "./run/backend.js";

export type { DType } from "./arrays.js";
export type { Output } from "./calling.js";
export { type ErrorCode, TensorlapError } from "./errors.js";
export type { Inputs, Tensor } from "./inputs.js";
export type { Model, NodeOutputs } from "./loaded-model.js";
export type { Port } from "./model/graph.js";
export type { LoadOptions } from "./options.js";
export type { BackendName } from "./run/backend.js";

/** `url` is that of a model.json. Rejects with a `TensorlapError`. */
export async function load(url: string | URL, options: LoadOptions = {}): Promise<Model> {
  checkLoadOptions(options);
  const loaded = await loadParts(url, options, options.debug ? logPlan : undefined);
  const { exchange, device, backend } = loaded;
  return loadedModel({ ...loaded, exchange: exchange ?? (device && byCopying(device, backend)) });
}

function logPlan(plan: Plan, program: Program): void {
  import("./plan/describe.js")
    .then(({ describePlan }) => describePlan(plan, (kernel) => program.sourceOf(kernel)))
    .then(console.log, console.error);
}
