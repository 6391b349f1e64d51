import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import type { Result, RunList } from "../../api/types";
import { formatDate, formatVersion } from "../../format";
import { useFetch } from "../../hooks";
import { deviceOf, FIRST_RESULT, RunBackend, STEADY, VERDICT } from "../../reports/run-parts";
import { type Column, DataTable } from "../../ui/data-table";
import { Notice } from "../../ui/notice";
import type { Ticks } from "./ticks";

const PAGE_SIZE = 20;

interface Props {
  query: Record<string, string | undefined>;
  /** Where each page after the first began, up to this one. */
  cursors: readonly string[];
  revision: string;
  ticks: Ticks;
  onPage(cursors: string[]): void;
}

export function RunTable({ query, cursors, revision, ticks, onPage }: Props): VNode {
  const path = withQuery("/api/runs", { ...query, limit: PAGE_SIZE, before: cursors.at(-1) });
  const { data, error, isMissing } = useFetch<RunList>(path, 0, revision);
  const columns: Column<Result>[] = [
    {
      title: "Run",
      cell: (run) => (
        <span class="pick">
          <input
            type="checkbox"
            checked={ticks.has(run)}
            onChange={() => ticks.toggle(run)}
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

  return (
    <section class="card">
      <div class="heading">
        <h2>Runs</h2>
        <span class="quiet">Tick two to compare them</span>
      </div>
      {error && !isMissing && <Notice tone="bad">{error}</Notice>}
      {(isMissing || data?.runs.length === 0) && <p>No run matches these filters.</p>}
      {data?.runs[0] && (
        <DataTable label="Runs" class="runs" rows={data.runs} columns={columns} keyOf={({ id }) => id} />
      )}
      {(cursors.length > 0 || data?.next) && (
        <div class="actions">
          <button type="button" disabled={!cursors.length} onClick={() => onPage(cursors.slice(0, -1))}>
            Newer
          </button>
          <span class="quiet">Page {cursors.length + 1}</span>
          <button type="button" disabled={!data?.next} onClick={() => onPage([...cursors, String(data?.next)])}>
            Older
          </button>
        </div>
      )}
    </section>
  );
}
