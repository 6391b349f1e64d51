// The op Repeat: a counted loop, planned as the one primitive that loops.ts describes.
//
// Besides a loop's `cond` and `body`, it has a graph called `step`, and a role for each of its variables:
//
//   role        a step takes     a step gives
//   count                                         the number of steps
//   counter     its value                         it starts at 0, and rises by 1
//   sequence    its next row
//   invariant   all of it
//   carried     its value        its next value
//   list                         its next row
//
// It has a parameter for every variable, and a result for each of the last two kinds. The count is the last input.
import { at, type Shape, sizeOf } from "../../arrays.js";
import type { Graph, Node } from "../../model/graph.js";
import { range, standalone } from "../build.js";
import { rowMajor } from "../layout.js";
import type { Body, Course, Window } from "../loops.js";
import { planFor } from "../plan.js";
import {
  computed,
  dtypeOf,
  isKnown,
  isWhole,
  keyOf,
  numberOf,
  type Primitive,
  type Storage,
  scalar,
  type Tensor,
  Unknown,
  viewOf,
} from "../tensor.js";
import { broadcast, broadcastShape } from "../views.js";
import { unroll } from "./control.js";
import { attr, type Ops, type Tracing } from "./op.js";

type Role = "count" | "counter" | "sequence" | "invariant" | "carried" | "list";

export const OPS: Ops = { Repeat: (...given) => repeat(...given) ?? unroll(...given) };

/** Null if these inputs do not allow it, as when a variable changes its shape. */
function repeat(inputs: Tensor[], node: Node, tracing: Tracing): Tensor[] | null {
  const roles = attr<Role>(node, "roles", []);
  const count = numberOf(at(inputs, roles.indexOf("count")));
  const isUsable = (x: Tensor, index: number): boolean => {
    if (dtypeOf(x) === "string" || !sizeOf(x.shape)) return false;
    return (roles[index] !== "sequence" && roles[index] !== "list") || x.shape[0] === count;
  };
  if (count < 2 || !inputs.every(isUsable)) return null;
  const { plan, parameters, results } = bodyFor(inputs, roles, node, tracing);
  if (!plan) return null;

  const loop = new LoopWriter(count, tracing.target.rowAlignment);
  const outputs = inputs.map((x, index) => {
    const role = at(roles, index);
    const { storage: taken } = at(parameters, index);
    const isTaken = plan.feeds.includes(taken);
    const result = results[index];
    if (result && role === "list") return loop.collect(result, x);
    if (result) return loop.carry(result, isTaken ? { taken, start: x } : undefined);
    if (isTaken && role === "invariant") loop.readWhole(taken, x);
    else if (isTaken) loop.readRows(taken, role === "counter" ? range(count) : x);
    return role === "counter" ? scalar(count, "int32") : x;
  });
  tracing.label(loop.finish(plan), node);
  return outputs;
}

function bodyFor(inputs: Tensor[], roles: Role[], node: Node, tracing: Tracing): Body {
  const step = node.bodies.step as Graph;
  const parameters = inputs.map((x, index) => (isRead(step, index) ? parameterFor(x, at(roles, index)) : unread(x)));
  const key = parameters.map(keyOf).join();
  const latest = tracing.bodies.get(step);
  if (latest?.key === key) return latest;
  const body = { key, parameters, ...planStep(step, parameters, roles, node, tracing) };
  tracing.bodies.set(step, body);
  return body;
}

const unread = (x: Tensor): Tensor => viewOf({ dtype: dtypeOf(x), size: 1 }, []);

/** What a step sees of a variable. */
function parameterFor(x: Tensor, role: Role): Tensor {
  const fed = (shape: Shape): Tensor => viewOf({ dtype: dtypeOf(x), size: sizeOf(shape) }, shape);
  if (role === "sequence") return fed(x.shape.slice(1));
  if (role === "carried") return fed(x.shape);
  if (role !== "invariant") return fed([]);
  const whole = standalone(x);
  return isKnown(whole) || whole.storage.buffer ? whole : fed(x.shape);
}

