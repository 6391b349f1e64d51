// The server's table of runtimes, from its runtimes.py.
import table from "../api/runtimes.json";
import { BACKEND_TITLES, BACKENDS, type Backend, type Recipe, type RuntimeName } from "../api/types";

interface Traits {
  title: string;
  backends: Backend[];
  /** The fields of a recipe that it follows. */
  settings: (keyof Recipe)[];
}

/** A runtime on a backend. */
export type Pair = Pick<Recipe, "runtime" | "backend">;

export const RUNTIMES = table as Record<RuntimeName, Traits>;
export const RUNTIME_NAMES = Object.keys(RUNTIMES) as readonly RuntimeName[];
/** What a link, file or run means if it names no runtime. */
export const DEFAULT_RUNTIME: RuntimeName = "tfjs";

/** Each runtime on each of these backends that it has. Those of one backend stand together. */
export const pairsOf = (runtimes = RUNTIME_NAMES, backends = BACKENDS): Pair[] =>
  backends.flatMap((backend) =>
    runtimes.flatMap((runtime) => (RUNTIMES[runtime].backends.includes(backend) ? { runtime, backend } : [])),
  );

/** What a package tries first on a backend. */
export const shippedPair = (backend: Backend): Pair => ({
  runtime: RUNTIMES.tensorlap.backends.includes(backend) ? "tensorlap" : "tfjs",
  backend,
});

/** As a link spells it. */
export const formatPair = ({ runtime, backend }: Pair): string =>
  runtime === DEFAULT_RUNTIME ? backend : `${runtime}.${backend}`;

/** The name of its colour and its class in the style sheets. */
export const swatchOf = (pair: Pair): string => formatPair(pair).replace(".", "-");

/** The default runtime goes without saying, unless it stands `among` others. */
export function runtimePrefix(pair: Pair, among: readonly Pair[] = []): string {
  return [pair, ...among].some(({ runtime }) => runtime !== DEFAULT_RUNTIME) ? `${RUNTIMES[pair.runtime].title} ` : "";
}

export const pairTitle = (pair: Pair, among?: readonly Pair[]): string =>
  runtimePrefix(pair, among) + BACKEND_TITLES[pair.backend];
