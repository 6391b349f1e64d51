// One experiment's runs: what this device showed, one chart, and every figure.
import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import { BACKEND_TITLES, type ExperimentResults, measured, type Result } from "../api/types";
import { Chart, colour } from "../charts/chart";
import { LinesChart, type Mark, variantSwatch } from "../charts/lines";
import { formatDate, formatMs, formatNumber, formatShare, plural } from "../format";
import { grouped, haveIntervals } from "../lab/conclusions";
import type { Experiment, Point } from "../lab/experiment";
import { findExperiment } from "../lab/experiments";
import { type Column, DataTable } from "../ui/data-table";
import { Notice } from "../ui/notice";
import { Prose } from "../ui/prose";
import { deviceOf, figure, RunBackend, rankedSummary, STEADY, VERDICT } from "./run-parts";

const COLUMNS: Column<Result>[] = [
  {
    title: "Run",
    cell: (run) => (
      <a href={`/runs/${run.id}`}>
        <RunBackend run={run} />
      </a>
    ),
  },
  VERDICT,
  STEADY,
  figure("Error", ({ worst_check }) => formatShare(worst_check.error ?? 0)),
];

export function LabReport({ runs }: ExperimentResults): VNode {
  const [first] = runs;
  const experiment = findExperiment(first?.lab?.experiment);
  if (!first || !experiment) return <Notice tone="bad">This release has no such experiment. Upgrade tensorlap.</Notice>;
  const points = runs.flatMap((run): Point | [] => {
    const time = rankedSummary(run)?.steady;
    return time && run.lab ? { run, series: seriesOf(run), variant: run.lab.variant, size: run.lab.size, time } : [];
  });
  const [lead = "Too little ran to compare anything.", ...rest] = experiment.conclude(points);
  const isSure = haveIntervals(points);
  const troubled = runs.filter(({ problem }) => problem);
  const isBroken = troubled.some(({ outcome }) => ["wrong", "failed"].includes(outcome.verdict));
  return (
    <article class="stack">
      <section class={`card verdict ${isBroken ? "bad" : points.length && isSure ? "good" : "warn"}`}>
        <p class="eyebrow">
          <a href={`/lab/${experiment.name}`}>{experiment.question}</a> · {formatDate(first.started_at)}
        </p>
        <ul class="conclusions" aria-label="What this device showed">
          {[lead, ...rest].map((sentence) => (
            <li key={sentence}>{sentence}</li>
          ))}
        </ul>
        <p class="quiet">
          {correctness(runs)} {deviceOf(first)}.
        </p>
        <ul class="remarks">
          {!isSure && <li class="caution">One trial cannot tell which is faster. Run it with every size for that.</li>}
          {[...new Map(troubled.map((run) => [run.problem, run])).values()].map(
            ({ id, outcome, backend_name, problem }) => (
              <li key={id} class={outcome.verdict}>
                <strong>{backend_name}:</strong> <Prose text={problem ?? ""} />
              </li>
            ),
          )}
        </ul>
      </section>
      {points.length > 0 &&
        (experiment.exhibit?.kind === "curve" ? <Curves points={points} /> : <BySize {...{ experiment, points }} />)}
      {experiment.exhibit?.kind === "picture" && points.length > 0 && <Pictures points={points} />}
      <details class="card">
        <summary>Every run</summary>
        <DataTable label="Every run" class="runs" rows={runs} columns={COLUMNS} keyOf={({ id }) => id} />
      </details>
    </article>
  );
}

function correctness(runs: readonly Result[]): string {
  const answered = runs.filter(measured);
  const right = answered.filter(({ outcome }) => outcome.verdict !== "wrong");
  const silent = runs.length - answered.length;
  if (!answered.length) return "Nothing ran.";
  const sentence = `${right.length} of ${plural(answered.length, "run")} gave the answers of plain JavaScript.`;
  return silent ? `${sentence} ${silent} more could not run.` : sentence;
}

