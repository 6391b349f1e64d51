// A benchmark that a person starts: one tab does it all, and leaves a note in case it crashes.
import { get, persistently } from "../api/client";
import { measured, type Run } from "../api/types";
import { type Benchmark, type Entry, ownerOf, runsOf, upcoming } from "../measure/schedule/benchmark";
import { compilesAfresh } from "../measure/schedule/plan";
import { formatRecipe } from "../measure/schedule/recipe";
import { type Host, noteCrash, takeTurn } from "../measure/schedule/turns";
import { spawnFrame } from "./frame";
import { rememberLabel } from "./identity";
import { submit } from "./outbox";
import { forget, keep, recall } from "./storage";
import { watchVisibility } from "./visibility";

const NOTE = "benchmark.5"; // the number changes with the shape of a Benchmark
const LOCK = "tensorlap-benchmark";

export async function runAsVisitor(benchmark: Benchmark, signal: AbortSignal, onPhase: Host["onPhase"]): Promise<void> {
  rememberLabel(benchmark.settings.label);
  await alone(() => runAll(benchmark, signal, onPhase, false));
  await submit(runsOf(benchmark));
}

/** For a search, whose trials must each compile afresh. Stores nothing. */
export async function measureCold(benchmark: Benchmark, signal: AbortSignal, onPhase: Host["onPhase"]): Promise<Run[]> {
  await alone(() => runAll(benchmark, signal, onPhase, true));
  return runsOf(benchmark);
}

const alone = (work: () => Promise<void>): Promise<void> =>
  exclusively(work, () =>
    Promise.reject(Error("Another tab is running a benchmark, and the two would disturb each other.")),
  );

/** Stores what a crashed tab had measured. Returns the run that crashed, if there was one. */
export async function reportCrash(): Promise<Run | null> {
  if (!recall(NOTE)) return null;
  const runs = await exclusively(takeNote, async () => []);
  await submit(runs);
  return runs.find(({ outcome }) => "cause" in outcome && outcome.cause === "crash") ?? null;
}

async function takeNote(): Promise<Run[]> {
  const benchmark = recall<Benchmark>(NOTE);
  forget(NOTE);
  if (!benchmark) return [];
  noteCrash(benchmark);
  return runsOf(benchmark);
}

async function runAll(
  benchmark: Benchmark,
  signal: AbortSignal,
  onPhase: Host["onPhase"],
  isSearch: boolean,
): Promise<void> {
  const running = new AbortController();
  // Closing or reloading the tab is no crash.
  addEventListener("pagehide", () => forget(NOTE), { signal: running.signal });
  const saltsShaders = (entry: Entry): boolean => isSearch || compilesAfresh(benchmark.settings, entry);
  const host: Host = {
    signal,
    onPhase,
    spawnOnMainThread: spawnFrame,
    wasHidden: watchVisibility(running.signal),
    async waitedForServer() {
      let waited = false;
      await persistently(
        () => get("/api/page/revision"),
        signal,
        () => {
          waited = true;
          onPhase("server");
        },
      );
      return waited;
    },
    save: (state) => keep(NOTE, { ...state, cpuAnswers: {} }),
    saltsShaders,
    // Another model or site may have compiled the same shaders, so a page can never vouch for a cold cache.
    shaderCache: (entry) => (!saltsShaders(entry) && recall(compiledKey(entry)) ? "warm" : "unknown"),
  };
  try {
    for (let next = upcoming(benchmark); next; next = upcoming(benchmark)) {
      await takeTurn(benchmark, host);
      if (!saltsShaders(next.entry) && next.turn.kind === "first" && measured(next.entry))
        keep(compiledKey(next.entry), true);
    }
  } finally {
    running.abort();
    forget(NOTE);
  }
}

/** Notes that a whole trial has compiled an entry's shaders in this browser. */
const compiledKey = (entry: Entry): string =>
  `compiled.${ownerOf(entry).id}.${formatRecipe(entry.recipe)}.${entry.lab?.variant}.${entry.lab?.size}`;

/** The lock dies with its tab, which tells a crash from a benchmark that is still running in another. */
function exclusively<Value>(work: () => Promise<Value>, ifBusy: () => Promise<Value>): Promise<Value> {
  if (!navigator.locks) return work();
  return navigator.locks.request(LOCK, { ifAvailable: true }, (lock) => (lock ? work() : ifBusy())) as Promise<Value>;
}
