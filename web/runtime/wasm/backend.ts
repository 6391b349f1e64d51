import { sizeOf, type Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import type { Plan } from "../plan/plan.js";
import { BASELINE, type Target } from "../plan/target.js";
import type { Buffer } from "../plan/tensor.js";
import { type Backend, disposal, type Program, type Usage, type Value } from "../run/backend.js";
import { fromWords } from "../run/words.js";
import { hasSimd } from "./assembly/module.js";
import { Buffers, bitsOf } from "./buffers.js";
import { lower } from "./lowering.js";
import { Machine } from "./machine.js";
import { type Shared, WasmProgram } from "./program.js";

export { fetchKernels } from "./kernels/index.js";

/** On a phone, further cores are slow ones that the others would wait for. */
const MOST_THREADS_BY_DEFAULT = 4;

interface Parts {
  machine: Machine;
  buffers: Buffers;
}

export class WasmBackend implements Backend, Shared {
  readonly name = "wasm";
  readonly timer = "cpu";
  /** Any number of buffers would do. This bounds a routine's length. */
  readonly target: Target = { ...BASELINE, mostBuffers: 48, widestHead: Infinity, rowAlignment: 1, lower };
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
    this.#parts = { machine, buffers: new Buffers(machine) };
  }

  get machine(): Machine {
    return this.check().machine;
  }

  get buffers(): Buffers {
    return this.check().buffers;
  }

  get usage(): Usage {
    const { buffer, routines = 0, threads = 1 } = this.#parts?.machine ?? {};
    return { bytes: buffer?.byteLength ?? 0, peakBytes: this.#peakBytes, shaders: routines, threads };
  }

  check(): Parts {
    if (!this.#parts) throw disposal();
    return this.#parts;
  }

  /** Only a plan tells which forms of them the memory must hold. */
  async allocate(): Promise<void> {}

  write(buffer: Buffer, source: Value): void {
    this.buffers.write(buffer, this.bitsIn(source));
  }

  async read(value: Value): Promise<Values> {
    const { buffer, byteOffset } = this.bitsIn(value);
    return fromWords(value.dtype, buffer as ArrayBuffer, byteOffset, sizeOf(value.shape));
  }

  free(buffer: Buffer): void {
    this.#parts?.buffers.free(buffer);
  }

  bitsIn({ values, buffer }: Value): Int32Array {
    return values ? bitsOf(values) : this.buffers.read(buffer as Buffer);
  }

  makeRoom(bytes: number): void {
    const { machine, buffers } = this;
    this.occupant = null;
    machine.reserve(buffers.end + bytes, buffers.end);
    buffers.settle();
    this.#peakBytes = machine.buffer.byteLength;
  }

  compile(plan: Plan): Program {
    return new WasmProgram(this, plan);
  }

  dispose(): void {
    this.#parts?.machine.dispose();
    this.#parts = null;
    this.occupant = null;
  }
}
