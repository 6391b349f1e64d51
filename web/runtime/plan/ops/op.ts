import type { Attribute, Graph, Node } from "../../model/graph.js";
import type { Body } from "../loops.js";
import type { Target } from "../target.js";
import type { Tensor } from "../tensor.js";

/** Typed as if there were always enough, so that an op can name those that TensorFlow defines for it. */
export type Inputs = [Tensor, Tensor, Tensor, Tensor, Tensor, Tensor, ...Tensor[]];

/** What an op may ask of whoever is planning it. */
export interface Tracing {
  readonly target: Target;
  /** The latest plan of each loop's step. */
  readonly bodies: Map<Graph, Body>;
  /** Plans a loop's or branch's graph in place. */
  inline(graph: Graph, inputs: Tensor[]): Tensor[];
  /** Lowers those primitives behind a tensor that have no origin yet, and names the node as theirs. */
  label(tensor: Tensor, node: Pick<Node, "name" | "op">): void;
}

/** Plans one node. */
export type Op = (inputs: Inputs, node: Node, tracing: Tracing) => Tensor | Tensor[];

export type Ops = Record<string, Op>;

/** TensorFlow may leave out an attribute that has its default. */
export function attr(node: Node, name: string, fallback: number): number;
export function attr(node: Node, name: string, fallback: string): string;
export function attr(node: Node, name: string, fallback: boolean): boolean;
export function attr<Item extends number | string = number>(node: Node, name: string, fallback: Item[]): Item[];
export function attr(node: Node, name: string, fallback: unknown): Attribute {
  return node.attrs[name] ?? (fallback as Attribute);
}

/** The same op under several names, which are separated by spaces. */
export const named = (names: string, op: Op): Ops => Object.fromEntries(names.split(" ").map((name) => [name, op]));
