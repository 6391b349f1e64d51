import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import type { Cell, Model } from "../api/types";
import { formatMs, formatVersion } from "../format";
import { DEFAULT_RUNTIME, runtimePrefix, swatchOf } from "../runtimes/table";
import { Chart, colour, timeScale } from "./chart";

const TITLES = { first: "First result, by version", steady: "Steady inference, by version" };
const LABEL_WIDTH = 70;

interface Props {
  metric: keyof typeof TITLES;
  /** Oldest first. */
  versions: readonly Model[];
  /** Of one environment. */
  cells: readonly Cell[];
}

export function HistoryChart({ metric, versions, cells }: Props): VNode {
  const points = versions.flatMap(({ id }) =>
    cells.flatMap((cell) => {
      const time = cell.bundle === id && cell[metric];
      const backend_name = (cell.runtime === DEFAULT_RUNTIME ? runtimePrefix(cell, cells) : "") + cell.backend_name;
      return time ? { version: formatVersion(id), backend_name, swatch: swatchOf(cell), ...time } : [];
    }),
  );
  const domain = [...new Set(points.map((point) => point.version))];
  const series = { x: "version", z: "swatch", stroke: (point: { swatch: string }) => colour(point.swatch) };
  const title = (point: (typeof points)[number]): string =>
    `${point.backend_name}, ${point.version}: ${formatMs(point.value)}`;
  return (
    <Chart
      title={TITLES[metric]}
      caption="Oldest to newest, with 95% intervals. The scale is logarithmic."
      description={points.map(title).join(". ")}
      legend={[...new Map(points.map((point) => [point.backend_name, point.swatch]))].map(([label, swatch]) => ({
        label,
        swatch,
      }))}
      draw={(width) => {
        const every = Math.ceil((domain.length * LABEL_WIDTH) / (width - 80));
        return {
          height: 240,
          marginLeft: 56,
          x: {
            type: "point",
            domain,
            label: null,
            ticks: domain.filter((_, at) => (domain.length - 1 - at) % every === 0),
          },
          y: timeScale(
            points.flatMap(({ value, low, high }) => [
              value,
              Math.max(low ?? value, value / 3),
              Math.min(high ?? value, value * 3),
            ]),
            6,
          ),
          color: { type: "identity" },
          marks: [
            Plot.line(points, { ...series, y: "value" }),
            Plot.ruleX(points, { ...series, y1: "low", y2: "high", strokeWidth: 5, strokeOpacity: 0.3 }),
            Plot.dot(points, { ...series, y: "value", fill: series.stroke, title }),
          ],
        };
      }}
    />
  );
}
