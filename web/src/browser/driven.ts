// A benchmark that `tensorlap bench` drives, in a new browser for every cold trial. See the server's headless/driver.py.
import { get, post } from "../api/client";
import { BACKEND_TITLES, backendsOf, type ModelList } from "../api/types";
import { surveyDevice } from "../measure/device";
import { type Benchmark, ownerOf, runsOf, upcoming } from "../measure/schedule/benchmark";
import { plan, turnTitle } from "../measure/schedule/plan";
import { findModel, type Settings } from "../measure/schedule/settings";
import { type Host, noteCrash, takeTurn } from "../measure/schedule/turns";
import { runtimePrefix } from "../runtimes/table";
import { spawnFrame } from "./frame";
import { watchVisibility } from "./visibility";

const HEARTBEAT_MS = 10_000;
const [FRAMES_TO_SETTLE, LONGEST_SETTLING_MS] = [4, 3000];

type Event = "working" | "restart" | "done" | "error";

const tell = (event: Event, text = "", state: Benchmark | null = null): Promise<void> =>
  post("/driver", { event, text, state });

export async function runDriven(settings: Settings): Promise<void> {
  const heartbeat = setInterval(() => tell("working"), HEARTBEAT_MS);
  try {
    const { state, cold_shaders } = await get<{ state: Benchmark | null; cold_shaders: boolean }>("/driver");
    // Looking at the device starts the GPU, so that has a browser to itself.
    if (state) await resume(state, cold_shaders);
    else await tell("restart", "", await planFor(settings));
  } catch (error) {
    await tell("error", (error as Error).message);
  } finally {
    clearInterval(heartbeat);
  }
}

async function planFor(settings: Settings): Promise<Benchmark> {
  const [{ models }, { device }] = await Promise.all([get<ModelList>("/api/models"), surveyDevice(true)]);
  return plan(
    settings,
    settings.models.flatMap((id) => findModel(models, id) ?? []),
    device,
  );
}

async function resume(benchmark: Benchmark, coldShaders: boolean): Promise<void> {
  noteCrash(benchmark);
  const { signal } = new AbortController();
  const host: Host = {
    signal,
    spawnOnMainThread: spawnFrame,
    wasHidden: watchVisibility(signal),
    shaderCache: () => (coldShaders ? "cold" : "unknown"),
    waitedForServer: async () => false,
    save: (state) => tell("working", progressText(state), state),
    onPhase: () => {},
  };
  await browserIsUp();
  do await takeTurn(benchmark, host);
  while (upcoming(benchmark)?.turn.kind === "repeat");
  if (upcoming(benchmark)) return tell("restart", "", benchmark);
  for (const run of runsOf(benchmark)) await post("/api/runs", run);
  return tell("done");
}

/** A browser that has drawn a few frames has started its GPU process, as a visitor's did long ago. */
function browserIsUp(): Promise<void> {
  return new Promise((resolve) => {
    const countDown = (frames: number): unknown =>
      frames ? requestAnimationFrame(() => countDown(frames - 1)) : resolve();
    countDown(FRAMES_TO_SETTLE);
    setTimeout(resolve, LONGEST_SETTLING_MS);
  });
}

function progressText(benchmark: Benchmark): string {
  const { turn, entry } = upcoming(benchmark) ?? {};
  if (!turn || !entry) return "";
  if (turn.kind === "reference") return `${ownerOf(entry).name}: ${turnTitle(turn, benchmark.settings)}`;
  const runtime = runtimePrefix(
    entry.recipe,
    benchmark.entries.map(({ recipe }) => recipe),
  );
  const backends = backendsOf(entry.recipe).map((each) => BACKEND_TITLES[each]);
  return `${ownerOf(entry).name} on ${runtime}${backends.join(" → ")}: ${turnTitle(turn, benchmark.settings)}`;
}
