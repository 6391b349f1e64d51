// One call of a loaded model, from named inputs to named outputs.
import { at, type DType, type Values } from "./arrays.js";
import { TensorlapError } from "./errors.js";
import type { Exchange } from "./exchange.js";
import type { checkGuards } from "./guards.js";
import { checkSizes, type Given, type Inputs, readInputs, type Tensor } from "./inputs.js";
import type { Entry, Graph } from "./model/graph.js";
import type { Value } from "./run/backend.js";
import type { Caches } from "./run/caches.js";
import { type Executor, type Request, withOwnValues } from "./run/executor.js";
import type { State } from "./run/state.js";
import type { Started } from "./started.js";

export interface Output<Data = Values> extends Tensor<Data> {
  dtype: DType;
}

export interface Loaded extends Started {
  entries: Map<string, Entry>;
  metadata: Record<string, unknown>;
  executor: Executor;
  /** The code of these three is fetched only for a model that has such things. */
  state?: State;
  caches?: Caches;
  checkGuards?: typeof checkGuards;
}

export const asOutput = ({ dtype, shape }: Value, data: unknown): Output<never> => ({
  dtype,
  shape: [...shape],
  data: data as never,
});

export function exchangeOf({ exchange }: Loaded): Exchange {
  if (exchange) return exchange;
  throw new TensorlapError("unavailable", 'The model has no WebGPU device. Load it with backend: "webgpu".');
}

/** With a `taker`, the outputs are left in buffers. */
export async function call(
  loaded: Loaded,
  entryName: string,
  inputs: Inputs,
  taker?: Exchange,
): Promise<Record<string, Output<never>>> {
  const entry = loaded.entries.get(entryName) as Entry;
  const results = await execute(loaded, entry, entry.graph, inputs, { toHost: entry.outputs.map(() => !taker) });
  const outputs: [string, Output<never>][] = [];
  for (const [index, result] of results.entries()) {
    outputs.push([at(entry.outputs, index).name, asOutput(result, result.values ?? (await taker?.handOver(result)))]);
  }
  return Object.fromEntries(outputs);
}

/** `request` is for the graph's outputs. It has read every array by the time that it returns. */
export function execute(
  loaded: Loaded,
  entry: Entry,
  graph: Graph,
  inputs: Inputs,
  request: Request,
): Promise<Value[]> {
  const running = checkAndRun(loaded, entry, graph, inputs, request);
  loaded.onCall?.(running);
  return running;
}

async function checkAndRun(
  loaded: Loaded,
  entry: Entry,
  graph: Graph,
  inputs: Inputs,
  request: Request,
): Promise<Value[]> {
  const { entries, backend, state, caches, metadata, executor } = loaded;
  const borrowed = (given: Given): Value | Promise<Value> =>
    given.gpuBuffer ? exchangeOf(loaded).borrow(given.gpuBuffer, given) : withOwnValues(given);
  backend.check();
  const given = readInputs(entry.inputs, inputs);
  // The guards are on the inputs of `main`, which a stream takes too.
  if (entry === entries.get("main") || entry.state.length)
    loaded.checkGuards?.(metadata, (name) => inputs[name]?.shape ?? state?.shapeOf(name) ?? []);
  checkSizes(entry.inputs, given);
  if (state && entry.state.length) return state.run(executor, entry, Promise.all(given.map(borrowed)), request.toHost);
  const ready = given.some(({ gpuBuffer }) => gpuBuffer) ? await Promise.all(given.map(borrowed)) : given;
  return caches && entry.caches ? caches.run(entry, ready, [...request.toHost]) : executor.run(graph, ready, request);
}
