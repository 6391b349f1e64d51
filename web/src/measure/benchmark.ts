// A benchmark: every model on every backend, taking turns. Its state is plain JSON, so that it can outlive a tab.
import {
  type Device,
  type Measured,
  type Model,
  measured,
  type Recipe,
  type Run,
  type Trial,
  type Unmeasured,
} from "../api/types";
import { passed } from "./compare";
import type { Phase, Task } from "./jobs";
import { METHODS } from "./method";
import { Realm, type Spawn, spawnWorker } from "./realm";
import { plainRecipe } from "./recipe";
import { asFault, Fault, type HostTensor } from "./runtime";
import { recipesOf, type Settings } from "./settings";

const MAX_REASON_LENGTH = 600;

/** A run in the making. */
export interface Entry {
  id: string;
  model: Model;
  recipe: Recipe;
  outcome: Measured | Unmeasured | null;
}

export interface Turn {
  entry: number;
  kind: Trial["visit"] | "reference" | "blocking" | "sustain";
  round: number;
}

export interface Benchmark {
  id: string;
  startedAt: string;
  settings: Settings;
  device: Device;
  entries: Entry[];
  turns: Turn[];
  /** By model, for those with no reference. */
  cpuAnswers: Record<string, HostTensor[][]>;
  /** The index of the turn to take next. */
  next: number;
  /** Whether that turn has begun. If a saved state says so, its tab crashed. */
  underWay: boolean;
}

export interface Host {
  signal: AbortSignal;
  spawnOnMainThread: Spawn;
  shaderCache(entry: Entry): Trial["shader_cache"];
  /** Whether to make each trial's shaders look new, as far as a page can. */
  saltShaders?: boolean;
  /** Whether the tab has been hidden at any time since the last call. */
  wasHidden(): boolean;
  save(benchmark: Benchmark): void | Promise<void>;
  onPhase(phase: Phase): void;
}

/** With `allCold`, every trial is planned as a first visit. */
export function plan(
  settings: Settings,
  models: readonly Model[],
  device: Device,
  allCold = settings.driven,
): Benchmark {
  // Models vary fastest, so that the two sides of a comparison run next to each other.
  const entries = recipesOf(settings).flatMap((recipe) =>
    models.map((model) => ({ id: crypto.randomUUID(), model, recipe, outcome: null })),
  );
  const order = [...entries.keys()];
  const turns = models.flatMap(({ manifest }, entry): Turn[] =>
    manifest.reference.against === "cpu" ? [{ entry, round: 0, kind: "reference" }] : [],
  );
  for (let round = 0; round < trialCount(settings); round++) {
    // Back and forth, so that a steady drift favours no one.
    for (const entry of round % 2 ? [...order].reverse() : order) {
      // A page cannot empty the browser's caches; only a driver, by starting a new browser, can.
      turns.push({ entry, round, kind: allCold || round === 0 ? "first" : "repeat" });
      if (settings.driven && settings.repeatVisit) turns.push({ entry, round, kind: "repeat" });
    }
  }
  if (settings.mainThread) turns.push(...order.map((entry): Turn => ({ entry, round: 0, kind: "blocking" })));
  if (settings.sustainSeconds) turns.push(...order.map((entry): Turn => ({ entry, round: 0, kind: "sustain" })));
  const startedAt = new Date().toISOString();
  return {
    id: crypto.randomUUID(),
    startedAt,
    settings,
    device,
    entries,
    turns,
    cpuAnswers: {},
    next: 0,
    underWay: false,
  };
}

const trialCount = (settings: Settings): number => settings.trials ?? METHODS[settings.preset].trials;

export function turnTitle({ kind, round }: Turn, settings: Settings): string {
  if (kind === "reference") return "the cpu backend's answers, to compare with";
  if (kind === "blocking") return "on the main thread";
  if (kind === "sustain") return `${settings.sustainSeconds} s of load`;
  return `trial ${round + 1} of ${trialCount(settings)}${settings.driven && kind === "repeat" ? ", repeat visit" : ""}`;
}

/** More trials cannot change a verdict that is never ranked. */
export const isDecided = ({ outcome }: Entry): boolean =>
  outcome !== null && ["wrong", "failed", "unavailable"].includes(outcome.verdict);

/** The next turn worth taking, if any is left. */
export function upcoming(benchmark: Benchmark): { turn: Turn; entry: Entry } | null {
  for (; benchmark.next < benchmark.turns.length; benchmark.next++) {
    const turn = benchmark.turns[benchmark.next];
    const entry = turn && benchmark.entries[turn.entry];
    if (turn && entry && !isDecided(entry)) return { turn, entry };
  }
  return null;
}

