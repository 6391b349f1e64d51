// What a model keeps between calls. Each variable has one buffer for good, which kernels read where it lies, and which
// a call overwrites once it has succeeded. Only a variable whose shape changes is kept in JavaScript.
import { ARRAYS, at, sizeOf } from "../arrays.js";
import type { Variable } from "../model/graph.js";
import type { Backend, Value } from "./backend.js";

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
    if (!this.#variables.length) return;
    await this.#backend.allocate([...this.#values.values()].flatMap(({ buffer }) => buffer ?? []));
    this.#assign(this.#variables, this.#variables.map(initialOf));
  }

  /** Takes its turn after the calls that have been made. */
  reset(): void {
    this.#inTurn(async () => this.#assign(this.#variables, this.#variables.map(initialOf)));
  }

  /** `call` takes the variables' values, and gives its outputs followed by their next values. */
  update(variables: readonly Variable[], call: (current: Value[]) => Promise<Value[]>): Promise<Value[]> {
    return this.#inTurn(async () => {
      const results = await call(this.valuesOf(variables));
      const next = results.splice(results.length - variables.length);
      this.#assign(variables, next);
      for (const { buffer } of next) if (buffer) this.#backend.free(buffer);
      return results;
    });
  }

  valuesOf(variables: readonly Variable[]): Value[] {
    return variables.map(({ name }) => this.#values.get(name) as Value);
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
