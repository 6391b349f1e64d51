// What the measuring code needs from a library that runs models.
import type { Run } from "../../loader/running";
import type { HostTensor } from "../../loader/tfjs/models";
import type { Cause, Model, Profile, Recipe, Stages, StartedBackend } from "../api/types";

export type { HostTensor };

/** Runs a classic script in this realm. */
export type LoadScript = (url: string) => Promise<void>;

/** From arrays in JavaScript to arrays in JavaScript, so that upload and readback are always part of it. */
export type Infer = (inputs: readonly HostTensor[]) => Promise<HostTensor[]>;

/** What one node gave. */
export interface NodeValues {
  node: string;
  layer: string;
  op: string;
  inputs: number[][];
  /** Each is named NODE:INDEX. */
  outputs: HostTensor[];
}

/** Lets events through between two timed regions. */
export type Pause = () => Promise<void>;

export type Description = Omit<StartedBackend, "clock_ms" | "runtime_bytes">;

export interface Runtime {
  /** Fetches the library's scripts. This is the page's cost, not the model's, and is not timed. */
  prepare(recipe: Recipe, model: Model): Promise<void>;
  /** Starts that very backend or throws: there is no falling back. */
  start(): Promise<void>;
  /** Starts looking out for GPU faults. Apart from `start`, so that it is not timed. */
  watch(): Promise<void>;
  /** Resolves once the model's last byte has arrived, with how to finish loading it. */
  download(cache: RequestCache): Promise<() => Promise<Infer>>;
  /** Calls one of a loaded model's entries. Only our runtime has those. */
  runEntry?: Run;
  /** The next three are for a loaded model, and leave it unfit for timing. */
  profile(inputs: readonly HostTensor[], pause: Pause): Promise<Profile>;
  /** In the order they ran. */
  capture(inputs: readonly HostTensor[]): Promise<NodeValues[]>;
  stages(inputs: readonly HostTensor[], pause: Pause): Promise<Stages>;
  /** On the cpu backend, moves inexact results by random shares of up to `size`. Returns how to undo it. */
  nudge(size: number, seed: number): () => void;
  describe(): Description;
  /** The addresses of the library's own files that this backend has fetched. */
  files(): string[];
  usage(): { gpuBytes: number | null; wasmBytes?: number; shaders: number | null; tensors: number };
  /** Returns how to ask for the most GPU memory that has been held since. It slows inferences a little. */
  watchPeak(): () => number | null;
  /** Throws if the GPU has failed in one of the ways that leave the library returning garbage. */
  checkHealth(): Promise<void>;
  /** Rejects when the GPU is lost, after which an inference may never return. */
  readonly lost: Promise<never>;
}

const MAX_REASON_LENGTH = 600;

export class Fault extends Error {
  readonly kind: Cause;

  constructor(kind: Cause, message: string) {
    super(message);
    this.kind = kind;
  }

  /** The message as a run can store it. */
  get reason(): string {
    return Array.from(this.message.replace(/[\p{Cc}\p{Cs}]+/gu, " "))
      .slice(0, MAX_REASON_LENGTH)
      .join("");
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
