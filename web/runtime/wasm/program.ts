// A plan in WebAssembly: a list of calls in memory, which the driver walks. A run allocates nothing there.
import { at } from "../arrays.js";
import { messageOf, TensorlapError } from "../errors.js";
import type { Kernel } from "../plan/fusion.js";
import type { Plan } from "../plan/plan.js";
import type { Program, Value } from "../run/backend.js";
import { timeOneRun } from "../run/coarse-timer.js";
import { fromWords } from "../run/words.js";
import { flatten, MATH, UNARY_MATH } from "./assembly/module.js";
import type { Buffers } from "./buffers.js";
import type { Call, Region, Word } from "./call.js";
import { CONTROL } from "./driver.js";
import { callsFor } from "./kernels/index.js";
import type { Machine } from "./machine.js";
import { Workspace } from "./workspace.js";

/** In multiply-adds, about a millisecond. Less is over before other threads have woken. */
const LEAST_SHARED_WORK = 16e6;

/** What the programs of one model share. */
export interface Shared {
  readonly machine: Machine;
  readonly buffers: Buffers;
  /** Whose data the memory after the buffers holds. */
  occupant: unknown;
  /** For the buffers that plans have asked for, and a workspace of this size. */
  makeRoom(bytes: number): void;
  /** Not to be changed. */
  bitsIn(value: Value): Int32Array;
}

export class WasmProgram implements Program {
  compiling: Promise<void> | null;
  readonly #shared: Shared;
  readonly #plan: Plan;
  readonly #workspace: Workspace;
  /** With those of the loops' bodies. */
  readonly #calls = new Map<Kernel, Call[]>();
  /** Where each kernel's calls begin in the list, in bytes, and then where the list ends. */
  readonly #starts = [0];
  readonly #list: Region;
  readonly #wantsHelp: boolean;
  /** The address that the workspace was last laid out from. */
  #base = 0;

  constructor(shared: Shared, plan: Plan) {
    this.#shared = shared;
    this.#plan = plan;
    this.#workspace = new Workspace(plan, shared.buffers, shared.machine.mostThreads);
    const describe = (kernel: Kernel): Call[] => {
      const calls = callsFor(kernel, this.#workspace, describe);
      this.#calls.set(kernel, calls);
      return calls;
    };
    const words: Word[] = [];
    let shareable = 0;
    for (const kernel of plan.kernels) {
      for (const call of describe(kernel)) {
        words.push(...call.words);
        shareable += call.shareableWork;
      }
      this.#starts.push(4 * words.length);
    }
    this.#list = this.#workspace.table(words);
    this.#wantsHelp = shareable >= LEAST_SHARED_WORK;
    shared.makeRoom(this.#workspace.bytes);
    this.compiling =
      shared.machine.compile([...this.#calls.values()].flat(), this.#wantsHelp)?.then(() => {
        this.compiling = null;
      }) ?? null;
  }

  async run(feeds: Value[], toHost: boolean[]): Promise<Value[]> {
    const { buffer: memory } = this.#start(feeds);
    this.#runKernels(0, -1);
    const stray = new Int32Array(memory)[CONTROL.stray / 4];
    if (stray) throw this.#workspace.checks.failureOf(stray);
    return this.#plan.results.map((result, index) => {
      const { dtype, size } = result.storage;
      const { start } = this.#workspace.of(result);
      if (toHost[index]) return { dtype, shape: result.shape, values: fromWords(dtype, memory, start, size) };
      const buffer = { size };
      this.#shared.buffers.write(buffer, new Int32Array(memory, start, size));
      return { dtype, shape: result.shape, buffer };
    });
  }

  async time(feeds: Value[]): Promise<number[]> {
    const times: number[] = [];
    for (const index of this.#plan.kernels.keys()) {
      const timeRuns = async (count: number): Promise<number> => {
        // At first, and if another inference has had the memory since.
        if (this.#shared.occupant !== times) {
          this.#start(feeds);
          this.#runKernels(0, index);
          this.#shared.occupant = times;
        }
        const start = performance.now();
        for (let run = 0; run < count; run++) this.#runKernels(index, index + 1);
        return performance.now() - start;
      };
      times.push(await timeOneRun(timeRuns));
    }
    return times;
  }

  async sourceOf(kernel: Kernel): Promise<string> {
    const { isRelaxed } = this.#shared.machine;
    const { asText } = await import("./assembly/text.js");
    const routines = (this.#calls.get(kernel) ?? []).map((call) => flatten(call.write(isRelaxed).statements));
    return routines.map((bytes) => asText(bytes, MATH, UNARY_MATH.length)).join("\n\n");
  }

  /** It holds no memory of its own. */
  release(): void {}

  #runKernels(first: number, end: number): void {
    const { start } = this.#list;
    try {
      this.#shared.machine.run(start + at(this.#starts, first), start + at(this.#starts, end), this.#wantsHelp);
    } catch (error) {
      throw new TensorlapError("device", `WebAssembly stopped: ${messageOf(error)}. Run the model on WebGPU.`);
    }
  }

  #start(feeds: Value[]): Int32Array<ArrayBuffer> {
    const shared = this.#shared;
    if (this.#base !== shared.buffers.end) this.#layOut();
    const { buffer } = shared.machine;
    const memory = new Int32Array(buffer);
    if (shared.occupant !== this) this.#workspace.write(memory);
    shared.occupant = this;
    memory[CONTROL.stray / 4] = 0;
    for (const [index, storage] of this.#plan.feeds.entries()) {
      memory.set(shared.bitsIn(at(feeds, index)), this.#workspace.of({ storage }).start / 4);
    }
    return memory;
  }

  /** Again whenever a later plan has added to the buffers. */
  #layOut(): void {
    const { buffers, machine } = this.#shared;
    this.#shared.makeRoom(this.#workspace.bytes);
    this.#base = buffers.end;
    this.#workspace.settle(this.#base, (call) => machine.placeOf(call));
  }
}
