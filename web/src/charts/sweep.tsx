import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Result, Throughput } from "../api/types";
import { formatMs, formatNumber } from "../format";
import { Radios } from "../ui/radios";
import { LinesChart, variantSwatch } from "./lines";

const FEEDINGS: Record<Throughput["feeding"], string> = {
  single: "One at a time",
  queued: "Queued without waiting",
  batched: "Batched",
};
const FIGURES: ["per_second" | "latency_ms", string][] = [
  ["per_second", "Items a second"],
  ["latency_ms", "Time for all"],
];

export function SweepChart({ runs, crossover }: { runs: readonly Result[]; crossover: string | null }): VNode | null {
  const [figure, setFigure] = useState<(typeof FIGURES)[number][0]>("per_second");
  const marks = runs.flatMap(({ throughputs, backend_name }) =>
    throughputs.map((point) => ({
      panel: backend_name,
      series: FEEDINGS[point.feeding],
      swatch: variantSwatch(Object.keys(FEEDINGS).indexOf(point.feeding)),
      size: point.size,
      value: point[figure],
    })),
  );
  const notes = [...new Set(runs.flatMap(({ sweep_notes }) => sweep_notes))].map((note) => {
    const subjects = runs.flatMap((run) => (run.sweep_notes.includes(note) ? run.backend_name : []));
    return `${subjects.join(", ")}: ${note}`;
  });
  if (!marks.length) return notes.length ? <p class="quiet">{notes.join(" ")}</p> : null;
  return (
    <LinesChart
      title="By batch size"
      caption={[crossover, ...notes, "The scale is logarithmic, and a line ends where it grew too slow to go on."].join(
        " ",
      )}
      controls={<Radios legend="Figure" isCompact choices={FIGURES} chosen={figure} onChoose={setFigure} />}
      marks={marks}
      sizeTitle="Items"
      format={figure === "per_second" ? (rate) => `${formatNumber(rate)}/s` : formatMs}
    />
  );
}
