// What the measuring code needs from a library that runs models. tfjs/ is the one there is.
import type { Cause, Engine, Model, Recipe, StoredTensor } from "../api/types";

export interface HostTensor {
  name: string;
  dtype: StoredTensor["dtype"];
  shape: number[];
  values: Float32Array | Int32Array | Uint8Array | string[] | number[];
}

export interface ModelFiles {
  description: unknown;
  shards: ArrayBuffer[];
}

/** From arrays in JavaScript to arrays in JavaScript, so that upload and readback are always part of it. */
export type Infer = (inputs: readonly HostTensor[]) => Promise<HostTensor[]>;

export interface Runtime {
  /** Fetches the library's scripts. This is the page's cost, not the model's, and is not timed. */
  prepare(recipe: Recipe, manifest: Model["manifest"]): Promise<void>;
  /** Starts that very backend or throws: there is no falling back. */
  start(): Promise<void>;
  /** Starts looking out for GPU faults. Apart from `start`, so that it is not timed. */
  watch(): Promise<void>;
  load(files: ModelFiles): Promise<Infer>;
  describe(): Omit<Engine, "clock_ms">;
  usage(): { gpuBytes: number | null; shaders: number | null; tensors: number };
  /** Returns how to ask for the most GPU memory that has been held since. It slows inferences a little. */
  watchPeak(): () => number | null;
  /** Throws if the GPU has failed in one of the ways that leave the library returning garbage. */
  checkHealth(): Promise<void>;
  /** Rejects when the GPU is lost, after which an inference may never return. */
  readonly lost: Promise<never>;
}

export class Fault extends Error {
  readonly kind: Cause;

  constructor(kind: Cause, message: string) {
    super(message);
    this.kind = kind;
  }
}

export function asFault(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const message = String((error as Error | null)?.message ?? error) || "An error with no message";
  if (
    /out of memory|allocation failed|invalid array buffer length|could not allocate|cannot enlarge memory|\bOOM\b/i.test(
      message,
    )
  ) {
    return new Fault("memory", `Memory ran out: ${message}`);
  }
  if (/(compile|link).*shader/i.test(message)) return new Fault("shader", `A shader did not compile: ${message}`);
  return new Fault("error", message);
}
