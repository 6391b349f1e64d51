// One model's runs in a benchmark: the verdict in words, then the figures.
import type { VNode } from "preact";
import { withQuery } from "../api/client";
import type { ModelResults, Result } from "../api/types";
import { PhasesChart } from "../charts/phases";
import { SamplesChart } from "../charts/samples";
import { SweepChart } from "../charts/sweep";
import { formatDate, formatMs, formatShare, formatVersion } from "../format";
import { Time } from "../ui/badges";
import { type Column, DataTable } from "../ui/data-table";
import { Findings } from "./findings";
import { ProfileReport } from "./profile-report";
import {
  deviceOf,
  FIRST_RESULT,
  figure,
  GPU_MEMORY,
  ModelFacts,
  PACES,
  Remarks,
  RunBackend,
  rankedSummary,
  SCORES,
  STEADY,
  VERDICT,
} from "./run-parts";

const backendColumn = (isOffline: boolean): Column<Result> => ({
  title: "Backend",
  cell: (run) =>
    isOffline ? (
      <RunBackend run={run} />
    ) : (
      <a href={`/runs/${run.id}`}>
        <RunBackend run={run} />
      </a>
    ),
});

const COLUMNS: Column<Result>[] = [
  VERDICT,
  { title: "Against", cell: ({ summary }) => summary?.worst_check.against === "cpu" && "cpu backend" },
  figure("Quantising loss", ({ loss }) => (loss === null ? null : formatShare(loss))),
  ...SCORES,
  FIRST_RESULT,
  figure("Repeat visit", ({ repeat }) => repeat && <Time estimate={repeat} />),
  STEADY,
  ...PACES,
  figure("p90", ({ p90 }) => (p90 === null ? null : formatMs(p90))),
  figure("Blocks for", ({ blocking_steady_ms: ms }) => (ms === null ? null : formatMs(ms))),
  GPU_MEMORY,
  figure("Shaders", ({ shaders }) => (shaders === null ? null : String(shaders))),
];

/** With `isOffline` there is no server to link to. */
export function ModelReport({
  model,
  headline,
  findings,
  crossover,
  handover,
  runs,
  isOffline = false,
}: ModelResults & { isOffline?: boolean }): VNode {
  const ranked = runs.filter(rankedSummary);
  const broken = runs.some(({ outcome }) => ["wrong", "failed"].includes(outcome.verdict));
  const [first] = runs;
  return (
    <article class="stack">
      <section class={`card verdict ${broken ? "bad" : ranked.length ? "good" : "warn"}`}>
        <p class="eyebrow">
          {isOffline ? model.name : <a href={`/models/${model.id}`}>{model.name}</a>} · version{" "}
          {formatVersion(model.id)}
          {model.making !== "tensorlap" && ` (${model.making})`} · {first && formatDate(first.started_at)}
        </p>
        <h2>{headline}</h2>
        <p class="quiet">{first && deviceOf(first)}</p>
        <DataTable
          label={`Runs of ${model.name}`}
          rows={runs}
          columns={[backendColumn(isOffline), ...COLUMNS]}
          keyOf={(run) => run.id}
        />
        <Remarks model={model} runs={runs} />
        {ranked.length > 0 && (
          <p class="quiet">
            {ranked.some(({ summary }) => summary?.steady.low) && "± is the 95% interval across trials. "}
            {!isOffline && "Open a backend for its details."}
          </p>
        )}
      </section>
      <Findings findings={findings} notes={handover} />
      <ProfileReport
        runs={runs}
        traceLink={
          isOffline
            ? undefined
            : withQuery("/api/export", { benchmark: first?.benchmark, bundle: model.id, format: "trace" })
        }
      />
      <SweepChart runs={ranked} crossover={crossover} />
      {ranked.length > 0 && (
        <>
          <PhasesChart runs={ranked} />
          <SamplesChart runs={ranked} model={model} />
        </>
      )}
      <ModelFacts model={model} runs={runs} />
    </article>
  );
}
