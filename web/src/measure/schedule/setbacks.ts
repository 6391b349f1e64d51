// What becomes of a benchmark when one of its turns fails.
import { backendsOf, measured, type Unmeasured } from "../../api/types";
import { Fault } from "../../runtimes/runtime";
import { type Benchmark, type Entry, ownerOf, type Turn } from "./benchmark";

const THREADS = "WASM_HAS_MULTITHREAD_SUPPORT";

export function noteFailure(benchmark: Benchmark, turn: Turn, entry: Entry, fault: Fault): void {
  const before = measured(entry);
  if (turn.kind === "reference") {
    // With nothing to compare with, none of a model's backends can be judged.
    const unjudged = new Fault(
      fault.kind,
      `The cpu backend, which stands in for a reference, failed: ${fault.message}`,
    );
    for (const each of benchmark.entries) if (ownerOf(each).id === ownerOf(entry).id) each.outcome = failure(unjudged);
  } else if (before && turn.kind === "profile") {
    entry.outcome = { ...before, profile_failure: fault.reason };
  } else if (before && turn.kind === "sweep") {
    // That many items at once are too much says nothing against one.
    entry.outcome = { ...before, sweep: { points: [], unbatched: `The sweep failed: ${fault.reason}` } };
  } else if (before && turn.kind === "diverge") {
    entry.outcome = { ...before, divergence: { against: "cpu", first: null, tie: null, failure: fault.reason } };
  } else {
    const blamesThreads = fault.kind === "memory" && hasThreads(entry);
    if (blamesThreads && entry.model && !benchmark.settings.driven) addWithoutThreads(benchmark, turn.entry);
    const isBlameless = blamesThreads || fault.kind === "download";
    entry.outcome = before && isBlameless ? { ...before, cut_short: fault.reason } : failure(fault);
  }
}

/** Each start of TF.js with threads reserves 4 GiB of addresses. Safari has few of those, and is slow to take them back. */
function hasThreads(entry: Entry): boolean {
  if (entry.recipe.runtime !== "tfjs") return false;
  const flags = measured(entry)?.engine.flags ?? entry.recipe.flags;
  return backendsOf(entry.recipe).includes("wasm") && flags[THREADS] !== false && "SharedArrayBuffer" in globalThis;
}

/** A run of its own, whose recipe records the change. */
function addWithoutThreads({ entries, turns }: Benchmark, at: number): void {
  const entry = entries[at] as Entry;
  const recipe = { ...entry.recipe, threads: null, flags: { ...entry.recipe.flags, [THREADS]: false } };
  const own = turns.filter((turn) => turn.entry === at && turn.kind !== "reference");
  turns.push(...own.map(({ kind, round }) => ({ kind, round, entry: entries.length })));
  entries.push({ ...entry, id: crypto.randomUUID(), recipe, outcome: null });
}

function failure({ kind, reason }: Fault): Unmeasured {
  return { verdict: ["missing", "unsupported"].includes(kind) ? "unavailable" : "failed", cause: kind, reason };
}
