import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import type { Stretch } from "../api/types";
import { formatMs } from "../format";
import { type Pair, swatchOf } from "../runtimes/table";
import { Chart, colour } from "./chart";

export function SustainedChart({ pair, stretches }: { pair: Pair; stretches: readonly Stretch[] }): VNode {
  const [start, end] = [stretches[0], stretches.at(-1)].map((stretch) => formatMs(stretch?.median_ms ?? 0));
  return (
    <Chart
      title="Under sustained load"
      caption="The median inference as time goes on. A line that climbs shows a device slowing down to stay cool."
      description={`An inference took ${start} at the start and ${end} at the end.`}
      draw={(width) => ({
        height: 220,
        marginLeft: 56,
        x: { label: null, zero: true, ticks: width / 110, tickFormat: (ms) => `${ms / 1000} s` },
        y: { label: null, zero: true, nice: true, grid: true, ticks: 4, tickSize: 0, tickFormat: formatMs },
        marks: [Plot.line(stretches, { x: "at_ms", y: "median_ms", stroke: colour(swatchOf(pair)) })],
      })}
    />
  );
}
