// Every run is kept in the browser until the server has it. Sending one twice is harmless.
import { type ApiError, post, RETRY_MS } from "../api/client";
import type { Run } from "../api/types";
import { forget, isDurable, keep, keysStartingWith, recall } from "./storage";

const KEY = "outbox.";

export interface Outbox {
  runs: Run[];
  /** Why the last attempt failed. */
  error: ApiError | null;
  /** False if the browser would not store them, so that they end with the tab. */
  durable: boolean;
}

const listeners = new Set<() => void>();
let lastError: ApiError | null = null;
let retry: ReturnType<typeof setTimeout> | undefined;
let sending = Promise.resolve();

export function outbox(): Outbox {
  const keys = keysStartingWith(KEY);
  return { runs: keys.flatMap((key) => recall<Run>(key) ?? []), error: lastError, durable: keys.every(isDurable) };
}

/** Returns how to stop listening. */
export function onOutboxChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function submit(runs: readonly Run[]): Promise<void> {
  for (const [position, run] of runs.entries()) {
    keep(`${KEY}${run.started_at}.${String(position).padStart(3, "0")}.${run.id}`, run);
  }
  return flush();
}

export function flush(): Promise<void> {
  sending = sending.then(sendAll);
  return sending;
}

export function discardOutbox(): Promise<void> {
  for (const key of keysStartingWith(KEY)) forget(key);
  return flush();
}

/** The server has understood, and will never take it. */
export const isRefusal = (error: ApiError): boolean => [400, 404, 409, 413].includes(error.status);

async function sendAll(): Promise<void> {
  clearTimeout(retry);
  let failure: ApiError | null = null;
  for (const key of keysStartingWith(KEY)) {
    try {
      const run = recall<Run>(key);
      if (run) await post("/api/runs", run);
      forget(key);
    } catch (error) {
      failure = error as ApiError;
      if (isRefusal(failure)) continue;
      // A new token comes with a new visit, which sends them.
      if (failure.status !== 401) retry = setTimeout(flush, RETRY_MS);
      break;
    }
  }
  lastError = failure;
  for (const listener of listeners) listener();
}
