// The options of `load` and `run`, checked for callers that have no types.
import { TensorlapError } from "./errors.js";
import { kindOf } from "./inputs.js";
import type { Fetch } from "./model/download.js";
import type { BackendName } from "./run/backend.js";

/**
 * A software renderer pays for every load, and a GPU for every idle thread. On WebGPU, `hardware` gives each heavy kernel one
 * of the three variants that follow it here: at first by its sizes, and later by timing them.
 */
export type Tiling = "software" | "hardware" | "direct" | "staged" | "wide";

export interface LoadOptions {
  /** By default, a real GPU if the model is faster there, and otherwise WASM. */
  backend?: BackendName;
  /** Every input's shape, by name. `load` then resolves only once it is ready to run on those. */
  shapes?: Record<string, readonly number[]>;
  /** The most threads that WASM may use, if the page is cross-origin isolated. By default, four. */
  threads?: number;
  /** Your own device, to share buffers with the model. */
  device?: GPUDevice;
  /** Which kind of renderer to lay the kernels out for. By default, the kind that the adapter is. */
  tiling?: Tiling;
  /** Stores the tensors between WebGPU's kernels in half precision. Sums stay in float32. */
  half?: boolean;
  /** In place of the global one: for headers, credentials or a cache. */
  fetch?: Fetch;
  /** Logs each new plan to the console, with the source of each kernel. */
  debug?: boolean;
  /** Stops the load, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Called with the number of bytes that have arrived so far. */
  onProgress?(bytes: number): void;
  /** Called once the model's last byte has arrived. */
  onDownloaded?(): void;
}

/** For each option, the words that it may be, or else its kind. */
type Expectations = Record<string, string[] | string>;

const LOAD_OPTIONS: Record<keyof LoadOptions, Expectations[string]> = {
  backend: ["webgpu", "webgl", "wasm"],
  shapes: "Object",
  threads: "Number",
  device: "GPUDevice",
  tiling: ["hardware", "software", "direct", "staged", "wide"],
  half: "Boolean",
  fetch: "Function",
  onDownloaded: "Function",
  onProgress: "Function",
  signal: "AbortSignal",
  debug: "Boolean",
};

export function checkOptions(options: object, expectations: Expectations): void {
  for (const [name, value] of Object.entries(options)) {
    const problem = value === undefined ? null : problemWith(name, value, expectations);
    if (problem) throw new TensorlapError("input", problem);
  }
}

export function checkThreads(threads = 1): void {
  if (!Number.isInteger(threads) || threads < 1) {
    throw new TensorlapError("input", `The option threads is ${threads}. Give a whole number from 1 up.`);
  }
}

export function checkLoadOptions(options: LoadOptions): void {
  checkOptions(options, LOAD_OPTIONS);
  const { backend = "webgpu", threads, device, half, tiling = "" } = options;
  checkThreads(threads);
  const suitsWebgl = backend === "webgl" && ["hardware", "software"].includes(tiling);
  const misplaced = (device && "device") || (half && "half") || (!suitsWebgl && tiling && `tiling: "${tiling}"`);
  if (misplaced && backend !== "webgpu") {
    throw new TensorlapError("input", `The option ${misplaced} does not apply to ${backend}. Leave it out.`);
  }
}

function problemWith(name: string, value: unknown, expectations: Expectations): string | null {
  const expected = expectations[name];
  const kind = typeof value === "function" ? "Function" : kindOf(value);
  if (!expected) return `There is no option ${name}. Choose from ${Object.keys(expectations).join(", ")}.`;
  if (typeof expected === "string") {
    return kind === expected ? null : `The option ${name} must be of the type ${expected}, not ${kind}.`;
  }
  return expected.includes(value as string) ? null : `The option ${name} is ${value}. Give ${expected.join(" or ")}.`;
}
