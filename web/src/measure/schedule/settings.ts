// Every setting has a form in the URL, so that a link reproduces a benchmark.
import { BACKENDS, type Backend, type Model, type Recipe, type Run, type RuntimeName } from "../../api/types";
import { DEFAULT_RUNTIME, type Pair, pairsOf, RUNTIME_NAMES, RUNTIMES, shippedPair } from "../../runtimes/table";
import { chainRecipe, defaultsOf, formatFlags, formatRecipe, items, parseFlags, parseRecipe } from "./recipe";

export const MAX_LABEL_LENGTH = 200;

export interface Settings {
  /** Names or ids. */
  readonly models: readonly string[];
  readonly backends: readonly Backend[];
  readonly runtimes: readonly RuntimeName[];
  /** In place of `runtimes`, each backend has the one that a package uses there. */
  readonly shipped: boolean;
  readonly flags: Recipe["flags"];
  /** If there are any, they stand in for `backends`, `runtimes` and `flags`. */
  readonly recipes: readonly Recipe[];
  /** For a split model, each part's backend. Empty for the default. */
  readonly chain: readonly Backend[];
  readonly preset: Run["preset"];
  readonly trials: number | null;
  readonly repeatVisit: boolean;
  readonly mainThread: boolean;
  readonly profile: boolean;
  readonly sustainSeconds: number;
  readonly timeoutSeconds: number;
  readonly label: string;
  /** For the lab. */
  readonly small: boolean;
  readonly start: boolean;
  readonly driven: boolean;
  /** Whether the driver has samples to score it on. */
  readonly score: boolean;
}

export const DEFAULTS: Settings = {
  models: [],
  backends: BACKENDS,
  runtimes: RUNTIME_NAMES,
  shipped: false,
  flags: {},
  recipes: [],
  chain: [],
  preset: "quick",
  trials: null,
  repeatVisit: false,
  mainThread: false,
  profile: false,
  sustainSeconds: 0,
  timeoutSeconds: 120,
  label: "",
  small: false,
  start: false,
  driven: false,
  score: false,
};

interface Field<Value> {
  name: string;
  parse(texts: string[]): Value;
  format(value: Value): string[];
}

const FIELDS: { [Key in keyof Settings]: Field<Settings[Key]> } = {
  models: { name: "model", parse: (texts) => texts, format: (models) => [...models] },
  backends: single("backends", (text) => someOf(text, BACKENDS)),
  runtimes: single("runtimes", (text) => (/^\s*all\s*$/i.test(text) ? RUNTIME_NAMES : someOf(text, RUNTIME_NAMES))),
  shipped: toggle("shipped"),
  flags: single("flags", parseFlags, formatFlags),
  recipes: { name: "recipe", parse: (texts) => texts.map(parseRecipe), format: (recipes) => recipes.map(formatRecipe) },
  chain: single<readonly Backend[]>("chain", (text) => items(text).map((name) => oneOf(name, BACKENDS))),
  preset: single("preset", (text) => oneOf(text, ["quick", "thorough"])),
  trials: single<number | null>("trials", (text) => wholeNumber(text, 1, 50)),
  repeatVisit: toggle("repeat-visit"),
  mainThread: toggle("main-thread"),
  profile: toggle("profile"),
  sustainSeconds: single("sustain", (text) => wholeNumber(text, 0, 3600)),
  timeoutSeconds: single("timeout", (text) => wholeNumber(text, 1, 3600)),
  label: single("label", parseLabel),
  small: toggle("small"),
  start: toggle("start"),
  driven: toggle("driven"),
  score: toggle("score"),
};
const KEYS = Object.keys(FIELDS) as (keyof Settings)[];

/** A setting that cannot be read keeps its default, and is named in `problems`. */
export function parseSettings(search: string): { settings: Settings; problems: string[] } {
  const parameters = new URLSearchParams(search);
  const problems: string[] = [];
  const read = <Key extends keyof Settings>(key: Key): Settings[Key] => {
    const { name, parse } = FIELDS[key];
    const texts = parameters.getAll(name);
    try {
      return texts.length ? parse(texts) : DEFAULTS[key];
    } catch (error) {
      problems.push(`The link's setting ${name}=${texts.join().slice(0, 60)} ${(error as Error).message}.`);
      return DEFAULTS[key];
    }
  };
  const settings = Object.fromEntries(KEYS.map((key) => [key, read(key)])) as unknown as Settings;
  return { settings: Object.freeze(settings), problems };
}

