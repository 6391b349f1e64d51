// The order in which a benchmark's turns are taken.
import type { Device, Model } from "../../api/types";
import { METHODS } from "../method";
import type { Benchmark, Entry, PlannedRun, Turn } from "./benchmark";
import { chainOf, recipesOf, type Settings } from "./settings";

/** With `allCold`, every trial is planned as a first visit. */
export function plan(
  settings: Settings,
  models: readonly Model[],
  device: Device,
  allCold = settings.driven,
): Benchmark {
  const chain = chainOf(settings, models);
  // Models vary fastest, so that the two sides of a comparison run next to each other.
  const runs = [...recipesOf(settings), ...(chain ? [chain] : [])].flatMap((recipe) =>
    models.map((model, position) => ({ model, recipe, lab: null, position })),
  );
  return planTurns(settings, runs, device, allCold);
}

export function planTurns(settings: Settings, runs: readonly PlannedRun[], device: Device, allCold = false): Benchmark {
  const entries = runs.map((run) => ({ ...run, id: crypto.randomUUID(), outcome: null }));
  const order = [...entries.keys()];
  const turns: Turn[] = [];
  const addTurns = (kind: Turn["kind"], isFor: (entry: Entry, at: number) => boolean): unknown =>
    turns.push(...entries.flatMap((each, entry) => (isFor(each, entry) ? { entry, round: 0, kind } : [])));
  addTurns(
    "reference",
    ({ model }, at) =>
      model?.manifest.reference.against === "cpu" && entries.findIndex((x) => x.model === model) === at,
  );
  for (let round = 0; round < trialCount(settings); round++) {
    // Back and forth, so that a steady drift favours no one.
    for (const entry of round % 2 ? [...order].reverse() : order) {
      // A page cannot empty the browser's caches; only a driver, by starting a new browser, can.
      const isFirstVisit = allCold || round === 0 || compilesAfresh(settings, entries[entry] as Entry);
      turns.push({ entry, round, kind: isFirstVisit ? "first" : "repeat" });
      if (settings.driven && settings.repeatVisit) turns.push({ entry, round, kind: "repeat" });
    }
  }
  addTurns("score", () => settings.driven && settings.score);
  addTurns("blocking", () => settings.mainThread);
  addTurns("sustain", () => settings.sustainSeconds > 0);
  addTurns("stages", ({ recipe }) => recipe.chain.length > 0);
  for (const kind of ["profile", "sweep", "diverge"] as const) {
    addTurns(kind, ({ recipe }) => settings.profile && !recipe.chain.length);
  }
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

/** Whether a page makes its shaders look new in every trial, so that its first result gets an interval. */
export const compilesAfresh = ({ preset }: Settings, { recipe, lab }: PlannedRun): boolean =>
  preset === "thorough" && !lab && recipe.backend.startsWith("web");

const trialCount = (settings: Settings): number => settings.trials ?? METHODS[settings.preset].trials;

export function turnTitle({ kind, round }: Turn, settings: Settings): string {
  if (kind === "reference") return "the cpu backend's answers, to compare with";
  if (kind === "blocking") return "on the main thread";
  if (kind === "profile") return "its profile";
  if (kind === "sweep") return "its batch sweep";
  if (kind === "diverge") return "where its answers first differ";
  if (kind === "score") return "its answers to the samples";
  if (kind === "stages") return "stage by stage";
  if (kind === "sustain") return `${settings.sustainSeconds} s of load`;
  return `trial ${round + 1} of ${trialCount(settings)}${settings.driven && kind === "repeat" ? ", repeat visit" : ""}`;
}
