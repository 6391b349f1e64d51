import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import type { Measured } from "../api/types";
import { formatMs } from "../format";
import { type Pair, swatchOf } from "../runtimes/table";
import { Chart, colour, timeScale } from "./chart";

const STEADY_SHOWN = 15;

export function WarmupChart({ pair, outcome }: { pair: Pair; outcome: Measured }): VNode {
  const curves = outcome.trials.map((trial) => ({
    times: [trial.first_ms, ...trial.warmup_ms, ...trial.steady_ms.slice(0, STEADY_SHOWN)].map(
      (ms, at): [number, number] => [at + 1, Math.max(ms, outcome.engine.clock_ms)],
    ),
    end: trial.warmup_ms.length,
  }));
  const times = curves.flatMap((curve) => curve.times.map(([, ms]) => ms));
  const longest = Math.max(...curves.map((curve) => curve.times.length));
  return (
    <Chart
      title="Warm-up curve"
      caption="Each line is a trial, from its first inference. Both scales are logarithmic."
      description={`The first trial's inferences fall from ${formatMs(times[0] ?? 0)} to ${formatMs(curves[0]?.times.at(-1)?.[1] ?? 0)}.`}
      legend={[{ label: "End of warm-up", swatch: "end" }]}
      draw={() => ({
        height: 240,
        marginLeft: 56,
        marginBottom: 40,
        x: {
          type: "log",
          label: "Inference",
          labelArrow: false,
          ticks: [1, 3, 10, 30, 100, 300, 1000].filter((tick) => tick <= longest),
          tickFormat: "d",
        },
        y: timeScale(times, 6),
        marks: [
          curves.map(({ times }) =>
            Plot.line(times, { stroke: colour(swatchOf(pair)), strokeOpacity: 0.6, strokeWidth: 1.25 }),
          ),
          curves.map(({ times, end }) => Plot.dot(times.slice(end, end + 1), { r: 3.5, fill: "currentColor" })),
        ],
      })}
    />
  );
}