export function formatSettings(settings: Settings): string {
  const changed = <Key extends keyof Settings>(key: Key): string[][] => {
    const { name, format } = FIELDS[key];
    const texts = format(settings[key]);
    return texts.join() === format(DEFAULTS[key]).join() ? [] : texts.map((text) => [name, text]);
  };
  const search = String(new URLSearchParams(KEYS.flatMap(changed))).replaceAll("%2C", ",");
  return search && `?${search}`;
}

/** A flag that is named after a backend goes to that backend alone. */
export function recipesOf({ recipes, backends, runtimes, shipped, flags }: Settings): readonly Recipe[] {
  const recipeFor = (pair: Pair): Recipe => {
    const owner = (name: string): string => /^(WEBGPU|WEBGL|WASM)_/.exec(name)?.[1]?.toLowerCase() ?? pair.backend;
    const own = Object.entries(flags).filter(([name]) => owner(name) === pair.backend);
    return {
      ...defaultsOf(pair),
      flags: Object.fromEntries(RUNTIMES[pair.runtime].settings.includes("flags") ? own : []),
    };
  };
  return recipes.length ? recipes : (shipped ? backends.map(shippedPair) : pairsOf(runtimes, backends)).map(recipeFor);
}

/** If the models are all split alike, unless recipes say what to run. By default, lookups run on WASM and the rest on a GPU. */
export function chainOf({ chain, backends, runtimes, recipes }: Settings, models: readonly Model[]): Recipe | null {
  const count = models[0]?.manifest.parts.length ?? 0;
  if (!count || models.some(({ manifest }) => manifest.parts.length !== count)) return null;
  if (!runtimes.includes(DEFAULT_RUNTIME) || (recipes.length && !chain.length)) return null;
  const later = backends.includes("webgl") ? "webgl" : (backends[0] ?? "webgl");
  return chainRecipe(Array.from({ length: count }, (_, at) => chain[at] ?? (at ? later : "wasm")));
}

/** A name means the model's newest version. `models` are newest first. */
export function findModel(models: readonly Model[], idOrName: string): Model | undefined {
  const runnable = models.filter((model) => model.runnable);
  return runnable.find((model) => model.id === idOrName) ?? runnable.find((model) => model.name === idOrName);
}

function single<Value>(
  name: string,
  parse: (text: string) => Value,
  format: (value: Value) => string = String,
): Field<Value> {
  return { name, parse: (texts) => parse(texts.at(-1) ?? ""), format: (value) => [format(value)] };
}

function toggle(name: string): Field<boolean> {
  const parse = (text: string): boolean => ["1", "true"].includes(oneOf(text || "1", ["1", "0", "true", "false"]));
  return single(name, parse, (on) => (on ? "1" : "0"));
}

function oneOf<Choice extends string>(text: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((each) => each === text.trim().toLowerCase());
  if (!choice) throw Error(`must be one of ${choices.join(", ")}`);
  return choice;
}

function wholeNumber(text: string, least: number, most: number): number {
  const value = /^\s*\d+\s*$/.test(text) ? Number(text) : Number.NaN;
  if (!(value >= least && value <= most)) throw Error(`must be a whole number from ${least} to ${most}`);
  return value;
}

function someOf<Choice extends string>(text: string, choices: readonly Choice[]): readonly Choice[] {
  const named = items(text).map((name) => oneOf(name, choices));
  return choices.filter((choice) => named.includes(choice));
}

function parseLabel(text: string): string {
  if (text.length > MAX_LABEL_LENGTH || /\p{Cc}/u.test(text)) {
    throw Error(`must be one line of at most ${MAX_LABEL_LENGTH} characters`);
  }
  return text;
}
