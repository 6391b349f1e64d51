import * as Plot from "@observablehq/plot";
import type { VNode } from "preact";
import type { Result, Summary } from "../api/types";
import { formatMs } from "../format";
import { Chart, colour } from "./chart";

const PHASES: [keyof Summary["phases"], string][] = [
  ["backend_ms", "Backend start"],
  ["download_ms", "Download"],
  ["load_ms", "Load"],
  ["first_ms", "First inference"],
  ["warmup_ms", "Warm-up"],
];
const ROW_HEIGHT = 52;

export function PhasesChart({ runs }: { runs: readonly Result[] }): VNode {
  const rows = runs.flatMap(({ summary, backend_name }) => (summary ? { name: backend_name, summary } : []));
  const bars = rows.flatMap(({ summary }, row) => {
    let end = 0;
    return PHASES.map(([phase, title], index) => {
      const start = end;
      end += summary.phases[phase];
      return { row, start, end, fill: colour(`phase-${index}`), title: `${title}: ${formatMs(end - start)}` };
    });
  });
  const labels = rows.map(({ name, summary }) => `${name}: first result in ${formatMs(summary.first.value)}`);
  return (
    <Chart
      title="Where the start goes"
      caption="From starting the backend until the times have settled."
      description={labels
        .map((label, row) => `${label} (${bars.flatMap((bar) => (bar.row === row ? bar.title : [])).join(", ")})`)
        .join(". ")}
      legend={PHASES.map(([phase, title], index) => ({
        label: rows.length === 1 ? `${title} ${formatMs(rows[0]?.summary.phases[phase] ?? 0)}` : title,
        swatch: `phase-${index}`,
      }))}
      draw={(width) => ({
        height: rows.length * ROW_HEIGHT + 28,
        marginLeft: 6,
        marginTop: 0,
        marginBottom: 28,
        x: { ticks: width / 110, tickFormat: (ms) => (ms ? formatMs(ms) : "0"), tickSize: 0, label: null, grid: true },
        y: { domain: [rows.length, 0], axis: null },
        color: { type: "identity" },
        marks: [
          Plot.rect(bars, {
            x1: "start",
            x2: "end",
            y1: (bar) => bar.row + 0.48,
            y2: (bar) => bar.row + 0.9,
            fill: "fill",
            title: "title",
          }),
          Plot.text(labels, { y: (_, row) => row + 0.26, frameAnchor: "left", className: "row-label" }),
        ],
      })}
    />
  );
}
