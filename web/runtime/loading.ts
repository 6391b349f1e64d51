// The steps of a load. The backend starts, the graph is planned and the weights arrive, all at the same time.

import type { Loaded } from "./calling.js";
import { messageOf, notFetched, TensorlapError } from "./errors.js";
import { readShapes } from "./inputs.js";
import type { Workload } from "./measuring/work.js";
import { Downloader } from "./model/download.js";
import { type Definition, type Entry, type InputPort, missing, nodesOf } from "./model/graph.js";
import { openModel } from "./model/open.js";
import type { LoadOptions } from "./options.js";
import { requireOps } from "./plan/ops/index.js";
import type { Plan } from "./plan/plan.js";
import type { Backend, BackendName, Program, Value } from "./run/backend.js";
import { Executor } from "./run/executor.js";
import { StageCache } from "./run/stage-cache.js";
import { placeWeights } from "./run/weights.js";
import { start } from "./start.js";

export async function loadParts(
  url: string | URL,
  options: LoadOptions,
  onPlanned?: (plan: Plan, program: Program) => void,
): Promise<Loaded> {
  const { shapes, signal } = options;
  signal?.throwIfAborted();
  const stop = new AbortController();
  const abort = (): void => stop.abort(signal?.reason);
  signal?.addEventListener("abort", abort);
  const opened = deferred<Definition>();
  const workload = deferred<Workload | null>();
  const ready = deferred<Backend>();
  const started = start(options, opened.promise, workload.promise);
  let chosen: BackendName | undefined;
  started.then(
    ({ backend }) => (chosen = backend.name),
    (error) => stop.abort(error),
  );
  try {
    // Apart from the load, so that a fault in the caller's function is not taken for the model's.
    const onProgress = (bytes: number): void => queueMicrotask(() => options.onProgress?.(bytes));
    const downloader = new Downloader(options.fetch ?? fetch, stop.signal, onProgress);
    const model = await openModel(new URL(url, globalThis.location?.href), downloader);
    const { entries, metadata, arriving } = model;
    const { inputs, graph }: Entry = entries.get("main") ?? missing("the entry main");
    opened.resolve(model);
    const all = [...entries.values()];
    const variables = all.flatMap(({ state }) => state);
    const [forState, forCaches] = await Promise.all([
      variables.length ? import("./run/state.js").catch(notFetched) : undefined,
      all.some(({ caches }) => caches) ? import("./run/caches.js").catch(notFetched) : undefined,
      requireOps(nodesOf(model)),
    ]);
    const expected = shapes ? readShapes(inputs, shapes) : likelyShapes(inputs);
    const hasGuards = (metadata.tensorlap as { guards?: unknown[] } | undefined)?.guards?.length;
    const checkGuards = hasGuards ? (await import("./guards.js").catch(notFetched)).checkGuards : undefined;
    if (shapes) checkGuards?.(metadata, (name) => shapes[name] ?? []);

    const weights = placeWeights(model, ready.promise);
    weights.placed.catch(() => {});
    Promise.all(arriving.map(({ stream }) => stream.arrived)).then(() =>
      queueMicrotask(() => options.onDownloaded?.()),
    );
    await weights.known;
    workload.resolve({ graph, constants: weights.constants, inputs: expected ?? nominalShapes(inputs) });
    const { backend } = await started;
    const stages = new StageCache(backend, weights.constants, onPlanned);
    const caches = forCaches && new forCaches.Caches(stages, all);
    await backend.allocate([...weights.buffers, ...(caches?.buffers ?? [])]);
    const executor = new Executor(backend, stages);
    const prepared = expected && executor.prepare(graph, expected);
    prepared?.catch(() => {});
    ready.resolve(backend);
    // The weights come first: a damaged shard makes nonsense of the plan too.
    await weights.placed;
    const state = forState && new forState.State(backend, variables);
    await state?.start();
    if (shapes) await prepared;
    backend.check();
    stop.signal.throwIfAborted();
    return { ...(await started), entries, metadata, executor, state, caches, checkGuards };
  } catch (error) {
    const cause = stop.signal.aborted ? stop.signal.reason : error;
    stop.abort();
    opened.resolve({ entries: new Map(), constants: new Map() });
    workload.resolve(null);
    started.then(({ backend }) => backend.dispose(), Boolean);
    signal?.throwIfAborted();
    throw cause instanceof TensorlapError
      ? Object.assign(cause, { backend: chosen })
      : new TensorlapError("model", `${url} could not be read as a model: ${messageOf(cause)}. Convert it again.`);
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}

function deferred<Result>(): { promise: Promise<Result>; resolve(result: Result): void } {
  let resolve!: (result: Result) => void;
  const promise = new Promise<Result>((settle) => (resolve = settle));
  return { promise, resolve };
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
