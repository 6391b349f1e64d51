// A model's memory, the routines that have been compiled for it, and the threads that run them.
import { messageOf, TensorlapError } from "../errors.js";
import { assembleModule, MOST_PAGES } from "./assembly/module.js";
import type { Routine } from "./assembly/routine.js";
import type { Call } from "./call.js";
import { CONTROL, DRIVER, driverRoutines } from "./driver.js";
import type { Team } from "./team.js";

const PAGE_BYTES = 2 ** 16;
/** From this size on, shared memory reserves room to double, since moving it would hold two copies of the weights. */
const LEAST_PAGES_WITH_HEADROOM = 256;

/** Only a page that can have threads fetches their code. */
export type NewTeam = () => Team;

export class Machine {
  readonly mostThreads: number;
  readonly isRelaxed: boolean;
  readonly #table = new WebAssembly.Table({ element: "anyfunc", initial: 0 });
  /** Each routine's place in the table, by its calls' key. */
  readonly #places = new Map<string, number>();
  readonly #modules: WebAssembly.Module[] = [];
  readonly #newTeam: NewTeam | undefined;
  #memory: WebAssembly.Memory;
  /** That shared memory can grow to. */
  #mostPages = 1;
  #team: Team | undefined;
  #linked: Promise<void> | undefined;

  constructor(threads: number, isRelaxed: boolean, newTeam?: NewTeam) {
    this.#newTeam = newTeam;
    this.mostThreads = threads;
    this.isRelaxed = isRelaxed;
    this.#memory = this.#newMemory(1);
    new Int32Array(this.buffer)[CONTROL.unclaimed / 4] = -1;
    try {
      this.#add(driverRoutines(this.#isShared));
    } catch (error) {
      const advice = "If the page has a Content Security Policy, add 'wasm-unsafe-eval' to its script-src";
      throw new TensorlapError("unavailable", `WebAssembly did not compile: ${messageOf(error)}. ${advice}.`);
    }
  }

  /** Another after each `reserve`. */
  get buffer(): ArrayBuffer {
    return this.#memory.buffer;
  }

  get threads(): number {
    return 1 + (this.#team?.size ?? 0);
  }

  get routines(): number {
    return this.#places.size;
  }

  /** Makes the memory at least so large. Its first `kept` bytes stay. */
  reserve(bytes: number, kept: number): void {
    const pages = Math.ceil(bytes / PAGE_BYTES);
    const held = this.buffer.byteLength / PAGE_BYTES;
    if (pages <= held) return;
    try {
      if (this.#isShared && pages > this.#mostPages)
        this.#move(Math.max(pages, Math.min(Math.ceil(1.25 * held), MOST_PAGES)), kept);
      else this.#memory.grow(pages - held);
    } catch (error) {
      const needs = `The model needs ${bytes} bytes for inputs of this size`;
      throw new TensorlapError("memory", `Memory ran out: ${messageOf(error)}. ${needs}. Try a smaller input.`);
    }
  }

  /** If there are workers, they can run these calls once the promise resolves. */
  compile(calls: readonly Call[], wantsHelp: boolean): Promise<void> | undefined {
    const fresh = [...new Map(calls.map((call) => [call.key, call])).values()].filter(
      ({ key }) => !this.#places.has(key),
    );
    if (fresh.length) {
      const first = this.#table.length;
      this.#share([this.#add(fresh.map(({ write }) => write(this.isRelaxed)))]);
      for (const [index, { key }] of fresh.entries()) this.#places.set(key, first + index);
    }
    if (wantsHelp && this.#isShared && !this.#team) {
      this.#team = this.#newTeam?.();
      this.#share(this.#modules);
    }
    return this.#linked;
  }

  placeOf({ key }: Call): number {
    return this.#places.get(key) as number;
  }

  /** Runs the calls between two addresses. */
  run(first: number, end: number, wantsHelp: boolean): void {
    const run = this.#table.get(DRIVER.run) as (...operands: number[]) => void;
    if (wantsHelp && this.#team?.size) this.#team.during(new Int32Array(this.buffer), () => run(0, first, end, 1));
    else run(0, first, end, 0);
  }

  dispose(): void {
    this.#team?.dispose();
  }

  get #isShared(): boolean {
    return this.mostThreads > 1;
  }

  #newMemory(pages: number): WebAssembly.Memory {
    const maximum = pages < LEAST_PAGES_WITH_HEADROOM ? pages : Math.max(Math.min(2 * pages, MOST_PAGES), pages);
    const memory = new WebAssembly.Memory({ initial: pages, ...(this.#isShared && { maximum, shared: true }) });
    this.#mostPages = maximum;
    return memory;
  }

  /** Shared memory reserves all that it may ever grow to, which an iPhone refuses. So past a modest limit it is replaced. */
  #move(pages: number, kept: number): void {
    const memory = this.#newMemory(pages);
    new Uint8Array(memory.buffer).set(new Uint8Array(this.buffer).subarray(0, kept));
    this.#memory = memory;
    for (const module of this.#modules) this.#instantiate(module);
    this.#share(this.#modules);
  }

  #add(routines: Routine[]): WebAssembly.Module {
    const module = new WebAssembly.Module(assembleModule(routines, this.#table.grow(routines.length), this.#isShared));
    this.#modules.push(module);
    this.#instantiate(module);
    return module;
  }

  #instantiate(module: WebAssembly.Module): void {
    const remainder = (a: number, b: number): number => a % b;
    const imports = { Math: Math as never, model: { memory: this.#memory, table: this.#table, remainder } };
    new WebAssembly.Instance(module, imports);
  }

  #share(modules: WebAssembly.Module[]): void {
    this.#linked = this.#team?.link({ memory: this.#memory, modules, tableLength: this.#table.length });
  }
}
