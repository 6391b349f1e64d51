// A model as the planner takes it, whichever file it was read from.
import type { DType, Shape, Values } from "../arrays.js";
import { TensorlapError } from "../errors.js";

export type Attribute = number | boolean | string | number[] | string[] | undefined;

/** A tensor is named NODE:INDEX. */
export interface Node {
  name: string;
  op: string;
  inputs: string[];
  attrs: Record<string, Attribute>;
  /** The graphs of a loop or branch, by attribute. */
  bodies: Record<string, Graph>;
  /** The node of model.json's graph that gives the same values, if there is one. */
  tfjs?: string;
}

/** Each node comes after those that it reads. A name that no node or parameter gives is a constant's. */
export interface Graph {
  parameters: string[];
  nodes: Node[];
  results: string[];
}

/** An input or output. A free size is null, and so is a shape of unknown rank. */
export interface Port {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: readonly (number | null)[] | null;
}

/** A free size. Every axis of an input that has its name must be equally long. */
export interface Size {
  name: string;
  least: number;
  most: number;
}

export interface InputPort extends Port {
  /** By axis, where the graph names them. */
  readonly sizes?: readonly (Size | undefined)[];
}

/** What the model keeps between calls. */
export interface Variable {
  name: string;
  dtype: DType;
  shape: Shape;
  /** One value for all, or each one's. An infinity is spelt out. */
  initial: number | string | (number | string)[];
  /** Whether every call leaves it in this shape. */
  keepsShape: boolean;
}

/** Keys or values of earlier tokens. Kernels write to it where it lies, so a call that fails may leave it changed. */
export interface Cache {
  name: string;
  shape: Shape;
}

/** One way to call a model. Its graph takes the inputs and then the state, and gives the outputs and then the new state. */
export interface Entry {
  inputs: InputPort[];
  outputs: Port[];
  state: Variable[];
  /** An entry that has these has no state. Its graph takes them last, and then gives those that it writes to. */
  caches?: Cache[];
  graph: Graph;
}

/**
 * Its values are in the graph itself, where one may stand for all, or else in a weight of the same size.
 * If `asStored`, they are that weight's own bytes, taken as 32-bit words.
 */
export type Constant = { dtype: DType; shape: Shape } & ({ values: Values } | { weight: string; asStored?: boolean });

export interface Definition {
  /** There is always one called `main`. */
  entries: Map<string, Entry>;
  /** By node. All entries share them. */
  constants: Map<string, Constant>;
}

export const nodeOf = (reference: string): string => reference.split(":", 1)[0] as string;

const withBodies = (graph: Graph): Graph[] => [
  graph,
  ...graph.nodes.flatMap((node) => Object.values(node.bodies).flatMap(withBodies)),
];

/** Of every entry, and inside every loop and branch. */
export const nodesOf = ({ entries }: Definition): Node[] =>
  [...entries.values()].flatMap(({ graph }) => withBodies(graph)).flatMap(({ nodes }) => nodes);

/** The nodes that the results need. `find` gives undefined for a constant. */
export function graphOf(parameters: string[], results: string[], find: (name: string) => Node | undefined): Graph {
  const nodes: Node[] = [];
  const seen = new Set(parameters.map(nodeOf));
  // Depth first without recursion, since an unrolled loop is thousands of nodes deep.
  const stack: (string | Node)[] = results.map(nodeOf).reverse();
  for (let next = stack.pop(); next !== undefined; next = stack.pop()) {
    if (typeof next !== "string") nodes.push(next);
    else if (!seen.has(next)) {
      seen.add(next);
      const node = find(next);
      if (node) stack.push(node, ...node.inputs.map(nodeOf).reverse());
    }
  }
  return { parameters, nodes, results };
}

export function missing(name: string): never {
  throw new TensorlapError("model", `The model refers to ${name}, which it does not hold. Convert it again.`);
}

export const hasOp = (model: Definition, names: RegExp): boolean => nodesOf(model).some(({ op }) => names.test(op));

/** Whether it scans, scatters, sorts, searches or walks trees, which WASM and WebGPU each have a file of kernels for. */
export const needsIndexingKernels = (model: Definition): boolean =>
  hasOp(model, /^(Cum|FindLeaves|Scatter|TopK)|Bound$/);
