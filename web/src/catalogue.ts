// What the server offers to run.
import { useEffect, useState } from "preact/hooks";
import { post } from "./api/client";
import type { Demo, Model, ModelList, Status } from "./api/types";
import { useFetch } from "./hooks";

const [BUSY_POLL_MS, IDLE_POLL_MS] = [700, 5000];

export interface Catalogue {
  /** Newest first; null until known. */
  models: Model[] | null;
  status: Status | null;
  error: string | null;
  isLocked: boolean;
  /** Asks again now. */
  refresh(): void;
  prepare(demo: Demo["name"]): void;
}

/** While `paused` it asks the server nothing, so as to leave a benchmark in peace. */
export function useCatalogue(paused: boolean): Catalogue {
  const [requests, setRequests] = useState(0);
  const [refusal, setRefusal] = useState<string | null>(null);
  const [preparing, setPreparing] = useState(false);
  const everyMs = paused ? 0 : preparing ? BUSY_POLL_MS : IDLE_POLL_MS;
  const status = useFetch<Status>("/api/page/status", everyMs, requests);
  const states = status.data?.demos.map((demo) => demo.state);
  const list = useFetch<ModelList>("/api/models", paused ? 0 : IDLE_POLL_MS, `${states} ${requests}`);
  useEffect(() => setPreparing(states?.includes("preparing") ?? false), [states]);
  const refresh = (): void => setRequests((count) => count + 1);
  return {
    models: list.data?.models ?? null,
    status: status.data,
    error: status.error ?? list.error ?? refusal,
    isLocked: status.isLocked ?? false,
    refresh,
    prepare(demo) {
      setRefusal(null);
      post(`/api/page/demos/${demo}`).then(refresh, (error: Error) => setRefusal(error.message));
    },
  };
}
