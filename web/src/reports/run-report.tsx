// One run in full. The page and the single-file HTML report both show this.
import type { ComponentChildren, VNode } from "preact";
import { type Check, type Measured, type Model, measured, type Result, type Summary } from "../api/types";
import { DistributionChart } from "../charts/distribution";
import { PhasesChart } from "../charts/phases";
import { SustainedChart } from "../charts/sustained";
import { SweepChart } from "../charts/sweep";
import { WarmupChart } from "../charts/warmup";
import { formatBytes, formatDate, formatMs, formatShare, formatVersion, plural } from "../format";
import { changesOf, formatFlags } from "../measure/schedule/recipe";
import { FirstTime, Time, VerdictBadge } from "../ui/badges";
import { FactList, type Facts } from "../ui/fact-list";
import { Findings } from "./findings";
import { ProfileReport } from "./profile-report";
import { deviceOf, ModelFacts, PACES, Remarks } from "./run-parts";

const YARDSTICKS: Record<Check["against"], string> = {
  python: "Python's answers",
  quantised: "the quantised model's answers in Python",
  cpu: "the cpu backend, for want of Python's answers",
  javascript: "the same sums in plain JavaScript",
};

export function RunReport({
  model,
  run,
  children,
}: {
  /** Null for a run of the lab. */
  model: Model | null;
  run: Result;
  children?: ComponentChildren;
}): VNode {
  const outcome = measured(run);
  const { summary } = run;
  return (
    <article class="stack">
      <header>
        <p class="eyebrow">
          {model ? `Version ${formatVersion(model.id)}` : "Lab"} · {formatDate(run.started_at)}
        </p>
        <h1>
          {run.model} on {run.backend_name} <VerdictBadge verdict={run.outcome.verdict} />
        </h1>
        <p class="quiet">{deviceOf(run)}</p>
        {children}
      </header>
      <Remarks model={model} runs={[run]} />
      <Findings findings={run.findings} notes={run.handover} />
      {outcome && summary && (
        <>
          <FactList class="card figures" facts={figures(run, summary)} />
          <ProfileReport runs={[run]} />
          <SweepChart runs={[run]} crossover={null} />
          <PhasesChart runs={[run]} />
          <div class="pair">
            <WarmupChart pair={run.recipe} outcome={outcome} />
            <DistributionChart run={run} />
          </div>
          {outcome.sustained && <SustainedChart pair={run.recipe} stretches={outcome.sustained} />}
        </>
      )}
      <section class="card">
        <h2>How it was measured</h2>
        <FactList
          class="facts"
          facts={[...(outcome && summary ? method(run, outcome, summary) : []), ...setting(run, model)]}
        />
        {outcome?.engine.tfjs && (
          <details>
            <summary>TF.js flags in effect</summary>
            <p class="code">{formatFlags(outcome.engine.flags).replaceAll(",", ", ")}</p>
          </details>
        )}
      </section>
      {model && <ModelFacts model={model} runs={[run]} />}
    </article>
  );
}

function figures(run: Result, summary: Summary): Facts {
  const optional = (ms: number | null): string | null => (ms === null ? null : formatMs(ms));
  const peak = summary.gpu_peak_bytes ?? 0;
  const withheld = <small>too few samples</small>;
  return [
    ["First result", <FirstTime key="first" estimate={summary.first} cache={summary.first_cache} />],
    ["Repeat visit", summary.repeat && <Time key="repeat" estimate={summary.repeat} />],
    ["Steady", <Time key="steady" estimate={summary.steady} />],
    ["p90", optional(summary.p90) ?? withheld],
    ["p99", optional(summary.p99) ?? withheld],
    ...PACES.map(({ title, cell }): Facts[number] => [title, cell(run)]),
    ["Prepare", optional(summary.task_times?.prepare_ms ?? null)],
    ["Finish", optional(summary.task_times?.finish_ms ?? null)],
    ["GPU memory", summary.gpu_bytes !== null && formatBytes(summary.gpu_bytes)],
    ["At its peak", peak > (summary.gpu_bytes ?? 0) && formatBytes(peak)],
    ["Shaders", summary.shaders !== null && String(summary.shaders)],
    ["Main thread, first", optional(summary.blocking_first_ms)],
    ["Main thread, steady", optional(summary.blocking_steady_ms)],
  ];
}

function method(run: Result, { engine, trials }: Measured, summary: Summary): Facts {
  const { error, problem, tolerance, output, against, when } = summary.worst_check;
  const [subject, scale] = when === "answer" ? [`The answer to ${output}`, ""] : [output, " of its largest value"];
  const outliers = summary.outliers.flat().length;
  return [
    [
      "Answers",
      `${subject} ${problem ?? `is off by ${formatShare(error ?? 0)}${scale}`}; ` +
        `${tolerance} is allowed at ${engine.precision}-bit precision`,
    ],
    ["Compared with", YARDSTICKS[against]],
    ["Prepared and finished", summary.task_times?.input],
    ["Quantising loss", summary.loss !== null && `${formatShare(summary.loss)} of the original's largest output`],
    [
      "Samples",
      `${summary.samples.toLocaleString("en")} in ${plural(trials.length, "trial")} (${run.preset} preset), ` +
        `with ${plural(outliers, "outlier")} kept`,
    ],
    ["Warm-up", `${plural(summary.warmup_inferences, "inference")}, ${formatMs(summary.phases.warmup_ms)}`],
    [
      "Caches at first visit",
      `HTTP ${summary.http_cache}${summary.shaders ? `, shaders ${summary.shader_cache}` : ""}`,
    ],
    ["Renderer", engine.renderer && `${engine.renderer}${engine.software ? " (software)" : ""}`],
    ["Threads", engine.threads],
    ["Clock step", formatMs(engine.clock_ms)],
  ];
}

function setting(run: Result, model: Model | null): Facts {
  const { tensorflow, keras, torch, transformers, onnxruntime } = model?.manifest.versions ?? {};
  const versions = {
    tensorlap: run.page_version,
    "TF.js": measured(run)?.engine.tfjs,
    TensorFlow: tensorflow,
    Keras: keras,
    PyTorch: torch,
    transformers,
    "ONNX Runtime": onnxruntime,
  };
  return [
    ["Browser", `${run.device.browser} ${run.device.browser_version}`],
    ["Recipe", changesOf(run.recipe).join(", ")],
    ["Converted by", model?.making ?? ""],
    [
      "Versions",
      Object.entries(versions)
        .flatMap(([name, version]) => (version ? `${name} ${version}` : []))
        .join(", "),
    ],
    ["Run", run.id],
  ];
}
