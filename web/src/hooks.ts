import { useEffect, useState } from "preact/hooks";
import { get } from "./api/client";

export interface Fetched<Answer> {
  data: Answer | null;
  error: string | null;
}

/** Fetches `path`, then again every `everyMs` while the tab is in view, and whenever `revision` changes. */
export function useFetch<Answer>(path: string | null, everyMs = 0, revision: unknown = null): Fetched<Answer> {
  const [state, setState] = useState<Fetched<Answer> & { path: string | null }>({ data: null, error: null, path });
  useEffect(() => {
    if (path === null) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let current = true;
    let lastText = "";
    const load = async (): Promise<void> => {
      try {
        const data = await get<Answer>(path);
        const text = JSON.stringify(data);
        // An unchanged answer must not redraw the charts.
        if (current && text !== lastText) setState({ data, error: null, path });
        lastText = text;
      } catch (error) {
        const { message } = error as Error;
        if (current) setState((before) => ({ data: before.path === path ? before.data : null, error: message, path }));
        lastText = "";
      }
      later();
    };
    const later = (): void => {
      if (current && everyMs) timer = setTimeout(() => (document.hidden ? later() : load()), everyMs);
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