function seriesOf(run: Result): string {
  const { software, threads } = measured(run)?.engine ?? {};
  const detail = software ? " (software)" : run.recipe.threads ? ` (${plural(threads ?? 1, "thread")})` : "";
  return BACKEND_TITLES[run.recipe.backend] + detail;
}

function BySize({ experiment, points }: { experiment: Experiment; points: readonly Point[] }): VNode {
  const { rate, variants, sizeTitle } = experiment;
  const onBackends = points.filter(({ run }) => run.recipe.backend !== "cpu");
  const panels = [...new Set((onBackends.length ? onBackends : points).map(({ series }) => series))];
  const marks = points.flatMap((point): Mark[] => {
    const { series, variant, size, time, run } = point;
    const value = rate ? (1000 * rate.workOf(size)) / time.value : time.value;
    if (variants.length === 1) {
      const threads = run.recipe.threads ?? 1;
      return [{ panel: "", series, swatch: threads > 1 ? `threads-${threads}` : run.recipe.backend, size, value }];
    }
    // Plain JavaScript is drawn beside every backend.
    const swatch = variantSwatch(variants.findIndex(({ title }) => title === variant));
    return (onBackends.includes(point) ? [series] : panels).map((panel) => ({
      panel,
      series: variant,
      swatch,
      size,
      value,
    }));
  });
  return (
    <LinesChart
      title={rate ? `${rate.unit}, by size` : "Time, by size"}
      caption={`${rate ? "Higher" : "Lower"} is better. The scale is logarithmic, and a line ends where it grew too slow to go on.`}
      {...{ marks, sizeTitle }}
      format={rate ? formatNumber : formatMs}
    />
  );
}

function Curves({ points }: { points: readonly Point[] }): VNode {
  const longest = grouped(points, ({ series }) => series).flatMap(([, own]) => own.slice(-1));
  const curveOf = ({ run }: Point): number[] => measured(run)?.exhibit ?? [];
  return (
    <Chart
      title="The loss, step by step"
      caption="Backends that agree lie on one line, so each is drawn thinner than the one before."
      description={longest
        .map((point) => `${point.series} ends at ${formatNumber(curveOf(point).at(-1) ?? 0)}`)
        .join(". ")}
      legend={longest.map(({ series, run }) => ({ label: series, swatch: run.recipe.backend }))}
      draw={() => ({
        height: 300,
        marginBottom: 42,
        x: { label: "Step", labelArrow: "none", labelAnchor: "center" },
        y: { label: null, grid: true, zero: true, tickSize: 0 },
        marks: longest.map((point, at) =>
          Plot.lineY(curveOf(point), {
            x: (_, step) => step + 1,
            stroke: colour(point.run.recipe.backend),
            strokeWidth: 3.5 * (longest.length - at) - 1.5,
          }),
        ),
      })}
    />
  );
}

function Pictures({ points }: { points: readonly Point[] }): VNode {
  const largest = grouped(points, ({ series, variant }) => `${series}: ${variant}`);
  return (
    <section class="card">
      <h2>The picture, as each variant gave it</h2>
      <ul class="pictures">
        {largest.map(([title, own]) => (
          <li key={title}>
            <canvas
              ref={(canvas) => paint(canvas, measured((own.at(-1) as Point).run)?.exhibit ?? [])}
              role="img"
              aria-label={title}
            />
            <small>{title}</small>
          </li>
        ))}
      </ul>
    </section>
  );
}

function paint(canvas: HTMLCanvasElement | null, greys: readonly number[]): void {
  const side = Math.sqrt(greys.length);
  if (!canvas || !side || !Number.isInteger(side)) return;
  [canvas.width, canvas.height] = [side, side];
  const pixels = Uint8ClampedArray.from(greys.flatMap((grey) => [grey, grey, grey, 255]));
  canvas.getContext("2d")?.putImageData(new ImageData(pixels, side), 0, 0);
}
