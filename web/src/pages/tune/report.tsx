import type { VNode } from "preact";
import type { Attempt, Model, TuningAnswer } from "../../api/types";
import { TradeOffsChart } from "../../charts/trade-offs";
import { DEFAULTS, formatSettings } from "../../measure/schedule/settings";
import { FIRST_RESULT, GPU_MEMORY, RunBackend, STEADY } from "../../reports/run-parts";
import { RunName } from "../../ui/badges";
import { CodeBlock } from "../../ui/code-block";
import { type Column, DataTable } from "../../ui/data-table";
import { Prose } from "../../ui/prose";

const FIGURES = [FIRST_RESULT, STEADY, GPU_MEMORY];
const TONES: Record<string, string> = { kept: "ok", wrong: "wrong", failed: "failed", disturbed: "disturbed" };
const COLUMNS: Column<Attempt>[] = [
  { title: "Backend", cell: ({ result }) => <RunName run={result} /> },
  { title: "Tried", cell: ({ change }) => change },
  {
    title: "Outcome",
    cell: ({ outcome, result }) =>
      outcome !== "defaults" && (
        <span class={`badge ${TONES[outcome] ?? ""}`} title={result.problem?.replaceAll("`", "")}>
          {outcome}
        </span>
      ),
  },
  ...FIGURES.map((column) => ({ ...column, cell: ({ result, counts }: Attempt) => counts && column.cell(result) })),
];

export function TuningReport({ model, attempts, outcome }: Omit<TuningAnswer, "step"> & { model: Model }): VNode {
  const winner = outcome?.winner;
  return (
    <>
      {outcome && (
        <section class={`card verdict ${winner ? "good" : "bad"}`}>
          <h2>{outcome.headline}</h2>
          {outcome.confirmation.length > 0 && (
            <DataTable
              label="Fresh trials"
              rows={outcome.confirmation}
              columns={[{ title: "In fresh trials", cell: (run) => <RunBackend run={run} /> }, ...FIGURES]}
              keyOf={(run) => run.id}
            />
          )}
          <ul class="remarks">
            {outcome.notes.map((note) => (
              <li key={note} class="caution">
                <Prose text={note} />
              </li>
            ))}
          </ul>
        </section>
      )}
      {winner && (
        <>
          <section class="card">
            <CodeBlock title="Use it in your app" code={winner.code} />
            <p class="actions">
              <a
                class="button"
                download={`${model.name}.recipe.json`}
                href={`data:application/json,${encodeURIComponent(winner.file)}`}
              >
                Save the recipe
              </a>
              <a
                class="button"
                href={`/${formatSettings({ ...DEFAULTS, models: [model.id], recipes: [winner.recipe] })}`}
              >
                Benchmark with it
              </a>
            </p>
          </section>
          <TradeOffsChart attempts={attempts} winner={winner.recipe} />
        </>
      )}
      {attempts.length > 0 && (
        <section class="card">
          <h2>What was tried</h2>
          <p class="quiet">One trial each. Every change is made on top of those that were kept.</p>
          <DataTable label="Recipes tried" rows={attempts} columns={COLUMNS} keyOf={({ result }) => result.id} />
        </section>
      )}
    </>
  );
}
