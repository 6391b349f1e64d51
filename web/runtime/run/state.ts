// What a model keeps between calls. Each variable has one buffer for good, which kernels read where it lies, and which
// a call overwrites once it has succeeded. Only a variable whose shape changes is kept in JavaScript.
import { ARRAYS, at, type Shape, sizeOf } from "../arrays.js";
import type { Entry, Variable } from "../model/graph.js";
import type { Backend, Value } from "./backend.js";
import type { Executor } from "./executor.js";

export function initialOf({
  dtype,
  shape,
  initial,
}: Pick<Variable, "dtype" | "shape" | "initial">): Required<Pick<Value, "dtype" | "shape" | "values">> {
  const values = new (ARRAYS[dtype] as Float32ArrayConstructor)(sizeOf(shape));
  if (Array.isArray(initial)) values.set(initial.map(Number));
  else values.fill(Number(initial));
  return { dtype, shape, values };
}

export class State {
  readonly #backend: Backend;
  readonly #variables: Variable[];
  readonly #values = new Map<string, Value>();
  #lastTurn: Promise<unknown> | undefined;

  /** Entries share the variables that have the same name. */
  constructor(backend: Backend, variables: readonly Variable[]) {
    this.#backend = backend;
    this.#variables = [...new Map(variables.map((each) => [each.name, each])).values()];
    for (const { name, dtype, shape, keepsShape } of this.#variables) {
      const size = sizeOf(shape);
      const buffer = keepsShape && size ? { size, name: `of the state ${name}` } : undefined;
      this.#values.set(name, { dtype, shape, buffer });
    }
  }

  async start(): Promise<void> {
    await this.#backend.allocate([...this.#values.values()].flatMap(({ buffer }) => buffer ?? []));
    this.#assign(this.#variables, this.#variables.map(initialOf));
  }

  /** Takes its turn after the calls that have been made. */
  reset(): void {
    this.#inTurn(async () => this.#assign(this.#variables, this.#variables.map(initialOf)));
  }

  /** Runs an entry in its turn, and gives its outputs. */
  run(
    executor: Executor,
    { graph, state: variables }: Entry,
    inputs: Promise<Value[]>,
    toHost: readonly boolean[],
  ): Promise<Value[]> {
    inputs.catch(() => {}); // it rejects in its turn
    return this.#inTurn(async () => {
      const kept = variables.map(({ name }) => this.#values.get(name) as Value);
      const request = { toHost: [...toHost, ...kept.map(({ buffer }) => !buffer)] };
      const results = await executor.run(graph, [...(await inputs), ...kept], request);
      const next = results.splice(results.length - variables.length);
      this.#assign(variables, next);
      for (const { buffer } of next) if (buffer) this.#backend.free(buffer);
      return results;
    });
  }

  shapeOf(name: string): Shape | undefined {
    return this.#values.get(name)?.shape;
  }

  #assign(variables: readonly Variable[], values: readonly Value[]): void {
    for (const [index, { name }] of variables.entries()) {
      const { buffer } = this.#values.get(name) as Value;
      if (buffer) this.#backend.write(buffer, at(values, index));
      else this.#values.set(name, at(values, index));
    }
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#lastTurn ? this.#lastTurn.then(work) : work();
    this.#lastTurn = result.catch(() => {});
    return result;
  }
}
