// The workers that help with an inference. They hold the same modules, on the same memory.
import { CONTROL, DRIVER } from "./driver.js";

/** A worker that has not answered by then is done without. */
const LONGEST_START_MS = 5000;

export interface Linking {
  memory: WebAssembly.Memory;
  /** Those that are new, or all of them if the memory is. */
  modules: WebAssembly.Module[];
  tableLength: number;
}

// Text and not a function, since a bundler would rename what a function refers to, or add helpers of its own to it.
const WORKER = `const table = new WebAssembly.Table({ element: "anyfunc", initial: 0 });
const remainder = (a, b) => a % b;
let control;
onmessage = ({ data }) => {
  if (data.memory) {
    const { memory, modules, tableLength } = data;
    control = new Int32Array(memory.buffer, 0, ${CONTROL.end / 4});
    table.grow(tableLength - table.length);
    for (const module of modules) new WebAssembly.Instance(module, { Math, model: { memory, table, remainder } });
    return postMessage(0);
  }
  try {
    table.get(${DRIVER.help})(data);
  } catch {
    Atomics.store(control, ${CONTROL.hasFailed / 4}, 1);
    Atomics.sub(control, ${CONTROL.unfinished / 4}, 1);
  }
};`;

export class Team {
  /** With each one's thread number, and what to call at its next answers. */
  readonly #workers = new Map<Worker, { thread: number; waiting: (() => void)[] }>();
  readonly #url = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));

  /** A page's policy may forbid workers. The team is then smaller, or empty. */
  constructor(size: number) {
    try {
      while (this.#workers.size < size) {
        const worker = new Worker(this.#url);
        const waiting = [] as (() => void)[];
        worker.onmessage = () => waiting.shift()?.();
        worker.onerror = (event) => {
          event.preventDefault();
          this.#dismiss(worker);
        };
        this.#workers.set(worker, { thread: this.#workers.size + 1, waiting });
      }
    } catch {}
  }

  get size(): number {
    return this.#workers.size;
  }

  /** Resolves once every worker has the modules, or has been dismissed. */
  async link(linking: Linking): Promise<void> {
    const answers = [...this.#workers].map(async ([worker, { waiting }]) => {
      const timer = setTimeout(() => this.#dismiss(worker), LONGEST_START_MS);
      await new Promise<void>((resolve) => {
        waiting.push(resolve);
        worker.postMessage(linking);
      }).catch(() => this.#dismiss(worker));
      clearTimeout(timer);
    });
    await Promise.all(answers);
  }

  /** The workers take tasks for as long as `run` takes. */
  during(control: Int32Array, run: () => void): void {
    Atomics.store(control, CONTROL.unclaimed / 4, 0);
    for (const [worker, { thread }] of this.#workers) worker.postMessage(thread);
    try {
      run();
    } finally {
      Atomics.store(control, CONTROL.unclaimed / 4, -1);
      Atomics.notify(control, CONTROL.unclaimed / 4);
    }
    if (Atomics.exchange(control, CONTROL.hasFailed / 4, 0)) throw Error("a worker failed");
  }

  dispose(): void {
    for (const worker of this.#workers.keys()) this.#dismiss(worker);
    URL.revokeObjectURL(this.#url);
  }

  #dismiss(worker: Worker): void {
    worker.terminate();
    for (const resolve of this.#workers.get(worker)?.waiting ?? []) resolve();
    this.#workers.delete(worker);
  }
}
