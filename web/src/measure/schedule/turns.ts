// Taking a benchmark's turns, each in a fresh realm.
import { type Measured, measured, type Trial } from "../../api/types";
import { asFault, Fault } from "../../runtimes/runtime";
import { METHODS } from "../method";
import type { Expected } from "../realm/bundle";
import { Realm, type Spawn, spawnLabWorker, spawnWorker, type Watch } from "../realm/client";
import { passed } from "../realm/compare";
import type { Phase, Task } from "../realm/setup";
import type { Probe } from "../realm/unsteady";
import { type Benchmark, type Entry, ownerOf, type Turn, upcoming } from "./benchmark";
import { withoutNearTies } from "./near-ties";
import { plainRecipe } from "./recipe";
import { noteFailure } from "./setbacks";

/** What stands in for Python where a bundle lacks its answers. */
const ON_CPU = plainRecipe("cpu");

export interface Host {
  signal: AbortSignal;
  spawnOnMainThread: Spawn;
  shaderCache(entry: Entry): Trial["shader_cache"];
  /** Whether to make each trial's shaders look new, as far as a page can. */
  saltsShaders?(entry: Entry): boolean;
  /** Whether the tab has been hidden at any time since the last call. */
  wasHidden(): boolean;
  /** Resolves once the server answers, with whether it was away. */
  waitedForServer(): Promise<boolean>;
  save(benchmark: Benchmark): void | Promise<void>;
  onPhase(phase: Phase): void;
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
  let fault: Fault | undefined;
  try {
    const task = taskFor(benchmark, entry, turn, host);
    if (turn.kind === "reference") {
      benchmark.cpuAnswers[ownerOf(entry).id] = await realm.run("samples", { ...task, recipe: ON_CPU });
    } else {
      const outcome = await measure(realm, watch, turn, task, entry, benchmark);
      excused();
      // These come after the trials, whose times still hold.
      if (hidden && ["profile", "sweep"].includes(turn.kind)) throw new Fault("error", "The tab was hidden");
      entry.outcome = hidden && outcome.verdict === "ok" ? { ...outcome, verdict: "disturbed" } : outcome;
    }
  } catch (error) {
    host.signal.throwIfAborted();
    fault = asFault(error);
  } finally {
    realm.close();
  }
  benchmark.underWay = false;
  if (fault && (await isWorthRetaking(turn, fault, host))) return;
  // A package hands a model that our runtime declines to TF.js.
  if (fault?.kind === "unsupported" && benchmark.settings.shipped && !entry.outcome && runtime !== "tfjs") {
    entry.recipe = plainRecipe(entry.recipe.backend);
    return;
  }
  if (fault) noteFailure(benchmark, turn, entry, fault);
  benchmark.next++;
}

/** A dropped network can show itself as any fault, and says nothing of the backend. */
async function isWorthRetaking(turn: Turn, fault: Fault, host: Host): Promise<boolean> {
  if (await host.waitedForServer()) return true;
  if (fault.kind !== "download" || turn.isRetaken) return false;
  turn.isRetaken = true;
  return true;
}

/** For a saved state: if a turn was under way, its tab died. */
export function noteCrash(benchmark: Benchmark): void {
  const { turn, entry } = upcoming(benchmark) ?? {};
  if (benchmark.underWay && turn && entry) {
    noteFailure(benchmark, turn, entry, new Fault("crash", "The tab crashed or froze during a trial"));
    benchmark.next++;
  }
  benchmark.underWay = false;
}

function taskFor({ settings, cpuAnswers }: Benchmark, entry: Entry, turn: Turn, host: Host): Task {
  const { id: _id, position: _position, outcome, ...planned } = entry;
  return {
    ...planned,
    method: METHODS[settings.preset],
    visit: turn.kind === "first" ? "first" : "repeat",
    shaderCache: turn.kind === "first" ? host.shaderCache(entry) : "warm",
    sustainMs: settings.sustainSeconds * 1000,
    saltShaders: host.saltsShaders?.(entry) ?? false,
    isFirstTrial: outcome === null,
    cpuAnswers: cpuAnswers[ownerOf(entry).id] ?? null,
  };
}

async function measure(
  realm: Realm,
  watch: Watch,
  turn: Turn,
  task: Task,
  entry: Entry,
  benchmark: Benchmark,
): Promise<Measured> {
  const before = measured(entry);
  if (before && turn.kind === "blocking") return { ...before, blocking: await realm.run("blocking", task) };
  if (before && turn.kind === "sustain") return { ...before, sustained: await realm.run("sustain", task) };
  if (before && turn.kind === "profile") return { ...before, profile: await realm.run("profile", task) };
  if (before && !task.lab && turn.kind === "sweep") {
    // A batch rounds in its own way, so it may flip a tie that the trials did not.
    const cpuAnswers =
      task.cpuAnswers && (await markedAnswers(benchmark, watch, { task, precision: before.engine.precision }));
    return { ...before, sweep: await realm.run("sweep", { ...task, cpuAnswers }) };
  }
  if (before && !task.lab && turn.kind === "score") {
    return { ...before, score: await realm.run("score", { task, run: entry.id }) };
  }
  if (before && turn.kind === "stages") return { ...before, stages: await realm.run("stages", task) };
  if (before && !task.lab && turn.kind === "diverge")
    return { ...before, divergence: await diverge(realm, watch, { task, precision: before.engine.precision }) };
  const { engine, trial, exhibit, disputed } = await realm.run("trial", task);
  // After a GPU reset a browser may carry on in software.
  if (before && before.engine.renderer !== engine.renderer) {
    throw new Fault(
      "lost",
      `The renderer changed between trials, from ${before.engine.renderer} to ${engine.renderer}`,
    );
  }
  if (disputed && !task.lab) {
    const samples = await markedAnswers(benchmark, watch, { task, precision: engine.precision });
    trial.checks = withoutNearTies(trial.checks, disputed, samples);
  }
  return {
    verdict: trial.checks.every(passed) ? (before?.verdict ?? "ok") : "wrong",
    engine: { ...engine, runtime_bytes: (before?.engine ?? engine).runtime_bytes },
    trials: [...(before?.trials ?? []), trial],
    cut_short: null,
    blocking: null,
    sustained: null,
    profile: null,
    profile_failure: null,
    divergence: null,
    sweep: null,
    stages: null,
    score: null,
    exhibit,
  };
}

async function diverge(realm: Realm, watch: Watch, probe: Probe): Promise<Measured["divergence"]> {
  const { task } = probe;
  const fromPython = await realm.run("diverge", { task, cpuValues: null });
  if (fromPython) return fromPython;
  return realm.run("diverge", { task, cpuValues: await probeOnCpu("capture", watch, probe) });
}

/** It takes several inferences a sample on the slowest backend, so it waits until it is needed, and is done once. */
async function markedAnswers({ cpuAnswers }: Benchmark, watch: Watch, probe: Probe): Promise<Expected[][]> {
  const key = `${probe.task.model.id}.${probe.precision}`;
  cpuAnswers[key] ??= await probeOnCpu("unsteady", watch, probe);
  return cpuAnswers[key];
}

function probeOnCpu(operation: "unsteady" | "capture", watch: Watch, probe: Probe): Promise<Expected[][]> {
  const realm = new Realm(spawnWorker, ON_CPU.runtime, watch);
  return realm.run(operation, { ...probe, task: { ...probe.task, recipe: ON_CPU } }).finally(realm.close);
}
