import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { withQuery } from "../../api/client";
import type { Model, Result, RunList } from "../../api/types";
import { formatDate, formatVersion } from "../../format";
import { useFetch } from "../../hooks";
import { deviceOf, FIRST_RESULT, RunBackend, STEADY, VERDICT } from "../../reports/run-parts";
import { type Column, DataTable } from "../../ui/data-table";
import { Notice } from "../../ui/notice";

const PAGE_SIZE = 20;

// Outside the component, so that the two runs can be picked under different filters.
let remembered: Result[] = [];

interface Props {
  query: Record<string, string | undefined>;
  revision: string;
  models: readonly Model[];
}

export function RunTable({ query, revision, models }: Props): VNode {
  const [cursors, setCursors] = useState<number[]>([]);
  const [picked, setPicked] = useState(remembered);
  const path = withQuery("/api/runs", { ...query, limit: PAGE_SIZE, before: cursors.at(-1) });
  const { data, error } = useFetch<RunList>(path, 0, revision);

  const isPicked = (run: Result): boolean => picked.some(({ id }) => id === run.id);
  const toggle = (run: Result): void => {
    remembered = isPicked(run) ? picked.filter(({ id }) => id !== run.id) : [...picked.slice(-1), run];
    setPicked(remembered);
  };
  const columns: Column<Result>[] = [
    {
      title: "Run",
      cell: (run) => (
        <span class="pick">
          <input
            type="checkbox"
            checked={isPicked(run)}
            onChange={() => toggle(run)}
            aria-label={`Compare ${run.model} on ${run.backend_name}, ${formatDate(run.started_at)}`}
          />
          <span>
            <a href={`/runs/${run.id}`}>{run.model}</a>
            <small>
              {formatVersion(run.bundle)} · {formatDate(run.started_at)}
            </small>
          </span>
        </span>
      ),
    },
    { title: "Device", cell: (run) => <small>{deviceOf(run)}</small> },
    { title: "Backend", cell: (run) => <RunBackend run={run} among={data?.runs} /> },
    VERDICT,
    FIRST_RESULT,
    STEADY,
  ];
  // The older version is the base, whichever ran or was ticked first.
  const addedAt = (run: Result): number => Date.parse(models.find(({ id }) => id === run.bundle)?.added_at ?? "");
  const [base, latest] = picked.toSorted(
    (a, b) => addedAt(a) - addedAt(b) || Date.parse(a.started_at) - Date.parse(b.started_at),
  );

  return (
    <section class="card">
      <div class="heading">
        <h2>Runs</h2>
        {base && latest ? (
          <a class="button primary" href={withQuery("/compare", { base: base.id, new: latest.id })}>
            Compare the two
          </a>
        ) : (
          <span class="quiet">{base ? "Tick one more to compare" : "Tick two to compare them"}</span>
        )}
      </div>
      {error && <Notice tone="bad">{error}</Notice>}
      {data?.runs.length === 0 && <p>No run matches these filters.</p>}
      {data?.runs[0] && (
        <DataTable label="Runs" class="runs" rows={data.runs} columns={columns} keyOf={({ id }) => id} />
      )}
      {(cursors.length > 0 || data?.next) && (
        <div class="actions">
          <button type="button" disabled={!cursors.length} onClick={() => setCursors(cursors.slice(0, -1))}>
            Newer
          </button>
          <span class="quiet">Page {cursors.length + 1}</span>
          <button
            type="button"
            disabled={!data?.next}
            onClick={() => data?.next && setCursors([...cursors, data.next])}
          >
            Older
          </button>
        </div>
      )}
    </section>
  );
}
