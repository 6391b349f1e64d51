// What a backend does. Everything else, from model.json to plans, is shared.
import type { DType, Shape, Values } from "../arrays.js";
import type { Plan } from "../plan/stage.js";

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
   * otherwise in new buffers. With `staysOnDevice` it reads nothing else back, not even whether an index was stray.
   */
  run(feeds: Value<Buffer>[], toHost: boolean[], staysOnDevice: boolean): Promise<Value<Buffer>[]>;
  /** Each kernel's milliseconds. */
  time(feeds: Value<Buffer>[]): Promise<number[]>;
  /** Frees its buffers. It takes new ones if it runs again. */
  release(): void;
}

export interface Usage {
  /** Of the buffers that the model holds now. */
  bytes: number;
  peakBytes: number;
  shaders: number;
}

export interface Backend<Buffer> {
  /** How many storages one kernel can use. */
  readonly mostBuffers: number;
  readonly usage: Usage;
  /** Makes room for the weights. Rejects if there is none. */
  reserveWeights(sizes: Map<string, number>): Promise<void>;
  writeWeight(name: string, values: Values): void;
  compile(plan: Plan): Program<Buffer>;
  read(value: Value<Buffer>): Promise<Values>;
  /** In a new buffer. */
  copy(value: Value<Buffer>): Buffer;
  free(buffer: Buffer): void;
  /** Stops counting a buffer as the model's. */
  handOver(buffer: Buffer): void;
  dispose(): void;
}
