import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import { type Model, measured, type Result } from "../api/types";
import { formatMs } from "../format";
import { swatchOf } from "../runtimes/table";
import { Chart, colour, dots, timeScale } from "./chart";

const ROW_HEIGHT = 62;
const [STRIP_TOP, STRIP_HEIGHT] = [0.48, 0.4];

interface Strip {
  label: string;
  colour: string;
  median: number;
  trials: number[][];
  outliers: number[][];
}

export function SamplesChart({ runs, model }: { runs: readonly Result[]; model: Model }): VNode {
  const { native } = model.manifest;
  const strips: Strip[] = [
    ...runs.map((run) => ({
      label: run.backend_name,
      colour: swatchOf(run.recipe),
      median: run.summary?.steady.value ?? 0,
      trials: measured(run)?.trials.map((trial) => trial.steady_ms) ?? [],
      outliers: run.summary?.outliers ?? [],
    })),
  ];
  if (native) {
    const label = `${native.framework} (${native.device_name})`;
    strips.push({ label, colour: "native", median: model.native_ms ?? 0, trials: [native.samples_ms], outliers: [] });
  }
  const labels = strips.map(({ label, median }) => `${label}: ${formatMs(median)}`);
  return (
    <Chart
      title="Every steady inference"
      caption="Each dot is one inference, with upload and readback, in the order taken from top to bottom. The scale is logarithmic."
      description={`Median times. ${labels.join(". ")}`}
      legend={[
        { label: "Median", swatch: "median" },
        { label: "Outlier, kept", swatch: "outlier" },
      ]}
      draw={(width) => ({
        height: strips.length * ROW_HEIGHT + 28,
        marginLeft: 6,
        marginTop: 0,
        marginBottom: 28,
        x: timeScale(
          strips.flatMap((strip) => strip.trials.flat()),
          width / 64,
        ),
        y: { domain: [strips.length, 0], axis: null },
        marks: [
          strips.map(stripMarks),
          Plot.text(labels, { y: (_, row) => row + 0.24, frameAnchor: "left", className: "row-label" }),
        ],
      })}
    />
  );
}

function stripMarks(strip: Strip, row: number): Plot.Markish {
  const points = strip.trials.map((samples, trial) =>
    samples.map((ms, at): [number, number] => {
      const along = (trial + at / samples.length) / strip.trials.length;
      return [ms, row + STRIP_TOP + STRIP_HEIGHT * along];
    }),
  );
  const isOutlier = (trial: number, at: number): boolean => strip.outliers[trial]?.includes(at) ?? false;
  const chosen = (outliers: boolean): [number, number][] =>
    points.flatMap((trial, index) => trial.filter((_, at) => isOutlier(index, at) === outliers));
  return [
    dots(chosen(false), strip.colour),
    Plot.dot(chosen(true), { r: 2.2, stroke: colour(strip.colour), strokeWidth: 1 }),
    Plot.ruleX([strip.median], {
      y1: row + STRIP_TOP - 0.06,
      y2: row + STRIP_TOP + STRIP_HEIGHT + 0.06,
      strokeWidth: 2,
    }),
  ];
}
