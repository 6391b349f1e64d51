import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import { measured, type Result } from "../api/types";
import { formatMs, plural } from "../format";
import { swatchOf } from "../runtimes/table";
import { Chart, colour, timeScale } from "./chart";

const BINS = 40;

export function DistributionChart({ run }: { run: Result }): VNode {
  const outcome = measured(run);
  const samples = (outcome?.trials ?? []).flatMap((trial, index) => {
    const outliers = new Set(run.summary?.outliers[index]);
    return trial.steady_ms.map((ms, at) => ({
      ms: Math.max(ms, outcome?.engine.clock_ms ?? 0),
      outlier: outliers.has(at),
    }));
  });
  const times = samples.map(({ ms }) => ms);
  const median = run.summary?.steady.value ?? 0;
  return (
    <Chart
      title="Distribution"
      caption={`All ${plural(samples.length, "steady inference")}. The time scale is logarithmic.`}
      description={`A histogram of steady times around a median of ${formatMs(median)}.`}
      legend={[
        { label: "Median", swatch: "median" },
        { label: "Outliers, kept", swatch: "native" },
      ]}
      draw={(width) => {
        const x = timeScale(times, width / 72);
        const [low = 1, high = 1] = x.domain as number[];
        const thresholds = Array.from({ length: BINS + 1 }, (_, bin) => low * (high / low) ** (bin / BINS));
        const fill = (sample: { outlier: boolean }): string => colour(sample.outlier ? "native" : swatchOf(run.recipe));
        return {
          height: 240,
          marginBottom: 40,
          x,
          y: {
            label: null,
            ticks: 4,
            tickSize: 0,
            grid: true,
            tickFormat: (count) => (count % 1 ? "" : String(count)),
          },
          color: { type: "identity" },
          marks: [
            Plot.rectY(samples, Plot.binX<Plot.RectYOptions>({ y: "count" }, { x: "ms", thresholds, fill })),
            Plot.ruleX([median], { strokeWidth: 2 }),
          ],
        };
      }}
    />
  );
}
