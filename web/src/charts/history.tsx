import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import type { Cell, Model } from "../api/types";
import { formatMs, formatVersion } from "../format";
import { DEFAULT_RUNTIME, runtimePrefix, swatchOf } from "../runtimes/table";
import { Chart, colour, timeScale } from "./chart";

const TITLES = { first: "First result, by version", steady: "Steady inference, by version" };
const [LABEL_WIDTH, GAP_HEIGHT] = [70, 14];

interface Props {
  metric: keyof typeof TITLES;
  /** Oldest first. */
  versions: readonly Model[];
  /** Of one environment. */
  cells: readonly Cell[];
}

export function HistoryChart({ metric, versions, cells }: Props): VNode | null {
  const runs = versions.flatMap(({ id }) =>
    cells
      .filter(({ bundle }) => bundle === id)
      .map((cell) => ({
        version: formatVersion(id),
        backend_name: (cell.runtime === DEFAULT_RUNTIME ? runtimePrefix(cell, cells) : "") + cell.backend_name,
        swatch: swatchOf(cell),
        verdict: cell.verdict,
        // A line has a gap where there is no figure.
        ...((metric === "first" && cell.first_cache === "warm" ? cell.cold_first : cell[metric]) ?? {
          value: Number.NaN,
          low: null,
          high: null,
        }),
      })),
  );
  const points = runs.filter(({ value }) => !Number.isNaN(value));
  const gaps = runs.filter(({ verdict }) => verdict !== "ok" && verdict !== "unavailable");
  if (!points.length) return null;
  const domain = [...new Set(runs.map((run) => run.version))];
  const series = { x: "version", z: "swatch", stroke: (point: { swatch: string }) => colour(point.swatch) };
  const title = (point: (typeof points)[number]): string =>
    `${point.backend_name}, ${point.version}: ${point.verdict === "ok" ? formatMs(point.value) : point.verdict}`;
  const heightOf = (gap: (typeof gaps)[number]): number =>
    gaps.filter(({ version }) => version === gap.version).indexOf(gap);
  return (
    <Chart
      title={TITLES[metric]}
      caption={`Oldest to newest, with 95% intervals. The scale is logarithmic.${metric === "first" ? " Starts with warm caches are left out." : ""}${gaps.length ? " A cross marks a run that has no figure." : ""}`}
      description={[...points, ...gaps].map(title).join(". ")}
      legend={[...new Map([...points, ...gaps].map((point) => [point.backend_name, point.swatch]))].map(
        ([label, swatch]) => ({
          label,
          swatch,
        }),
      )}
      draw={(width) => {
        const every = Math.ceil((domain.length * LABEL_WIDTH) / (width - 80));
        return {
          height: 240,
          marginLeft: 56,
          marginTop: 20 + GAP_HEIGHT * Math.max(0, ...gaps.map(heightOf)),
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
            Plot.line(runs, { ...series, y: "value" }),
            Plot.ruleX(points, { ...series, y1: "low", y2: "high", strokeWidth: 5, strokeOpacity: 0.3 }),
            Plot.dot(points, { ...series, y: "value", fill: series.stroke, title }),
            gaps.map((gap) =>
              Plot.text([gap], {
                x: "version",
                text: ({ verdict }) => `✕ ${verdict}`,
                fill: series.stroke,
                frameAnchor: "top",
                dy: -GAP_HEIGHT * (1 + heightOf(gap)),
                title,
              }),
            ),
          ],
        };
      }}
    />
  );
}
