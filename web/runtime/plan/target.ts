// What a backend asks of its plans.
import type { Primitive } from "./tensor.js";

export interface Target {
  /** How many storages one kernel may use. */
  mostBuffers: number;
  /** How many elementwise steps one kernel may take in, which bounds the length of its code. */
  mostSteps: number;
  /** Past this, the few threads that reduce a row should not also do its elementwise work. */
  widestFusedRow: number;
  /** Attention whose heads are wider is planned as two products and a softmax. */
  widestHead: number;
  /** In elements. Each row that a loop reads or writes must start at a multiple of this. */
  rowAlignment: number;
  /** Whether it has no dot product of bytes. A layer that rounds its input then keeps that as floats. */
  lacksByteProducts?: boolean;
  /** Whether these may be one kernel. By default any may. */
  canFuse?(steps: readonly Primitive[]): boolean;
  /** Gives a primitive with the same output, in the form that the backend would rather run. */
  lower?(primitive: Primitive): Primitive;
}

/** What WebGPU promises of every device. */
export const BASELINE: Target = {
  mostBuffers: 8,
  mostSteps: 48,
  widestFusedRow: 16_384,
  widestHead: 256,
  rowAlignment: 64,
};
