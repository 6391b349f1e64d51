import type { Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import type { Plan } from "../plan/stage.js";
import { type Backend, disposal, type Program, type Usage, type Value } from "../run/backend.js";
import { hasSimd } from "./assembly/module.js";
import { lower } from "./lowering.js";
import { Machine } from "./machine.js";
import { type Shared, WasmProgram } from "./program.js";
import { Weights } from "./weights.js";

/** On a phone, further cores are slow ones that the others would wait for. */
const MOST_THREADS_BY_DEFAULT = 4;

interface Parts {
  machine: Machine;
  weights: Weights;
}

/** It has no buffers: between stages, every tensor is an array in JavaScript. */
export class WasmBackend implements Backend<never>, Shared {
  readonly name = "wasm";
  readonly timer = "cpu";
  /** Any number of buffers would do. This bounds a routine's length. */
  readonly target = { mostBuffers: 48, lower };
  occupant: unknown;
  #parts: Parts | null;
  #peakBytes = 0;

  constructor(threads = MOST_THREADS_BY_DEFAULT) {
    const isRelaxed = hasSimd(true);
    if (!isRelaxed && !hasSimd(false)) {
      throw new TensorlapError("unavailable", "This browser has no WebAssembly with SIMD, or has it turned off");
    }
    const cores = globalThis.crossOriginIsolated ? navigator.hardwareConcurrency : 1;
    const machine = new Machine(Math.min(threads, cores), isRelaxed);
    this.#parts = { machine, weights: new Weights(machine) };
  }

  get machine(): Machine {
    return this.check().machine;
  }

  get weights(): Weights {
    return this.check().weights;
  }

  get usage(): Usage {
    const { buffer, routines = 0, threads = 1 } = this.#parts?.machine ?? {};
    return { bytes: buffer?.byteLength ?? 0, peakBytes: this.#peakBytes, shaders: routines, threads };
  }

  check(): Parts {
    if (!this.#parts) throw disposal();
    return this.#parts;
  }

  /** Only a plan tells which forms of them are needed. */
  async reserveWeights(): Promise<void> {}

  writeWeight(name: string, values: Values): void {
    this.weights.write(name, values as Float32Array);
  }

  makeRoom(bytes: number): void {
    const { machine, weights } = this;
    this.occupant = null;
    machine.reserve(weights.end + bytes, weights.end);
    weights.settle();
    this.#peakBytes = machine.buffer.byteLength;
  }

  compile(plan: Plan): Program<never> {
    return new WasmProgram(this, plan);
  }

  async read({ weight }: Value<never>): Promise<Values> {
    return this.weights.read(weight as string);
  }

  dispose(): void {
    this.#parts?.machine.dispose();
    this.#parts = null;
    this.occupant = null;
  }
}
