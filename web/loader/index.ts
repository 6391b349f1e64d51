// A shipped model as an app sees it, whether it runs in the page or in a worker.
import { notFetched } from "../runtime/errors";
import { needsTfjs, writes } from "./description";
import type { OpeningOptions, Source } from "./opening";
import { callQueue, unlessAborted, type Watcher } from "./queue";
import type { Service } from "./service";
import { snapshotOf } from "./snapshot";
import type { Options } from "./tasks/steps";
import type { Answerer, Fallback, LoadOptions, Output, Predictor, Writer } from "./types";
import type { Visit } from "./visit";
import { NoWorker, startInWorker } from "./worker/client";

export type Model = Predictor<unknown, Record<string, Output>> &
  Answerer<string | null, unknown, Options, unknown> &
  Partial<Writer<unknown, Options>>;

export interface Extras {
  /** The addresses of the worker's files. Without them the model runs in place. */
  workerParts?: Record<string, string>;
  totalBytes?: number;
  /** Set if this load reports its times. */
  visit?: Visit;
}

/** Apart from our own work, so that a fault in the app's function is not taken for the model's. */
const tell = <Event>(listener: ((event: Event) => void) | undefined, event: Event): void =>
  queueMicrotask(() => listener?.(event));

export async function loadShipped(source: Source, options: LoadOptions = {}, extras: Extras = {}): Promise<Model> {
  const { description } = source;
  const { workerParts, visit, totalBytes: total = 0 } = extras;
  const { threads, fetch, signal } = options;
  let backend: Model["backend"] | undefined;
  let loaded = -1;

  function onProgress(bytes: number): void {
    // A second try starts from nothing, and the bar should not go back.
    if (Math.min(bytes, total) <= loaded) return;
    loaded = Math.min(bytes, total);
    tell(options.onProgress, { loaded, total });
  }

  function onFallback(fallback: Fallback): void {
    if (fallback.from !== "worker") backend = fallback.to as Model["backend"];
    visit?.fellBack(fallback);
    tell(options.onFallback, fallback);
  }

  const opening: OpeningOptions = { backend: options.backend, threads, fetch, signal, onProgress, onFallback };
  let isInWorker = Boolean(workerParts) && !needsTfjs(description);

  async function start(): Promise<Service> {
    try {
      if (isInWorker) return await startInWorker(source, workerParts ?? {}, opening);
    } catch (error) {
      const { code = "unavailable", message } = error as Error & { code?: string };
      if (!(error instanceof NoWorker || (code === "unsupported" && description.tfjs.length))) throw error;
      isInWorker = false;
      onFallback({ from: "worker", to: "page", code, reason: message });
    }
    const { startService } = await import("./service").catch(notFetched);
    return startService(source, opening);
  }

  signal?.throwIfAborted();
  onProgress(0);
  const { task } = description;
  const [sounds, streaming] = await Promise.all([
    task && "sampling_rate" in task ? import("./sounds") : null,
    writes(task) ? import("./streaming") : null,
  ]).catch(notFetched);
  const starting = start();
  const service = await unlessAborted(starting, signal).catch((error) => {
    starting.then((late) => late.dispose(), Boolean);
    if (!signal?.aborted) visit?.failed(error);
    throw error;
  });
  const { labels, runtime } = service.facts;
  backend = service.facts.backend;
  onProgress(total);
  visit?.loaded(service.facts);

  const watcher: Watcher = {
    snapshot: (item) =>
      sounds?.snapshotOf(item, task as never) ??
      snapshotOf(item, description.image?.input ?? "given", runtime === "tensorlap" && backend !== "wasm"),
    onCall: (outcome) => (typeof outcome === "number" ? visit?.called(outcome) : visit?.failed(outcome)),
  };
  const queue = callQueue(service, description, watcher);
  const { ask, reset, close } = queue;
  return {
    task: task?.name ?? null,
    labels,
    runtime,
    isInWorker,
    get backend() {
      return backend as Model["backend"];
    },
    answer: ((input, settings) => ask("answer", input, settings)) as Model["answer"],
    // An array's `map` gives a number in place of the options.
    predict: (input, settings) => ask("predict", input, Object(settings) === settings ? settings : {}) as never,
    ...streaming?.writerOn(service, queue, watcher, isInWorker),
    reset,
    dispose() {
      visit?.end();
      close();
      service.dispose();
    },
  };
}
