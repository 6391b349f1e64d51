// The runs that are ticked for a comparison.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type ApiError, get, withQuery } from "../../api/client";
import type { Model, Result } from "../../api/types";
import { formatVersion } from "../../format";

// Outside any component, so that the two can be ticked under different filters.
let remembered: Result[] = [];

export interface Ticks {
  runs: readonly Result[];
  has(run: Result): boolean;
  toggle(run: Result): void;
  clear(): void;
}

export function useTicks(revision: string | undefined): Ticks {
  const [runs, setRuns] = useState(remembered);
  const set = (ticked: Result[]): void => {
    remembered = ticked;
    setRuns(ticked);
  };
  const untick = (run: Result): void => set(remembered.filter(({ id }) => id !== run.id));
  useEffect(() => {
    for (const run of remembered)
      get(`/api/runs/${run.id}`).catch(({ status }: ApiError) => status === 404 && untick(run));
  }, [revision]);
  const has = (run: Result): boolean => runs.some(({ id }) => id === run.id);
  return { runs, has, toggle: (run) => (has(run) ? untick(run) : set([...runs.slice(-1), run])), clear: () => set([]) };
}

/** It stays in sight, wherever the ticked runs are. */
export function TickBar({ ticks, models }: { ticks: Ticks; models: readonly Model[] }): VNode | null {
  // The older version is the base, whichever ran or was ticked first.
  const addedAt = (run: Result): number => Date.parse(models.find(({ id }) => id === run.bundle)?.added_at ?? "");
  const ordered = ticks.runs.toSorted(
    (a, b) => addedAt(a) - addedAt(b) || Date.parse(a.started_at) - Date.parse(b.started_at),
  );
  const [base, latest] = ordered;
  if (!base) return null;
  return (
    <section class="ticks" aria-label="Ticked runs">
      <ul>
        {ordered.map((run) => (
          <li key={run.id}>
            {run.model} on {run.backend_name}{" "}
            <small>{[formatVersion(run.bundle), run.label].filter(Boolean).join(" · ")}</small>
          </li>
        ))}
        {!latest && <li class="quiet">Tick one more to compare</li>}
      </ul>
      <p class="actions">
        <button type="button" onClick={ticks.clear}>
          Clear
        </button>
        {latest && (
          <a class="button primary" href={withQuery("/compare", { base: base.id, new: latest.id })}>
            Compare the two
          </a>
        )}
      </p>
    </section>
  );
}
