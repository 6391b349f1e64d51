// Reads and spells recipes, by the grammar in the server's records/recipe_grammar.py.
import grammar from "../../api/recipes.json";
import type { Backend, Recipe } from "../../api/types";
import { formatPair, type Pair, pairsOf, RUNTIMES } from "../../runtimes/table";

const whole = (pattern: string): RegExp => new RegExp(`^(?:${pattern})$`);

const FLAG = whole(grammar.flag);
const DEFAULTS = grammar.defaults as Recipe;

export const plainRecipe = (backend: Backend, flags: Recipe["flags"] = {}): Recipe => ({ ...DEFAULTS, backend, flags });

export const defaultsOf = ({ runtime, backend }: Pair): Recipe => ({ ...plainRecipe(backend), runtime });

/** A backend for each part of a split model. */
export const chainRecipe = (chain: readonly Backend[]): Recipe => ({
  ...plainRecipe(chain.at(-1) ?? "wasm"),
  chain: [...chain],
});

export const HALF_PRECISION = grammar.halfPrecision as Recipe;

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
export function changesOf(recipe: Recipe): string[] {
  const steps = grammar.steps.flatMap(({ word, field, value, pattern }) => {
    const set = recipe[field as keyof Recipe];
    if (pattern) return set ? `${word}:${set}` : [];
    return set === value ? word : [];
  });
  return [...flagItems(recipe.flags), ...steps];
}

/** The field that a word sets, and its value; or nothing, if the word is no step. */
function parseStep(text: string): [string, unknown] | undefined {
  const [, given = ""] = text.split(":");
  const step = grammar.steps.find(({ word, pattern }) => whole(pattern ? `${word}:(?:${pattern})` : word).test(text));
  return step && [step.field, step.value ?? (Number(given) || given)];
}

export const formatRecipe = (recipe: Recipe): string => [formatPair(recipe), ...changesOf(recipe)].join(",");

export function parseRecipe(text: string): Recipe {
  const [name, ...changes] = items(text);
  const pair = pairsOf().find((each) => [formatPair(each), `${each.runtime}.${each.backend}`].includes(name ?? ""));
  if (!pair) throw Error("must start with a backend, as in webgl,WEBGL_USE_SHAPES_UNIFORMS:true,precompile");
  const steps = [...new Set(changes)].map(parseStep).filter((step) => step !== undefined);
  const changed = Object.fromEntries(steps);
  if (Object.keys(changed).length < steps.length) throw Error("gives one setting two values");
  const defaults = defaultsOf(pair);
  const recipe: Recipe = {
    ...defaults,
    flags: parseFlags(changes.filter((each) => !parseStep(each)).join()),
    ...changed,
  };
  const { title, settings } = RUNTIMES[pair.runtime];
  const isChanged = (key: keyof Recipe): boolean => JSON.stringify(recipe[key]) !== JSON.stringify(defaults[key]);
  const stray = (Object.keys(recipe) as (keyof Recipe)[]).find((key) => isChanged(key) && !settings.includes(key));
  if (stray) throw Error(`sets ${stray}, which ${title} does not have`);
  const namesVariant = ![null, "hardware", "software"].includes(recipe.tiling);
  if (pair.backend !== "webgpu" && (recipe.half || namesVariant)) throw Error("has a setting that is for webgpu alone");
  return recipe;
}

export function readRecipeFile(text: string): Recipe {
  const { kind, format, ...given } = JSON.parse(text);
  if (kind !== grammar.file.kind || !Number.isInteger(format) || format < 1 || format > grammar.file.latestFormat)
    throw Error("is not a recipe that this release reads");
  const recipe = { ...plainRecipe(given.backend), ...given };
  const read = parseRecipe(formatRecipe(recipe));
  // Whatever a link cannot spell comes back changed.
  if (JSON.stringify(read) !== JSON.stringify(recipe)) throw Error("has a setting that a recipe cannot have");
  return read;
}