function planStep(
  step: Graph,
  parameters: Tensor[],
  roles: Role[],
  node: Node,
  tracing: Tracing,
): Pick<Body, "plan" | "results"> {
  const unplannable = { plan: null, results: [] };
  let given: Tensor[];
  try {
    given = tracing.inline(step, parameters);
  } catch (error) {
    if (error instanceof Unknown) return unplannable;
    throw error;
  }
  const results = roles.map((role) => {
    if (role !== "carried" && role !== "list") return null;
    // Each gets a storage of its own. That copy fuses into the kernel that computes it.
    const x = given.shift() as Tensor;
    return computed("assemble", [x], dtypeOf(x), x.shape, { placeOf: () => rowMajor(x.shape) });
  });
  const written = results.filter((x) => x !== null);
  if (!written.length || written.some((x) => !x.storage.writer || dtypeOf(x) === "string")) return unplannable;
  for (const x of written) tracing.label(x, node);
  const plan = planFor(written, parameters, tracing.target);
  const changesShape = parameters.some(
    ({ shape }, index) =>
      roles[index] === "carried" && isRead(step, index) && String(shape) !== String(results[index]?.shape),
  );
  const isNested = plan.kernels.some(({ head }) => head?.kind === "loop");
  return changesShape || isNested ? unplannable : { plan, results };
}

/** Even if only for its shape. A variable that no step reads may start in any shape. */
function isRead({ parameters, nodes, results }: Graph, index: number): boolean {
  const name = at(parameters, index);
  return results.includes(name) || nodes.some(({ inputs }) => inputs.includes(name));
}

/** Gathers the loop's inputs, outputs and windows. */
class LoopWriter {
  readonly #count: number;
  readonly #alignment: number;
  readonly #inputs: Tensor[] = [];
  readonly #outputs: Tensor[] = [];
  readonly #windows: Window[] = [];

  constructor(count: number, alignment: number) {
    this.#count = count;
    this.#alignment = alignment;
  }

  readWhole(inner: Storage, x: Tensor): void {
    const place = this.#input(x);
    this.#windows.push({ inner, places: [place, place, place], advance: 0 });
  }

  readRows(inner: Storage, sequence: Tensor): void {
    const advance = this.#pitchOf(inner);
    const spaced = (): Tensor =>
      computed("assemble", [sequence], inner.dtype, [this.#count, advance], {
        placeOf: () => this.#rows(sequence.shape.slice(1), advance),
      });
    const place = this.#input(advance === inner.size && isWhole(sequence) ? sequence : spaced());
    this.#windows.push({ inner, places: [place, place, place], advance });
  }

  /** Gives its value after the last step. */
  carry({ storage: inner, shape }: Tensor, read?: { taken: Storage; start: Tensor }): Tensor {
    const ping = this.#output(inner, inner.size);
    const pong = this.#output(inner, inner.size);
    this.#windows.push({ inner, places: [ping, pong, ping], advance: 0 });
    if (read) this.#windows.push({ inner: read.taken, places: [this.#input(read.start), ping, pong], advance: 0 });
    return viewOf(this.#count % 2 ? ping : pong, shape);
  }

  /** Gives all its rows, each as large as the list's were to begin with, or larger. */
  collect({ storage: inner, shape }: Tensor, list: Tensor): Tensor {
    const advance = this.#pitchOf(inner);
    const storage = this.#output(inner, this.#count * advance);
    this.#windows.push({ inner, places: [storage, storage, storage], advance });
    const rows = { storage, ...this.#rows(shape, advance) };
    return broadcast(rows, broadcastShape([rows.shape, list.shape]));
  }

  /** Gives one of the loop's outputs. */
  finish(body: Course["body"]): Tensor {
    const course: Course = { count: this.#count, body, windows: this.#windows };
    const [output, ...others] = this.#outputs as [Tensor, ...Tensor[]];
    const loop: Primitive = { kind: "loop", course, inputs: this.#inputs, output, others };
    for (const { storage } of this.#outputs) storage.writer = loop;
    return output;
  }

  #input(x: Tensor): Storage {
    const whole = standalone(x);
    this.#inputs.push(whole);
    return whole.storage;
  }

  #output({ dtype }: Storage, size: number): Storage {
    const storage = { dtype, size };
    this.#outputs.push(viewOf(storage, [size]));
    return storage;
  }

  #pitchOf({ size }: Storage): number {
    return this.#alignment * Math.ceil(size / this.#alignment);
  }

  #rows(shape: Shape, pitch: number): Omit<Tensor, "storage"> {
    return { shape: [this.#count, ...shape], strides: [pitch, ...rowMajor(shape).strides], offset: 0 };
  }
}
