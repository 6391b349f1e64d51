// Walks a graph with tensors whose shapes are known, and turns its nodes into primitives.
import { showShape } from "../arrays.js";
import { messageOf, TensorlapError } from "../errors.js";
import type { Graph, Node } from "../model/graph.js";
import { isHostOp, OPS } from "./ops/index.js";
import type { Inputs, Op, Tracing } from "./ops/op.js";
import { dtypeOf, isKnown, type Tensor, Unknown } from "./tensor.js";

/** Tensors by name. */
export type Scope = Map<string, Tensor>;

/** What all the plans of one model on one backend share. */
export interface Planning extends Pick<Tracing, "target" | "bodies"> {
  constants: Scope;
}

export const hasBodies = (node: Node): boolean => Object.keys(node.bodies).length > 0;

/** Whether it can only be worked out in JavaScript, from all its inputs' values. */
export const needsHost = (node: Node, inputs: readonly Tensor[]): boolean =>
  isHostOp(node) || (!hasBodies(node) && inputs.some((x) => dtypeOf(x) === "string"));

export class Tracer implements Tracing {
  readonly target: Tracing["target"];
  readonly bodies: Tracing["bodies"];
  readonly #constants: Scope;
  #order = 0;

  constructor({ target, bodies, constants }: Planning) {
    this.target = target;
    this.bodies = bodies;
    this.#constants = constants;
  }

  /** Undefined if it has yet to be computed. */
  find(scope: Scope, name: string): Tensor | undefined {
    return scope.get(name) ?? this.#constants.get(name);
  }

  /** A node's outputs. Throws `Unknown` if planning them needs values that are not known. */
  trace(node: Node, inputs: Tensor[]): Tensor[] {
    const unknown = needsHost(node, inputs) && inputs.find((x) => !isKnown(x));
    if (unknown) throw new Unknown(unknown);
    try {
      const outputs = [(OPS.get(node.op) as Op)(inputs as Inputs, node, this)].flat();
      for (const output of outputs) this.label(output, node);
      return outputs;
    } catch (error) {
      if (error instanceof Unknown || error instanceof TensorlapError) throw error;
      const shapes = inputs.map(({ shape }) => showShape(shape)).join(", ");
      throw new TensorlapError(
        "input",
        `The node ${node.name} (${node.op}) cannot run on ${shapes}: ${messageOf(error)}. Check the model's inputs.`,
      );
    }
  }

  label({ storage }: Tensor, node: Pick<Node, "name" | "op">): void {
    if (!storage.writer || storage.writer.origin) return;
    const writer = this.target.lower?.(storage.writer) ?? storage.writer;
    storage.writer = writer;
    for (const input of writer.inputs) this.label(input, node);
    writer.origin = { node: node.name, op: node.op, order: this.#order++ };
  }

  inline(graph: Graph, inputs: Tensor[]): Tensor[] {
    const scope: Scope = new Map(graph.parameters.map((name, index) => [name, inputs[index] as Tensor]));
    const find = (name: string): Tensor => this.find(scope, name) ?? noSuchTensor(name);
    for (const node of graph.nodes) keepOutputs(scope, node, this.trace(node, node.inputs.map(find)));
    return graph.results.map(find);
  }
}

export function keepOutputs<Item>(scope: Map<string, Item>, node: Node, outputs: readonly Item[]): void {
  for (const [index, output] of outputs.entries()) scope.set(`${node.name}:${index}`, output);
}

export function noSuchTensor(name: string): never {
  throw new TensorlapError("unsupported", `The tensorlap runtime does not compute ${name}. Run the model on TF.js.`);
}
