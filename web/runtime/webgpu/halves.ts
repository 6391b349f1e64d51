// Which of a plan's tensors are stored in half precision. All arithmetic stays in float32.
//
// Two halves share a word, so a tensor can have them only if its kernel stores whole vectors. Shaders are written in the
// order in which they run, so that is known before any reader is written.
import type { Plan } from "../plan/plan.js";
import { isWhole, type Storage } from "../plan/tensor.js";

export class Halves {
  readonly #allowed = new Set<Storage>();
  readonly #taken = new Set<Storage>();

  /** With no plan, it takes none. What is copied in or out, or walked by a loop, stays as it is. */
  constructor(plan?: Plan) {
    const { kernels = [], results = [] } = plan ?? {};
    for (const x of kernels.flatMap(({ stores }) => stores)) {
      if (isWhole(x) && x.storage.dtype === "float32" && x.storage.writer?.kind !== "scatter")
        this.#allowed.add(x.storage);
    }
    const inLoops = kernels.flatMap(({ head }) => (head?.kind === "loop" ? head.inputs : []));
    for (const { storage } of [...results, ...inLoops]) this.#allowed.delete(storage);
  }

  /** For a storage that is written in whole vectors. Gives whether it is taken. */
  offer(storage: Storage): boolean {
    if (this.#allowed.has(storage)) this.#taken.add(storage);
    return this.has(storage);
  }

  has(storage: Storage): boolean {
    return this.#taken.has(storage);
  }

  wordsOf(storage: Storage): number {
    return this.has(storage) ? Math.ceil(storage.size / 2) : storage.size;
  }
}
