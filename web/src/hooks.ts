import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, get, RETRY_MS } from "./api/client";

export interface Fetched<Answer> {
  data: Answer | null;
  error: string | null;
  /** Whether the error is for want of a token. */
  isLocked?: boolean;
  /** Whether the error is that the address names nothing. */
  isMissing?: boolean;
}

/** Fetches `path`. Then again every `everyMs` while the tab is in view, after a passing fault, and when `revision` changes. */
export function useFetch<Answer>(path: string | null, everyMs = 0, revision: unknown = null): Fetched<Answer> {
  const [state, setState] = useState<Fetched<Answer> & { path: string | null }>({ data: null, error: null, path });
  useEffect(() => {
    if (path === null) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let current = true;
    const load = async (): Promise<void> => {
      try {
        const now = { data: await get<Answer>(path), error: null, path };
        // An unchanged answer must not redraw the charts.
        if (current) setState((before) => (JSON.stringify(before) === JSON.stringify(now) ? before : now));
        later(everyMs);
      } catch (error) {
        const { message, status, mayPass } = error as ApiError;
        if (current)
          setState((before) => ({
            data: before.path === path && status !== 404 ? before.data : null,
            error: message,
            isLocked: status === 401,
            isMissing: [400, 404, 422].includes(status),
            path,
          }));
        if (status !== 401) later(everyMs || (mayPass ? RETRY_MS : 0));
      }
    };
    const later = (ms: number): void => {
      if (current && ms) timer = setTimeout(() => (document.hidden ? later(ms) : load()), ms);
    };
    load();
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [path, everyMs, revision]);
  return state.path === path ? state : { data: null, error: null };
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · tensorlap`;
  }, [title]);
}

export type Stopped = { name: "idle" | "stopped" } | { name: "failed"; message: string };

export interface Activity<State, Request> {
  state: State | Stopped;
  /** The last one that was started. */
  request: Request | null;
  start(request: Request): Promise<void>;
  stop(): void;
}

/** Long work, of which there is one at a time, and which shows its own states as it goes. */
export function useActivity<State, Request>(
  work: (request: Request, signal: AbortSignal, show: (state: State) => void) => Promise<void>,
): Activity<State, Request> {
  const [state, setState] = useState<State | Stopped>({ name: "idle" });
  const [last, setLast] = useState<Request | null>(null);
  const stopper = useRef<AbortController | null>(null);
  return {
    state,
    request: last,
    async start(request) {
      if (stopper.current) return;
      stopper.current = new AbortController();
      const { signal } = stopper.current;
      setLast(request);
      try {
        await work(request, signal, setState);
      } catch (error) {
        setState(signal.aborted ? { name: "stopped" } : { name: "failed", message: (error as Error).message });
      }
      stopper.current = null;
    },
    stop: () => stopper.current?.abort(),
  };
}
