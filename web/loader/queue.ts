// The calls to a shipped model, which take their turns in the order that they were made.
import { disposal, TensorlapError } from "../runtime/errors";
import { kindOf } from "../runtime/inputs";
import type { Description } from "./description";
import type { Call, Service } from "./service";
import { discard, plainCopy, type Snapshot } from "./snapshot";
import type { CallOptions } from "./types";

export type Ask = (method: Call["method"], input: unknown, options?: CallOptions) => Promise<unknown>;

export interface Watcher {
  /** Takes an input as it is at this moment. */
  snapshot(item: unknown): Promise<Snapshot>;
  /** After each input, with its time or what it threw. */
  onCall(outcome: number | Error): void;
}

/** Rejects as soon as the signal is aborted. */
export function unlessAborted<Result>(work: Promise<Result>, signal?: AbortSignal): Promise<Result> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export interface Queue {
  ask: Ask;
  /** For work of several calls to the service. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result>;
  closed: AbortSignal;
  reset(): void;
  /** Rejects the calls that wait, and all later ones. */
  close(): void;
}

export function callQueue(service: Service, description: Description, watcher: Watcher): Queue {
  const closing = new AbortController();
  let last: Promise<unknown> = Promise.resolve();
  /** The calls on live video that have not begun. */
  const waiting = new Set<{ video: unknown; key: string; signals: Signals; result: Promise<unknown> }>();

  function snapshot(item: unknown): Promise<Snapshot> {
    const taking = watcher.snapshot(item);
    taking.catch(() => {}); // it rejects in its turn
    return taking;
  }

  function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  }

  async function send(method: Call["method"], taking: Promise<Snapshot>, given: CallOptions): Promise<unknown> {
    const { signal, onTruncated, ...options } = given;
    signal?.throwIfAborted();
    const taken = await unlessAborted(taking, signal);
    const start = performance.now();
    const { result, isTruncated } = await service.call({ ...taken, method, options }).catch((error) => {
      watcher.onCall(error);
      throw error;
    });
    watcher.onCall(performance.now() - start);
    if (isTruncated) onTruncated?.();
    return result;
  }

  /** The frame is taken when the call's turn comes. Calls that wait for the same turn share its result. */
  function onLiveVideo(method: Call["method"], video: unknown, { signal, ...options }: CallOptions): Promise<unknown> {
    const key = JSON.stringify([method, options]);
    const earlier = [...waiting].find((each) => each.video === video && each.key === key);
    earlier?.signals.push(signal);
    if (earlier) return earlier.result;
    const signals = [signal];
    const result = inTurn(async () => {
      waiting.delete(entry);
      return signals.every((each) => each?.aborted) || send(method, snapshot(video), options);
    });
    const entry = { video, key, signals, result };
    waiting.add(entry);
    return result;
  }

  function enqueue(method: Call["method"], input: unknown, options: CallOptions): Promise<unknown> {
    if (isLive(input)) return onLiveVideo(method, input, options);
    const several = method === "answer" && isSeveral(input, description);
    const items = several ? [...input] : [input];
    // A later <img> is decoded in its turn, so that a thousand photos are never in memory together.
    const taken = items.map((item, place) => (place && kindOf(item) === "HTMLImageElement" ? null : snapshot(item)));
    return inTurn(async () => {
      const results: unknown[] = [];
      try {
        for (const [place, item] of items.entries())
          results.push(await send(method, taken[place] ?? snapshot(item), options));
      } finally {
        for (const each of taken) each?.then(discard, Boolean);
      }
      return several ? results : results[0];
    });
  }

  return {
    async ask(method, input, options = {}) {
      const own = ownOptions(options);
      closing.signal.throwIfAborted();
      return unlessAborted(unlessAborted(enqueue(method, input, own), closing.signal), own.signal);
    },
    inTurn,
    closed: closing.signal,
    reset: () => void inTurn(async () => service.reset()),
    close: () => closing.abort(disposal()),
  };
}

/** A checked copy. It throws if their signal has fired. */
export function ownOptions(options: CallOptions): CallOptions {
  if (kindOf(options) !== "Object") {
    throw new TensorlapError("input", "Give the options as an object, as in { topK: 5 }, or leave them out.");
  }
  const { signal, onTruncated, ...others } = options;
  if (signal !== undefined && kindOf(signal) !== "AbortSignal") {
    throw new TensorlapError("input", `The option signal must be of the type AbortSignal, not ${kindOf(signal)}.`);
  }
  signal?.throwIfAborted();
  return { ...plainCopy(others), signal, onTruncated };
}

type Signals = (AbortSignal | undefined)[];

const isLive = (input: unknown): boolean =>
  kindOf(input) === "HTMLVideoElement" && kindOf((input as HTMLVideoElement).srcObject) === "MediaStream";

/** An array is several inputs, unless it is the numbers of one. */
function isSeveral(input: unknown, { inputs, state }: Description): input is unknown[] {
  const rank = inputs.find(({ name }) => !state.includes(name))?.shape?.length ?? 0;
  let leaf = input;
  let depth = 0;
  for (; Array.isArray(leaf); depth++) leaf = leaf[0];
  return depth > 0 && (typeof leaf !== "number" || depth >= rank);
}
