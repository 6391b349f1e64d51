// Times the visitor's device as tensorlap's own page does, with no server behind it.
import type { Description, Model, Recipe, Run } from "../src/api/types";
import { tagged } from "../src/browser/identity";
import { keep, recall } from "../src/browser/storage";
import { watchVisibility } from "../src/browser/visibility";
import { surveyDevice } from "../src/measure/device";
import { spawnWorker } from "../src/measure/realm/client";
import { runsOf, upcoming } from "../src/measure/schedule/benchmark";
import { plan, turnTitle } from "../src/measure/schedule/plan";
import { defaultsOf, formatRecipe } from "../src/measure/schedule/recipe";
import { DEFAULTS } from "../src/measure/schedule/settings";
import { type Host, takeTurn } from "../src/measure/schedule/turns";
import type { ShippedModel } from "../src/runtimes/downloads";
import { pairsOf, pairTitle } from "../src/runtimes/table";

export interface Progress {
  share: number;
  step: string;
}

export interface Timed {
  runs: Run[];
  /** A results file, for `tensorlap import`. */
  file: Blob;
}

/** A page on plain HTTP lacks it. */
crypto.randomUUID ??= () =>
  "10000000-1000-4000-8000-100000000000".replace(/[01]/g, () => Math.floor(16 * Math.random()).toString(16)) as never;

async function fetchModel(): Promise<ShippedModel> {
  const address = new URL(document.body.dataset.benchmark ?? "", location.href);
  const response = await fetch(address);
  if (!response.ok) throw Error(`The server answered ${response.status} for ${address}`);
  const { files, ...model }: ShippedModel = await response.json();
  const absolute = Object.entries(files).map(([name, path]) => [name, new URL(path, location.href).href]);
  return { ...model, files: Object.fromEntries(absolute) };
}

export async function timeThisDevice(
  description: Description,
  onProgress: (progress: Progress) => void,
): Promise<Timed> {
  const [shipped, { device, renderers }] = await Promise.all([fetchModel(), surveyDevice(false)]);
  // A visitor's app would not choose a software renderer either.
  const isUsable = ({ backend }: Pick<Recipe, "backend">): boolean => {
    const renderer = renderers[backend];
    return renderer === undefined || (typeof renderer !== "string" && !renderer.software);
  };
  const ours = description.layout === "graph" ? pairsOf(["tensorlap"]) : [];
  const theirs = pairsOf(["tfjs"], description.tfjs).filter(({ backend }, at) => backend !== "cpu" || !at);
  const plain = [...ours, ...theirs].filter(isUsable).map(defaultsOf);
  const all = [...(description.recipe ? [description.recipe] : []), ...plain];
  const recipes = [...new Map(all.map((recipe) => [formatRecipe(recipe), recipe])).values()];
  const benchmark = plan({ ...DEFAULTS, recipes }, [shipped], tagged(device));

  const timedKey = `timed.${shipped.id}`;
  const hasRun = recall(timedKey);
  const running = new AbortController();
  const host: Host = {
    signal: running.signal,
    spawnOnMainThread: spawnWorker,
    wasHidden: watchVisibility(running.signal),
    shaderCache: () => (hasRun ? "warm" : "unknown"),
    waitedForServer: async () => false,
    save() {},
    onPhase() {},
  };
  try {
    for (let next = upcoming(benchmark); next; next = upcoming(benchmark)) {
      const title = turnTitle(next.turn, benchmark.settings);
      const step =
        next.turn.kind === "reference" ? `Working out ${title}` : `${pairTitle(next.entry.recipe, recipes)}: ${title}`;
      onProgress({ share: benchmark.next / benchmark.turns.length, step });
      await takeTurn(benchmark, host);
    }
  } finally {
    running.abort();
  }
  keep(timedKey, true);
  const [runs, { files: _, ...model }] = [runsOf(benchmark), shipped];
  const received_at = new Date().toISOString();
  const contents = {
    kind: "tensorlap-results",
    format: 1,
    runs: runs.map((run) => ({ ...run, received_at })),
    models: [model satisfies Model],
  };
  return { runs, file: new Blob([JSON.stringify(contents)], { type: "application/json" }) };
}
