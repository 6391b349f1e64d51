// Where one run's time goes: the picture, and a table by layer, by kernel or step by step.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Breakdown, type KernelStep, measured, type Profile, type Result, type Share } from "../api/types";
import { Treemap } from "../charts/treemap";
import { formatBytes, formatMs, formatPercent, formatShapes } from "../format";
import { type Column, DataTable } from "../ui/data-table";
import { FactList, type Facts } from "../ui/fact-list";
import { Radios } from "../ui/radios";

const FIRST_ROWS = 8;
const TABLES = { layers: "Layers", kernels: "Kernels", steps: "In order" };

interface Figures {
  profile: Profile;
  breakdown: Breakdown;
}

export function ProfileReport({ runs, traceLink }: { runs: readonly Result[]; traceLink?: string }): VNode | null {
  const profiled = runs.filter(({ breakdown }) => breakdown);
  const [chosen, choose] = useState("");
  const run = profiled.find(({ id }) => id === chosen) ?? profiled[0];
  const profile = run && measured(run)?.profile;
  if (!profile || !run.breakdown) return null;
  const { breakdown } = run;
  return (
    <section class="card stack">
      <div class="heading">
        <h2>Where the time goes</h2>
        {traceLink && (
          <a class="button" href={traceLink} download>
            Save a trace for Perfetto
          </a>
        )}
      </div>
      {profiled.length > 1 && (
        <Radios
          legend="Profile on"
          isCompact
          choices={profiled.map((x) => [x.id, x.backend_name])}
          chosen={run.id}
          onChoose={choose}
        />
      )}
      <FactList class="figures" facts={totals({ profile, breakdown })} />
      <Treemap key={run.id} {...{ profile, breakdown }} />
      <Tables {...{ profile, breakdown }} />
      <p class="quiet">{breakdown.method} A fused kernel counts under the first of its layers.</p>
    </section>
  );
}

function totals({ profile, breakdown }: Figures): Facts {
  const traffic = ({ count, bytes }: Breakdown["uploads"]): VNode => (
    <>
      {count.toLocaleString("en")} <small>{formatBytes(bytes)}</small>
    </>
  );
  const hasGpu = profile.timer !== "cpu";
  return [
    ["All kernels", formatMs(breakdown.total_ms)],
    ["Tensors, at most", formatBytes(breakdown.peak_bytes)],
    [`Kernels on the ${breakdown.places.gpu}`, hasGpu && breakdown.gpu_calls.toLocaleString("en")],
    [hasGpu ? "Handed to the CPU" : "Kernels that work", breakdown.cpu_calls.toLocaleString("en")],
    ["Uploads", hasGpu && traffic(breakdown.uploads)],
    ["Readbacks", hasGpu && traffic(breakdown.readbacks)],
  ];
}

function Tables({ profile, breakdown }: Figures): VNode {
  const [table, setTable] = useState<keyof typeof TABLES>("layers");
  const [isWhole, setWhole] = useState(false);
  const rows: readonly Share[] =
    table === "steps"
      ? profile.steps.map(({ node, calls, place, output_bytes }, slowest) => {
          const ms = breakdown.step_ms[slowest] ?? 0;
          return {
            name: node,
            ms,
            share: ms / (breakdown.total_ms || 1),
            calls,
            where: breakdown.places[place],
            output_bytes,
            slowest,
          };
        })
      : breakdown[table];
  const stepOf = ({ slowest }: Share): KernelStep => profile.steps[slowest] as KernelStep;
  const columns: Column<Share>[] = [
    { title: { layers: "Layer", kernels: "Kernel", steps: "Node" }[table], cell: ({ name }) => name },
    { title: "Time", numeric: true, cell: ({ ms }) => formatMs(ms) },
    { title: "Share", numeric: true, cell: ({ share }) => formatPercent(share) },
    { title: "Ran on", cell: ({ where }) => where },
    {
      title: { layers: "Slowest kernel", kernels: "Slowest in", steps: "Kernel" }[table],
      cell: (row) => (
        <span class="shapes">
          {table === "kernels" ? stepOf(row).layer : stepOf(row).kernel}
          <small>{`${formatShapes(stepOf(row).inputs.slice(0, 2))} → ${formatShapes(stepOf(row).outputs.slice(0, 1))}`}</small>
        </span>
      ),
    },
    { title: "Calls", numeric: true, cell: ({ calls }) => calls.toLocaleString("en") },
    { title: "All outputs", numeric: true, cell: ({ output_bytes }) => formatBytes(output_bytes) },
  ];
  return (
    <>
      <Radios
        legend="List"
        isCompact
        choices={Object.entries(TABLES) as [typeof table, string][]}
        chosen={table}
        onChoose={setTable}
      />
      <DataTable
        label={`Profile: ${TABLES[table]}`}
        class="profile"
        rows={isWhole ? rows : rows.slice(0, FIRST_ROWS)}
        columns={columns}
        keyOf={({ slowest }) => String(slowest)}
      />
      {rows.length > FIRST_ROWS && (
        <p>
          <button type="button" onClick={() => setWhole(!isWhole)}>
            {isWhole ? "Show fewer" : `Show all ${rows.length.toLocaleString("en")}`}
          </button>
        </p>
      )}
    </>
  );
}
