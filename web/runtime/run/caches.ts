// Runs the entries that keep keys and values in caches. Each is one plan, whose kernels write to those where they lie.
//
// Such an entry runs once for every token, so a call looks at nothing but its few inputs.
import { at, sizeOf } from "../arrays.js";
import { TensorlapError } from "../errors.js";
import type { Entry } from "../model/graph.js";
import { planStage } from "../plan/stage.js";
import type { Buffer } from "../plan/tensor.js";
import type { Program, Value } from "./backend.js";
import { withOwnValues } from "./executor.js";
import { asTensor, MOST_PLANS, type StageCache } from "./stage-cache.js";

interface Compiled {
  program: Program;
  /** For each of the plan's feeds, its place among the inputs. */
  fed: number[];
}

export class Caches {
  readonly #stages: StageCache;
  readonly #buffers = new Map<string, Buffer>();
  /** By their inputs' shapes, the latest last. */
  readonly #compiled = new Map<Entry, Map<string, Compiled>>();

  /** Entries share the caches that have the same name. */
  constructor(stages: StageCache, entries: Iterable<Entry>) {
    this.#stages = stages;
    for (const { caches = [] } of entries) {
      for (const { name, shape } of caches)
        this.#buffers.set(name, { size: sizeOf(shape), name: `of the cache ${name}` });
    }
  }

  /** They are never cleared, so memory that no token has reached costs next to nothing. */
  get buffers(): Buffer[] {
    return [...this.#buffers.values()];
  }

  /** Gives the entry's outputs. The inputs' arrays are free as soon as it returns. */
  async run(entry: Entry, given: Value[], toHost: boolean[]): Promise<Value[]> {
    const { program, fed } = this.#find(entry, given);
    const inputs = program.compiling ? given.map(withOwnValues) : given;
    if (program.compiling) await program.compiling;
    return program.run(
      fed.map((place) => at(inputs, place)),
      toHost,
    );
  }

  #find(entry: Entry, inputs: Value[]): Compiled {
    const alike = this.#compiled.get(entry) ?? new Map<string, Compiled>();
    const key = inputs.map(({ shape }) => shape).join(";");
    const found = alike.get(key) ?? this.#compile(entry, inputs);
    alike.delete(key);
    this.#compiled.set(entry, alike.set(key, found));
    for (const [oldKey, { program }] of [...alike].slice(0, -MOST_PLANS)) {
      alike.delete(oldKey);
      program.release();
    }
    return found;
  }

  #compile({ graph, outputs, caches = [] }: Entry, inputs: Value[]): Compiled {
    const kept = caches.map(({ name, shape }): Value => ({ dtype: "float32", shape, buffer: this.#buffers.get(name) }));
    const tensors = [...inputs, ...kept].map((value) => asTensor(value));
    const scope = new Map(graph.parameters.map((name, place) => [name, at(tensors, place)]));
    const { plan, fed, pending, dynamic } = planStage(graph, graph.nodes, scope, this.#stages.planning);
    const [unplanned] = [...dynamic, ...pending];
    if (unplanned) {
      const problem = `The node ${unplanned.name} (${unplanned.op}) has sizes that change from one token to the next`;
      throw new TensorlapError("unsupported", `${problem}, so the tensorlap runtime cannot generate with it.`);
    }
    const program = this.#stages.compile({ ...plan, results: plan.results.slice(0, outputs.length) });
    return { program, fed: fed.map((name) => graph.parameters.indexOf(name)) };
  }
}
