// A benchmark: every model on every backend, taking turns. Its state is plain JSON, so that it can outlive a tab.
import {
  type Device,
  type Measured,
  measured,
  type Recipe,
  type Run,
  type Trial,
  type Unmeasured,
} from "../../api/types";
import { median } from "../../times";
import type { Expected } from "../realm/bundle";
import type { ModelOrLab } from "../realm/setup";
import { formatRecipe } from "./recipe";
import type { Settings } from "./settings";

/** The lab tries no larger size of a variant that takes this long. */
const SLOW_CASE_MS = 100;

/** A run that is planned. Its `position` is where it will be listed. */
export type PlannedRun = ModelOrLab & { recipe: Recipe; position: number };

/** A run that is being measured. */
export type Entry = PlannedRun & { id: string; outcome: Measured | Unmeasured | null };

export interface Turn {
  entry: number;
  kind: Trial["visit"] | "reference" | "blocking" | "sustain" | "profile" | "sweep" | "diverge" | "stages" | "score";
  round: number;
  /** Whether it has already failed once for want of a download. */
  isRetaken?: boolean;
}

export interface Benchmark {
  id: string;
  startedAt: string;
  settings: Settings;
  device: Device;
  entries: Entry[];
  turns: Turn[];
  /** By model, for those with no reference. With their unsteady values marked, by model and precision. */
  cpuAnswers: Record<string, Expected[][]>;
  /** The index of the turn to take next. */
  next: number;
  /** Whether that turn has begun. If a saved state says so, its tab crashed. */
  underWay: boolean;
}

/** What its run is stored under. */
export const ownerOf = (entry: ModelOrLab): { id: string; name: string } =>
  entry.lab ? entry.experiment : entry.model;

/** More trials cannot change a verdict that is never ranked. */
export const isDecided = ({ outcome }: Entry): boolean =>
  outcome !== null && ["wrong", "failed", "unavailable"].includes(outcome.verdict);

export function isWorthTaking({ entries }: Benchmark, { kind, entry: at }: Turn): boolean {
  const entry = entries[at] as Entry;
  if (kind === "diverge") return entry.outcome?.verdict === "wrong" || hasNearTies(entry);
  if (measured(entry)?.cut_short) return false;
  return !isDecided(entry) && (entry.outcome !== null || !entries.some((other) => rulesOut(other, entry)));
}

const hasNearTies = (entry: Entry): boolean =>
  measured(entry)?.trials.some(({ checks }) => checks.some((check) => check.left_out)) ?? false;

function rulesOut(smaller: Entry, { lab, recipe }: Entry): boolean {
  if (!lab || smaller.lab?.variant !== lab.variant || smaller.lab.size >= lab.size) return false;
  if (formatRecipe(smaller.recipe) !== formatRecipe(recipe) || !smaller.outcome) return false;
  const [trial] = measured(smaller)?.trials ?? [];
  return !trial || median(trial.steady_ms) > SLOW_CASE_MS;
}

/** The next turn worth taking, if any is left. */
export function upcoming(benchmark: Benchmark): { turn: Turn; entry: Entry } | null {
  for (; benchmark.next < benchmark.turns.length; benchmark.next++) {
    const turn = benchmark.turns[benchmark.next];
    const entry = turn && benchmark.entries[turn.entry];
    if (turn && entry && isWorthTaking(benchmark, turn)) return { turn, entry };
  }
  return null;
}

/** Model by model, in the order they were given. An entry that never had a turn makes no run. */
export function runsOf({ id: benchmark, startedAt, settings, device, entries }: Benchmark): Run[] {
  const ordered = [...entries].sort((a, b) => a.position - b.position);
  return ordered.flatMap((entry) =>
    entry.outcome
      ? {
          format: 1,
          id: entry.id,
          benchmark,
          bundle: ownerOf(entry).id,
          recipe: entry.recipe,
          started_at: startedAt,
          label: settings.label.trim() || null,
          preset: settings.preset,
          page_version: TENSORLAP_VERSION,
          device,
          outcome: entry.outcome,
          lab: entry.lab,
        }
      : [],
  );
}
