// What a backend does: it allocates, writes, reads and frees buffers, and compiles plans. Everything else is shared.
import { at, type DType, type Shape, type Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import type { Kernel } from "../plan/fusion.js";
import type { Plan } from "../plan/plan.js";
import type { Step } from "../plan/schedule.js";
import type { Target } from "../plan/target.js";
import type { Buffer } from "../plan/tensor.js";

/** A tensor while a model runs. It has `values` in JavaScript, or else a `buffer` on the backend. */
export interface Value {
  dtype: DType;
  shape: Shape;
  values?: Values;
  buffer?: Buffer;
  /** Whether plans may depend on its values, and not just on its shape. */
  isKnown?: boolean;
}

export interface Backend {
  readonly name: BackendName;
  readonly target: Target;
  /** What times a kernel: the GPU's own timer, a wait for the GPU after it, or the clock around it on the CPU. */
  readonly timer: "gpu" | "wait" | "cpu";
  readonly usage: Usage;
  /** Throws if it can do no more work. */
  check(): void;
  /** They can be written at once. Rejects if there is no room. */
  allocate(buffers: readonly Buffer[]): Promise<void>;
  /** It has read the source by the time that it returns. A weight may come in pieces, in order, each at its `offset`. */
  write(buffer: Buffer, source: Value, offset?: number): void;
  /** A copy of what the value's buffer holds. */
  read(value: Value): Promise<Values>;
  free(buffer: Buffer): void;
  compile(plan: Plan): Program;
  dispose(): void;
}

/** A picture that a package has prepared on WebGL, and that it gives as an input's data. */
export interface Painting {
  readonly [Symbol.toStringTag]: "Painting";
  readonly buffer: Buffer;
  destroy(): void;
}

/** A plan, compiled. */
export interface Program {
  /** Null once it can run. */
  readonly compiling: Promise<void> | null;
  /**
   * Has read its feeds by the time that it returns. Gives the plan's results: in JavaScript where `toHost` says so, and
   * otherwise in new buffers. Rejects if an index was stray.
   */
  run(feeds: Value[], toHost: boolean[]): Promise<Value[]>;
  /** Each kernel's milliseconds. */
  time(feeds: Value[]): Promise<number[]>;
  /** The code of one of its kernels, or of one in a loop's body, for a person to read. */
  sourceOf(kernel: Kernel): Promise<string>;
  /** Frees its scratch memory. It takes more if it runs again. */
  release(): void;
}

export type BackendName = "webgpu" | "webgl" | "wasm";

export interface Usage {
  /** Of the GPU's buffers or textures, or the WebAssembly memory that the model holds now. */
  bytes: number;
  peakBytes: number;
  /** Or on WASM, compiled functions. */
  shaders: number;
  /** That share an inference on WASM, with the caller's own. */
  threads: number;
}

/** The kernels of one program that check their indices. One that meets a stray index reports its number. */
export class IndexChecks {
  readonly #kernels: Kernel[] = [];

  /** From 1 up, so that 0 can mean none. */
  numberFor(kernel: Kernel): number {
    return this.#kernels.push(kernel);
  }

  failureOf(number: number): TensorlapError {
    const step = at(this.#kernels, number - 1).head as Step<"gather" | "scatter">;
    const length = step.kind === "gather" ? at(step.inputs, 0).shape[2] : step.output.shape[0];
    const problem = (step.kind === "gather" && step.problem) || `was given an index that is not within ${length}`;
    const { node, op } = step.origin;
    return new TensorlapError("input", `The node ${node} (${op}) ${problem}. Check the model's inputs.`);
  }
}
