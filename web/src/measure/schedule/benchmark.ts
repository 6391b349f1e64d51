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
import { asFault, Fault, type HostTensor } from "../../runtimes/runtime";
import { METHODS } from "../method";
import { Realm, type Spawn, spawnLabWorker, spawnWorker, type Watch } from "../realm/client";
import { passed } from "../realm/compare";
import type { ModelOrLab, OfModel, Phase, Task } from "../realm/tasks";
import { median } from "../realm/timing";
import { formatRecipe, plainRecipe } from "./recipe";
import type { Settings } from "./settings";

/** The lab tries no larger size of a variant that takes this long. */
const SLOW_CASE_MS = 100;
/** What stands in for Python where a bundle lacks its answers. */
const ON_CPU = plainRecipe("cpu");

/** A run that is planned. Its `position` is where it will be listed. */
export type PlannedRun = ModelOrLab & { recipe: Recipe; position: number };

/** A run that is being measured. */
export type Entry = PlannedRun & { id: string; outcome: Measured | Unmeasured | null };

export interface Turn {
  entry: number;
  kind: Trial["visit"] | "reference" | "blocking" | "sustain" | "profile" | "sweep" | "diverge" | "stages";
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

/** What its run is stored under. */
export const ownerOf = (entry: ModelOrLab): { id: string; name: string } =>
  entry.lab ? entry.experiment : entry.model;

/** More trials cannot change a verdict that is never ranked. */
export const isDecided = ({ outcome }: Entry): boolean =>
  outcome !== null && ["wrong", "failed", "unavailable"].includes(outcome.verdict);

export function isWorthTaking({ entries }: Benchmark, { kind, entry: at }: Turn): boolean {
  const entry = entries[at] as Entry;
  if (kind === "diverge") return entry.outcome?.verdict === "wrong";
  return !isDecided(entry) && (entry.outcome !== null || !entries.some((other) => rulesOut(other, entry)));
}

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
  const spawn = entry.lab ? spawnLabWorker : turn.kind === "blocking" ? host.spawnOnMainThread : spawnWorker;
  const { runtime } = turn.kind === "reference" ? ON_CPU : entry.recipe;
  const realm = new Realm(spawn, runtime, watch);
  try {
    const task = taskFor(benchmark, entry, turn, host);
    if (turn.kind === "reference") {
      benchmark.cpuAnswers[ownerOf(entry).id] = await realm.run("samples", { ...task, recipe: ON_CPU });
    } else {
      const outcome = await measure(realm, watch, turn, task, entry);
      excused();
      // These come after the trials, whose times still hold.
      if (hidden && ["profile", "sweep"].includes(turn.kind)) throw new Fault("error", "The tab was hidden");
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
    benchmark.next++;
  }
  benchmark.underWay = false;
}

function fail({ entries }: Benchmark, turn: Turn, entry: Entry, fault: Fault): void {
  const before = measured(entry);
  if (turn.kind === "reference") {
    // With nothing to compare with, none of a model's backends can be judged.
    const unjudged = new Fault(
      fault.kind,
      `The cpu backend, which stands in for a reference, failed: ${fault.message}`,
    );
    for (const each of entries) if (ownerOf(each).id === ownerOf(entry).id) each.outcome = failure(unjudged);
  } else if (before && turn.kind === "profile") {
    entry.outcome = { ...before, profile_failure: fault.reason };
  } else if (before && turn.kind === "sweep") {
    // That many items at once are too much says nothing against one.
    entry.outcome = { ...before, sweep: { points: [], unbatched: `The sweep failed: ${fault.reason}` } };
  } else if (before && turn.kind === "diverge") {
    entry.outcome = { ...before, divergence: { against: "cpu", first: null, failure: fault.reason } };
  } else entry.outcome = failure(fault);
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

function taskFor({ settings, cpuAnswers }: Benchmark, entry: Entry, turn: Turn, host: Host): Task {
  const { id: _id, position: _position, outcome, ...planned } = entry;
  return {
    ...planned,
    method: METHODS[settings.preset],
    visit: turn.kind === "first" ? "first" : "repeat",
    shaderCache: turn.kind === "first" ? host.shaderCache(entry) : "warm",
    sustainMs: settings.sustainSeconds * 1000,
    saltShaders: host.saltShaders ?? false,
    isFirstTrial: outcome === null,
    cpuAnswers: cpuAnswers[ownerOf(entry).id] ?? null,
  };
}

async function measure(realm: Realm, watch: Watch, turn: Turn, task: Task, entry: Entry): Promise<Measured> {
  const before = measured(entry);
  if (before && turn.kind === "blocking") return { ...before, blocking: await realm.run("blocking", task) };
  if (before && turn.kind === "sustain") return { ...before, sustained: await realm.run("sustain", task) };
  if (before && turn.kind === "profile") return { ...before, profile: await realm.run("profile", task) };
  if (before && !task.lab && turn.kind === "sweep") return { ...before, sweep: await realm.run("sweep", task) };
  if (before && turn.kind === "stages") return { ...before, stages: await realm.run("stages", task) };
  if (before && !task.lab && turn.kind === "diverge")
    return { ...before, divergence: await diverge(realm, watch, task) };
  const { engine, trial, exhibit } = await realm.run("trial", task);
  // After a GPU reset a browser may carry on in software.
  if (before && before.engine.renderer !== engine.renderer) {
    throw new Fault(
      "lost",
      `The renderer changed between trials, from ${before.engine.renderer} to ${engine.renderer}`,
    );
  }
  return {
    verdict: trial.checks.every(passed) ? (before?.verdict ?? "ok") : "wrong",
    engine: { ...engine, runtime_bytes: (before?.engine ?? engine).runtime_bytes },
    trials: [...(before?.trials ?? []), trial],
    blocking: null,
    sustained: null,
    profile: null,
    profile_failure: null,
    divergence: null,
    sweep: null,
    stages: null,
    exhibit,
  };
}

async function diverge(realm: Realm, watch: Watch, task: Task<OfModel>): Promise<Measured["divergence"]> {
  const fromPython = await realm.run("diverge", { task, cpuValues: null });
  if (fromPython) return fromPython;
  const other = new Realm(spawnWorker, ON_CPU.runtime, watch);
  const cpuValues = await other.run("capture", { ...task, recipe: ON_CPU }).finally(other.close);
  return realm.run("diverge", { task, cpuValues });
}

function failure({ kind, reason }: Fault): Unmeasured {
  return { verdict: ["missing", "unsupported"].includes(kind) ? "unavailable" : "failed", cause: kind, reason };
}
