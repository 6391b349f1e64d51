// Recipes, as a link spells them and as a file holds them. The server's recipes.py reads the same file.
import type { Backend, Recipe } from "../../api/types";
import { DEFAULT_RUNTIME, formatPair, type Pair, pairsOf, RUNTIMES } from "../../runtimes/table";

const FLAG = /^([A-Z][A-Z0-9_]{0,99}):(true|false|-?\d+(?:\.\d+)?)$/;
const TILINGS = ["hardware", "software"] as const;

export const plainRecipe = (backend: Backend, flags: Recipe["flags"] = {}): Recipe => ({
  backend,
  flags,
  precompile: false,
  readback: "async",
  threads: null,
  chain: [],
  runtime: DEFAULT_RUNTIME,
  tiling: null,
});

export const defaultsOf = ({ runtime, backend }: Pair): Recipe => ({ ...plainRecipe(backend), runtime });

/** A backend for each part of a split model. */
export const chainRecipe = (chain: readonly Backend[]): Recipe => ({
  ...plainRecipe(chain.at(-1) ?? "wasm"),
  chain: [...chain],
});

export const HALF_PRECISION = plainRecipe("webgl", { WEBGL_FORCE_F16_TEXTURES: true });

export const items = (text: string): string[] => text.split(/[,\s]+/).filter(Boolean);

export function parseFlags(text: string): Recipe["flags"] {
  return Object.fromEntries(
    items(text).map((item) => {
      const [, name, value] = FLAG.exec(item) ?? [];
      if (!name || !value) throw Error("must list flags as in WEBGL_PACK:false,WEBGL_FLUSH_THRESHOLD:1");
      return [name, ["true", "false"].includes(value) ? value === "true" : Number(value)];
    }),
  );
}

const flagItems = (flags: Recipe["flags"]): string[] =>
  Object.entries(flags).map(([name, value]) => `${name}:${value}`);

export const formatFlags = (flags: Recipe["flags"]): string => flagItems(flags).join(",");

/** How it differs from its backend's defaults. */
export function changesOf({ flags, precompile, readback, threads, tiling }: Recipe): string[] {
  const steps = [
    precompile && "precompile",
    readback === "sync" && "sync",
    threads && `threads:${threads}`,
    tiling && `tiling:${tiling}`,
  ];
  return [...flagItems(flags), ...steps.flatMap((step) => step || [])];
}

export const formatRecipe = (recipe: Recipe): string => [formatPair(recipe), ...changesOf(recipe)].join(",");

export function parseRecipe(text: string): Recipe {
  const [name, ...changes] = items(text);
  const pair = pairsOf().find((each) => [formatPair(each), `${each.runtime}.${each.backend}`].includes(name ?? ""));
  if (!pair) throw Error("must start with a backend, as in webgl,WEBGL_USE_SHAPES_UNIFORMS:true,precompile");
  const threads = changes.find((change) => /^threads:([1-9]\d?|1\d\d)$/.test(change));
  const tiling = TILINGS.find((each) => changes.includes(`tiling:${each}`)) ?? null;
  const flags = changes.filter((change) => !["precompile", "sync", threads, `tiling:${tiling}`].includes(change));
  const defaults = defaultsOf(pair);
  const recipe: Recipe = {
    ...defaults,
    flags: parseFlags(flags.join()),
    precompile: changes.includes("precompile"),
    readback: changes.includes("sync") ? "sync" : "async",
    threads: threads ? Number(threads.slice("threads:".length)) : null,
    tiling,
  };
  const { title, settings } = RUNTIMES[pair.runtime];
  const isChanged = (key: keyof Recipe): boolean => JSON.stringify(recipe[key]) !== JSON.stringify(defaults[key]);
  const stray = (Object.keys(recipe) as (keyof Recipe)[]).find((key) => isChanged(key) && !settings.includes(key));
  if (stray) throw Error(`sets ${stray}, which ${title} does not have`);
  return recipe;
}

export function readRecipeFile(text: string): Recipe {
  const { kind, format, ...given } = JSON.parse(text);
  if (kind !== "tensorlap-recipe" || ![1, 2].includes(format)) throw Error("is not a recipe that this release reads");
  const recipe = { ...plainRecipe(given.backend), ...given };
  const read = parseRecipe(formatRecipe(recipe));
  // Whatever a link cannot spell comes back changed.
  if (JSON.stringify(read) !== JSON.stringify(recipe)) throw Error("has a setting that a recipe cannot have");
  return read;
}
