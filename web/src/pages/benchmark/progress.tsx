import type { VNode } from "preact";
import { measured } from "../../api/types";
import { PHASE_TITLES } from "../../measure/realm/client";
import type { Phase } from "../../measure/realm/setup";
import { type Benchmark, isWorthTaking, ownerOf, type Turn } from "../../measure/schedule/benchmark";
import { turnTitle } from "../../measure/schedule/plan";
import { formatPair, runtimePrefix, swatchOf } from "../../runtimes/table";
import { RecipeName, VerdictBadge } from "../../ui/badges";

/** Nothing here is animated: on a software renderer, that would take time from the trial. */
export function Progress({ benchmark, phase }: { benchmark: Benchmark; phase: Phase | null }): VNode {
  const { entries, turns, next, settings } = benchmark;
  const recipes = entries.map(({ recipe }) => recipe);
  return (
    <section class="card">
      <h2>{phase ? "Running" : "Finished, and waiting for the server"}</h2>
      <ul class="progress">
        {entries.map((entry, index) => {
          const own = (turn: Turn): boolean => turn.entry === index;
          const total = turns.filter(own).length;
          const taken = total - turns.slice(next).filter((turn) => own(turn) && isWorthTaking(benchmark, turn)).length;
          const turn = turns[next];
          const { outcome } = entry;
          return (
            <li key={entry.id}>
              <span>
                <RecipeName
                  recipe={entry.recipe}
                  prefix={runtimePrefix(entry.recipe, recipes)}
                  software={measured(entry)?.engine.software}
                />
                {entries.some(({ position }) => position > 0) && <small> {ownerOf(entry).name}</small>}
              </span>
              <progress
                class={swatchOf(entry.recipe)}
                max={total}
                value={taken}
                aria-label={`Trials on ${formatPair(entry.recipe)}`}
              />
              <span class="quiet">
                {outcome && taken === total ? (
                  <>
                    <VerdictBadge verdict={outcome.verdict} /> {"reason" in outcome && outcome.reason}
                  </>
                ) : phase && turn?.entry === index ? (
                  <strong>{`${turnTitle(turn, settings)}: ${PHASE_TITLES[phase]}`}</strong>
                ) : (
                  "waiting its turn"
                )}
              </span>
            </li>
          );
        })}
      </ul>
    </section>
  );
}