export async function takeTurn(benchmark: Benchmark, host: Host): Promise<void> {
  const { turn, entry } = upcoming(benchmark) ?? {};
  if (!turn || !entry) return;
  benchmark.underWay = true;
  await host.save(benchmark);

  let hidden = false;
  host.wasHidden();
  const excused = (): boolean => {
    const lately = host.wasHidden();
    hidden ||= lately;
    return lately;
  };
  const watch = {
    signal: host.signal,
    timeoutSeconds: benchmark.settings.timeoutSeconds,
    onPhase: host.onPhase,
    excused,
  };
  const realm = new Realm(turn.kind === "blocking" ? host.spawnOnMainThread : spawnWorker, watch);
  try {
    const task = taskFor(benchmark, entry, turn, host);
    if (turn.kind === "reference") {
      benchmark.cpuAnswers[entry.model.id] = await realm.run("samples", { ...task, recipe: plainRecipe("cpu") });
    } else {
      const outcome = await measure(realm, turn, task, entry);
      excused();
      entry.outcome = hidden && outcome.verdict === "ok" ? { ...outcome, verdict: "disturbed" } : outcome;
    }
  } catch (error) {
    host.signal.throwIfAborted();
    fail(benchmark, turn, entry, asFault(error));
  } finally {
    realm.close();
  }
  benchmark.underWay = false;
  benchmark.next++;
}

/** For a saved state: if a turn was under way, its tab died. */
export function noteCrash(benchmark: Benchmark): void {
  const { turn, entry } = upcoming(benchmark) ?? {};
  if (benchmark.underWay && turn && entry) {
    fail(benchmark, turn, entry, new Fault("crash", "The tab crashed or froze during a trial"));
  }
  benchmark.underWay = false;
}

/** With nothing to compare with, none of a model's backends can be judged. */
function fail({ entries }: Benchmark, turn: Turn, entry: Entry, fault: Fault): void {
  if (turn.kind !== "reference") {
    entry.outcome = failure(fault);
    return;
  }
  const unjudged = new Fault(fault.kind, `The cpu backend, which stands in for a reference, failed: ${fault.message}`);
  for (const each of entries) if (each.model.id === entry.model.id) each.outcome = failure(unjudged);
}

/** Model by model, in the order they were given. An entry that never had a turn makes no run. */
export function runsOf({ id: benchmark, startedAt, settings, device, entries }: Benchmark): Run[] {
  const modelCount = entries.length / recipesOf(settings).length;
  const ordered = [...entries.entries()].sort(([a], [b]) => (a % modelCount) - (b % modelCount));
  return ordered.flatMap(([, { id, model, recipe, outcome }]) =>
    outcome
      ? {
          format: 1,
          id,
          benchmark,
          bundle: model.id,
          recipe,
          started_at: startedAt,
          label: settings.label.trim() || null,
          preset: settings.preset,
          page_version: TENSORLAP_VERSION,
          device,
          outcome,
        }
      : [],
  );
}

function taskFor({ settings, cpuAnswers }: Benchmark, entry: Entry, turn: Turn, host: Host): Task {
  return {
    model: entry.model,
    recipe: entry.recipe,
    method: METHODS[settings.preset],
    visit: turn.kind === "first" ? "first" : "repeat",
    shaderCache: turn.kind === "first" ? host.shaderCache(entry) : "warm",
    sustainMs: settings.sustainSeconds * 1000,
    saltShaders: host.saltShaders ?? false,
    checkAll: entry.outcome === null,
    cpuAnswers: cpuAnswers[entry.model.id] ?? null,
  };
}

async function measure(realm: Realm, turn: Turn, task: Task, entry: Entry): Promise<Measured> {
  const before = measured(entry);
  if (before && turn.kind === "blocking") return { ...before, blocking: await realm.run("blocking", task) };
  if (before && turn.kind === "sustain") return { ...before, sustained: await realm.run("sustain", task) };
  const { engine, trial } = await realm.run("trial", task);
  // After a GPU reset a browser may carry on in software.
  if (before && before.engine.renderer !== engine.renderer) {
    throw new Fault(
      "lost",
      `The renderer changed between trials, from ${before.engine.renderer} to ${engine.renderer}`,
    );
  }
  return {
    verdict: trial.checks.every(passed) ? (before?.verdict ?? "ok") : "wrong",
    engine,
    trials: [...(before?.trials ?? []), trial],
    blocking: null,
    sustained: null,
  };
}

function failure({ kind, message }: Fault): Unmeasured {
  const reason = Array.from(message.replace(/[\p{Cc}\p{Cs}]+/gu, " "))
    .slice(0, MAX_REASON_LENGTH)
    .join("");
  return { verdict: kind === "missing" ? "unavailable" : "failed", cause: kind, reason };
}
