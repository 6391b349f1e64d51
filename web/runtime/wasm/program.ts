// A plan in WebAssembly: a list of calls in memory, which the driver walks. A run allocates nothing there.
import { at } from "../arrays.js";
import { messageOf, TensorlapError } from "../errors.js";
import type { Plan } from "../plan/stage.js";
import { type Program, strayIndex, type Value } from "../run/backend.js";
import { timeOneRun } from "../run/coarse-timer.js";
import { fromWords, toWords } from "../run/words.js";
import type { Call, Region } from "./call.js";
import { CONTROL, HEADER } from "./driver.js";
import { callsFor } from "./kernels/index.js";
import type { Machine } from "./machine.js";
import type { Weights } from "./weights.js";
import { Workspace } from "./workspace.js";

/** In multiply-adds, about a millisecond. Less is over before other threads have woken. */
const LEAST_SHARED_WORK = 16e6;

const tasksOf = ({ blocks: { rows, rowStep, columns, columnStep } }: Call): number =>
  Math.ceil(rows / rowStep) * Math.ceil(columns / columnStep);

const lengthOf = ({ parameters }: Call): number => HEADER.length + parameters.length;

/** What the programs of one model share. */
export interface Shared {
  readonly machine: Machine;
  readonly weights: Weights;
  /** Whose data the memory after the weights holds. */
  occupant: unknown;
  /** For the weights that plans have asked for, and a workspace of this size. */
  makeRoom(bytes: number): void;
}

export class WasmProgram implements Program<never> {
  compiling: Promise<void> | null;
  readonly #shared: Shared;
  readonly #plan: Plan;
  readonly #workspace: Workspace;
  readonly #calls: Call[];
  /** Where each kernel's calls begin in the list, in bytes, and then where the list ends. */
  readonly #starts = [0];
  readonly #words: Int32Array;
  readonly #list: Region;
  readonly #wantsHelp: boolean;
  /** The address that the workspace was last laid out from. */
  #base = 0;

  constructor(shared: Shared, plan: Plan) {
    this.#shared = shared;
    this.#plan = plan;
    this.#workspace = new Workspace(plan, shared.weights, shared.machine.mostThreads);
    this.#calls = plan.kernels.flatMap((kernel, index) => {
      const calls = callsFor(kernel, index + 1, this.#workspace);
      this.#starts.push(calls.reduce((end, call) => end + 4 * lengthOf(call), at(this.#starts, -1)));
      return calls;
    });
    this.#words = new Int32Array(at(this.#starts, -1) / 4);
    this.#list = this.#workspace.holding(this.#words);
    const shareable = this.#calls.reduce((sum, call) => sum + (tasksOf(call) > 1 ? call.blocks.work : 0), 0);
    this.#wantsHelp = shareable >= LEAST_SHARED_WORK;
    shared.makeRoom(this.#workspace.bytes);
    this.compiling =
      shared.machine.compile(this.#calls, this.#wantsHelp)?.then(() => {
        this.compiling = null;
      }) ?? null;
  }

  async run(feeds: Value<never>[]): Promise<Value<never>[]> {
    const { buffer } = this.#start(feeds);
    this.#runKernels(0, -1);
    const stray = new Int32Array(buffer)[CONTROL.stray / 4];
    if (stray) throw strayIndex(at(this.#plan.kernels, stray - 1));
    return this.#plan.results.map(({ storage, shape }) => {
      const { dtype, size } = storage;
      return { dtype, shape, values: fromWords(dtype, buffer, this.#workspace.slotOf(storage).start, size) };
    });
  }

  async time(feeds: Value<never>[]): Promise<number[]> {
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

  /** It holds no memory of its own. */
  release(): void {}

  #runKernels(first: number, end: number): void {
    const { start } = this.#list;
    try {
      this.#shared.machine.run(start + at(this.#starts, first), start + at(this.#starts, end), this.#wantsHelp);
    } catch (error) {
      throw new TensorlapError("device", `WebAssembly stopped: ${messageOf(error)}. Run the model on TF.js.`);
    }
  }

  #start(feeds: Value<never>[]): Int32Array<ArrayBuffer> {
    const shared = this.#shared;
    if (this.#base !== shared.weights.end) this.#layOut();
    const { buffer } = shared.machine;
    const memory = new Int32Array(buffer);
    if (shared.occupant !== this) this.#workspace.write(memory);
    shared.occupant = this;
    memory[CONTROL.stray / 4] = 0;
    for (const [index, storage] of this.#plan.feeds.entries()) {
      const target = storage.dtype === "float32" ? new Float32Array(buffer) : memory;
      target.set(toWords(at(feeds, index).values ?? []), this.#workspace.slotOf(storage).start / 4);
    }
    return memory;
  }

  /** Again whenever a later plan has added to the weights. */
  #layOut(): void {
    const { weights, machine } = this.#shared;
    this.#shared.makeRoom(this.#workspace.bytes);
    this.#base = weights.end;
    this.#workspace.settle(this.#base);
    const words = this.#calls.flatMap((call) => {
      const { blocks, parameters } = call;
      const routine = machine.placeOf(call);
      const bytes = 4 * lengthOf(call);
      const rowBlocks = Math.ceil(blocks.rows / blocks.rowStep);
      const header = { ...blocks, routine, bytes, rowBlocks, tasks: tasksOf(call) };
      const values = parameters.map((each) => (typeof each === "number" ? each : each[0].start + each[1]));
      return [...HEADER.map((name) => header[name]), ...values];
    });
    this.#words.set(words);
  }
}
