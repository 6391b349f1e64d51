// The pieces that every view of runs shares.
import type { VNode } from "preact";
import { type Model, measured, type Result, type Summary } from "../api/types";
import { formatBytes, formatInputs, formatMs, formatRate, formatScore, formatShare, SCORE_TITLES } from "../format";
import { changesOf } from "../measure/schedule/recipe";
import { formatPair } from "../runtimes/table";
import { FirstTime, RunName, type RunNameProps, Time, VerdictBadge } from "../ui/badges";
import type { Column } from "../ui/data-table";
import { Prose } from "../ui/prose";

/** A run that is not ok is never ranked, so tables and charts that compare runs show no figure of it. */
export const rankedSummary = (run: Result): Summary | null => (run.outcome.verdict === "ok" ? run.summary : null);

export function RunBackend({ run, among }: RunNameProps): VNode {
  const changes = changesOf(run.recipe).join(", ");
  return (
    <>
      <RunName run={run} among={among} software={measured(run)?.engine.software} />{" "}
      {changes && (
        <span class="badge" title={changes}>
          recipe
        </span>
      )}
      {run.lab && <small>{`${run.lab.variant}, size ${run.lab.size}`}</small>}
    </>
  );
}

export function figure(title: string, cell: (summary: Summary) => VNode | string | null): Column<Result> {
  return {
    title,
    numeric: true,
    cell(run) {
      const summary = rankedSummary(run);
      return summary && cell(summary);
    },
  };
}

export const VERDICT: Column<Result> = {
  title: "Verdict",
  cell: (run) => <VerdictBadge verdict={run.outcome.verdict} />,
};
export const SCORES = Object.entries(SCORE_TITLES).map(
  ([metric, title]): Column<Result> => ({
    title,
    numeric: true,
    cell(run) {
      const score = measured(run)?.score;
      return score?.metric === metric ? formatScore(score.metric, score.value) : null;
    },
  }),
);
export const FIRST_RESULT = figure("First result", ({ first, first_cache }) => (
  <FirstTime estimate={first} cache={first_cache} />
));
export const GPU_MEMORY = figure("GPU memory", ({ gpu_bytes: held, gpu_peak_bytes: peak }) =>
  held === null ? null : `${formatBytes(held)}${peak && peak > 1.01 * held ? `, peak ${formatBytes(peak)}` : ""}`,
);
export const STEADY = figure("Steady", ({ steady }) => <Time estimate={steady} />);

/** For a model that writes or hears. */
export const PACES = [
  figure("First token", ({ pace }) => pace.first_token && <Time estimate={pace.first_token} />),
  figure("Prompt", ({ pace }) => (pace.prompt_rate ? formatRate(pace.prompt_rate) : null)),
  figure("Answer", ({ pace }) => (pace.answer_rate ? formatRate(pace.answer_rate) : null)),
  figure("Real-time factor", ({ pace }) => (pace.real_time_factor ? formatShare(pace.real_time_factor) : null)),
];

/** Each message once, after the backends it concerns. */
export function Remarks({ model, runs }: { model: Model | null; runs: readonly Result[] }): VNode | null {
  const remarks = new Map<string, { tone: string; subjects: string[] }>();
  const add = (message: string, tone: string, subject: string): void => {
    remarks.set(message, { tone, subjects: [...(remarks.get(message)?.subjects ?? []), subject] });
  };
  for (const run of runs) if (run.problem) add(run.problem, run.outcome.verdict, run.backend_name);
  for (const warning of model?.manifest.warnings ?? []) add(warning, "caution", "Model");
  for (const run of runs) {
    for (const reason of model?.manifest.backends[formatPair(run.recipe)]?.reasons ?? []) {
      add(reason, "caution", run.backend_name);
    }
  }
  for (const run of runs) for (const { message } of run.cautions) add(message, "caution", run.backend_name);
  if (!remarks.size) return null;
  return (
    <ul class="remarks" aria-label="Problems and warnings">
      {[...remarks].map(([message, { tone, subjects }]) => (
        <li key={message} class={tone}>
          <strong>{subjects.join(", ")}:</strong> <Prose text={message} />
        </li>
      ))}
    </ul>
  );
}

export function ModelFacts({ model, runs }: { model: Model; runs: readonly Result[] }): VNode | null {
  const { description, native } = model.manifest;
  const runtimeSizes = runs.flatMap((run) => {
    const bytes = measured(run)?.engine.runtime_bytes;
    const backend = run.backend_name.replaceAll(" (software)", "");
    return bytes ? `${formatBytes(model.gzip_bytes + bytes)} on ${backend} (${formatBytes(bytes)} of runtime)` : [];
  });
  return (
    <p class="quiet">
      {description} Timed on an input of {formatInputs(model)}.{" "}
      {native && `${native.framework} itself takes ${formatMs(model.native_ms ?? 0)} (${native.device_name}). `}The
      model is {formatBytes(model.download_bytes)}, or {formatBytes(model.gzip_bytes)} compressed: about{" "}
      {formatMs(model.mobile_ms)} on a mobile connection of {model.mobile_connection}.
      {runtimeSizes.length > 0 && ` In total a visitor downloads ${runtimeSizes.join(", ")}, compressed.`}
    </p>
  );
}

export const deviceOf = (run: Pick<Result, "device_name" | "label">): string =>
  run.label ? `${run.label} · ${run.device_name}` : run.device_name;
