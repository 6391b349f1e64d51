import { sizeOf, type Values } from "../arrays.js";
import { disposal, notFetched, TensorlapError } from "../errors.js";
import type { Definition } from "../model/graph.js";
import type { Plan } from "../plan/plan.js";
import { BASELINE, type Target } from "../plan/target.js";
import type { Buffer } from "../plan/tensor.js";
import type { Backend, Program, Usage, Value } from "../run/backend.js";
import { fromWords } from "../run/words.js";
import { hasSimd } from "./assembly/module.js";
import { Buffers, bitsOf } from "./buffers.js";
import { fetchKernels } from "./kernels/index.js";
import { lower } from "./lowering.js";
import { Machine, type NewTeam } from "./machine.js";
import { type Shared, WasmProgram } from "./program.js";

/** On a phone, further cores are slow ones that the others would wait for. */
const MOST_THREADS_BY_DEFAULT = 4;

interface Parts {
  machine: Machine;
  buffers: Buffers;
}

export async function startWasm(model: Promise<Definition>, threads = MOST_THREADS_BY_DEFAULT): Promise<Backend> {
  const most = Math.min(threads, globalThis.crossOriginIsolated ? navigator.hardwareConcurrency : 1);
  const team =
    most > 1
      ? import("./team.js").then(
          ({ Team }) =>
            () =>
              new Team(most - 1),
        )
      : undefined;
  const [newTeam] = await Promise.all([team, model.then(fetchKernels)]).catch(notFetched);
  return new WasmBackend(most, newTeam);
}

class WasmBackend implements Backend, Shared {
  readonly name = "wasm";
  readonly timer = "cpu";
  /** Any number of buffers would do. This bounds a routine's length. */
  readonly target: Target = { ...BASELINE, mostBuffers: 48, widestHead: Infinity, rowAlignment: 1, lower };
  occupant: unknown;
  #parts: Parts | null;
  #peakBytes = 0;

  constructor(threads: number, newTeam: NewTeam | undefined) {
    const isRelaxed = hasSimd(true);
    if (!isRelaxed && !hasSimd(false)) {
      throw new TensorlapError("unavailable", "This browser has no WebAssembly with SIMD, or has it turned off");
    }
    const machine = new Machine(threads, isRelaxed, newTeam);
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
    return {
      bytes: buffer?.byteLength ?? 0,
      peakBytes: Math.max(this.#peakBytes, buffer?.byteLength ?? 0),
      shaders: routines,
      threads,
    };
  }

  check(): Parts {
    if (!this.#parts) throw disposal();
    return this.#parts;
  }

  async allocate(buffers: readonly Buffer[]): Promise<void> {
    this.buffers.expect(buffers);
  }

  write(buffer: Buffer, source: Value, offset?: number): void {
    // A view of the memory would not outlast its growing.
    this.buffers.write(
      buffer,
      source.buffer?.name === undefined ? this.bitsIn(source) : this.bitsIn(source).slice(),
      offset,
    );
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
