import type { VNode } from "preact";
import { withQuery } from "../../api/client";
import type { Result, RunComparison } from "../../api/types";
import { formatDate, formatMs, formatRatio, formatVersion } from "../../format";
import { useFetch, useTitle } from "../../hooks";
import { deviceOf, FIRST_RESULT } from "../../reports/run-parts";
import { VerdictBadge } from "../../ui/badges";
import { type Column, DataTable } from "../../ui/data-table";
import { DeadEnd } from "../../ui/dead-end";
import { Notice } from "../../ui/notice";
import { Prose } from "../../ui/prose";
import { useRevision } from "./revision";

type Change = RunComparison["comparison"]["changes"][number];

const FIGURES = {
  first: "First result",
  repeat: "First result, on a repeat visit",
  steady: "Steady",
  first_token: "First token",
  prompt: "Each token of the prompt",
  token: "Each token of the answer",
  sound: "Each second of sound",
};
const COLUMNS: Column<Change>[] = [
  { title: "Figure", cell: ({ metric }) => FIGURES[metric] },
  { title: "Base", numeric: true, cell: (change) => formatMs(change.base_ms) },
  { title: "New", numeric: true, cell: (change) => formatMs(change.new_ms) },
  {
    title: "New / base",
    numeric: true,
    cell: ({ ratio: { value, low, high } }) => (
      <span>
        {formatRatio(value)} {low && high && <small>{`${formatRatio(low)} to ${formatRatio(high)}`}</small>}
      </span>
    ),
  },
  { title: "Finding", wide: true, cell: ({ finding, words }) => <span class={`badge ${finding}`}>{words}</span> },
];

export function ComparePage({ search }: { search: string }): VNode {
  useTitle("Comparison");
  const { data, error, isMissing } = useFetch<RunComparison>(`/api/page/comparison${search}`, 0, useRevision()?.id);
  const findings = data?.comparison.changes.map((change) => change.finding) ?? [];
  const bad = findings.includes("slower") || data?.comparison.broken.length;
  return (
    <div class="stack">
      <h1>Comparison</h1>
      {isMissing ? (
        <DeadEnd title="There are not two runs to compare">
          Tick two among the results. If you followed a link, one of its runs may have been deleted.
        </DeadEnd>
      ) : (
        error && <Notice tone="bad">{error}</Notice>
      )}
      {data && (
        <>
          <section
            class={`card verdict ${bad ? "bad" : findings.includes("unclear") || !findings.length ? "warn" : "good"}`}
          >
            <h2>
              <Prose text={data.comparison.verdict} />
            </h2>
            {findings.length > 0 && (
              <DataTable
                label="Ratios"
                rows={data.comparison.changes}
                columns={COLUMNS}
                keyOf={({ metric }) => metric}
              />
            )}
            <ul class="remarks">
              {data.comparison.warnings.map((warning) => (
                <li key={warning} class="caution">
                  <Prose text={warning} />
                </li>
              ))}
            </ul>
            <p class="quiet">A ratio above 1 is slower. The intervals hold together 95% of the time.</p>
          </section>
          <div class="pair">
            <Side title="Base" run={data.base} />
            <Side title="New" run={data.new} />
          </div>
          <p>
            <a class="button" href={withQuery("/compare", { base: data.new.id, new: data.base.id })}>
              Swap base and new
            </a>
          </p>
        </>
      )}
    </div>
  );
}

function Side({ title, run }: { title: string; run: Result }): VNode {
  return (
    <section class="card">
      <p class="eyebrow">
        {title} · version {formatVersion(run.bundle)} · {formatDate(run.started_at)}
      </p>
      <h2>
        <a href={`/runs/${run.id}`}>
          {run.model} on {run.backend_name}
        </a>{" "}
        <VerdictBadge verdict={run.outcome.verdict} />
      </h2>
      <p class="quiet">{deviceOf(run)}</p>
      {run.outcome.verdict === "ok" && <p>First result: {FIRST_RESULT.cell(run)}</p>}
    </section>
  );
}
