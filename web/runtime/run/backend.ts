// What a backend does. Everything else, from model.json to plans, is shared.
import { at, type DType, type Shape, type Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import type { Kernel } from "../plan/fusion.js";
import type { Step } from "../plan/schedule.js";
import type { Plan, Target } from "../plan/stage.js";

/** A tensor while a model runs. It has `values`, `buffer` or `weight`. */
export interface Value<Buffer> {
  dtype: DType;
  shape: Shape;
  values?: Values;
  buffer?: Buffer;
  weight?: string;
  /** Whether plans may depend on its values, and not just on its shape. */
  isKnown?: boolean;
}

/** A plan, compiled. */
export interface Program<Buffer> {
  /** Null once it can run. */
  readonly compiling: Promise<void> | null;
  /**
   * Has read its feeds by the time that it returns. Gives the plan's results: in JavaScript where `toHost` says so, and
   * otherwise in new buffers, if the backend has any. Rejects if an index was stray.
   */
  run(feeds: Value<Buffer>[], toHost: boolean[]): Promise<Value<Buffer>[]>;
  /** Each kernel's milliseconds. */
  time(feeds: Value<Buffer>[]): Promise<number[]>;
  /** Frees its buffers. It takes new ones if it runs again. */
  release(): void;
}

export type BackendName = "webgpu" | "wasm";

export interface Usage {
  /** Of the GPU buffers or the WebAssembly memory that the model holds now. */
  bytes: number;
  peakBytes: number;
  /** Or on WASM, compiled functions. */
  shaders: number;
  /** That share an inference on WASM, with the caller's own. */
  threads: number;
}

export interface Backend<Buffer> {
  readonly name: BackendName;
  readonly target: Target;
  /** What times a kernel: the GPU's own timer, a wait for the GPU after it, or the clock around it on the CPU. */
  readonly timer: "gpu" | "wait" | "cpu";
  readonly usage: Usage;
  /** Throws if it can do no more work. */
  check(): void;
  /** Makes room for the weights. Rejects if there is none. */
  reserveWeights(sizes: Map<string, number>): Promise<void>;
  /** It must not keep the array. */
  writeWeight(name: string, values: Values): void;
  compile(plan: Plan): Program<Buffer>;
  read(value: Value<Buffer>): Promise<Values>;
  /** In a new buffer. A backend without buffers lacks these three. */
  copy?(value: Value<Buffer>): Buffer;
  free?(buffer: Buffer): void;
  /** Stops counting a buffer as the model's. */
  handOver?(buffer: Buffer): void;
  dispose(): void;
}

export const disposal = (): TensorlapError =>
  new TensorlapError("disposed", "The model has been disposed of. Load it again.");

export function strayIndex({ head }: Kernel): TensorlapError {
  const step = head as Step<"gather" | "scatter">;
  const length = step.kind === "gather" ? at(step.inputs, 0).shape[2] : step.output.shape[0];
  const problem = (step.kind === "gather" && step.problem) || `was given an index that is not within ${length}`;
  const { node, op } = step.origin;
  return new TensorlapError("input", `The node ${node} (${op}) ${problem}. Check the model's inputs.`);
}
