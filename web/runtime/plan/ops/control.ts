// Loops and branches whose conditions follow from shapes are planned in place. Any other is left to the executor.
import { at } from "../../arrays.js";
import type { Graph, Node } from "../../model/graph.js";
import { type Tensor, Unknown, valuesOf } from "../tensor.js";
import { named, type Op, type Ops } from "./op.js";

/** A longer loop would take more to plan than unrolling saves. */
const MOST_UNROLLED_NODES = 200_000;

export const isLoop = (node: Node): boolean => "body" in node.bodies;

/** TensorFlow's rule: a scalar is true if it is not zero, and any other tensor if it is not empty. */
export const isTrue = (shape: readonly number[], first: () => unknown): boolean =>
  shape.length ? !shape.includes(0) : Boolean(first());

const holds = (condition: Tensor): boolean => isTrue(condition.shape, () => valuesOf(condition)[0]);

export const unroll: Op = (inputs, { bodies }, tracing) => {
  const { cond, body } = bodies as { cond: Graph; body: Graph };
  let state: Tensor[] = inputs;
  for (let nodes = 0; ; nodes += body.nodes.length + 1) {
    const condition = at(tracing.inline(cond, state), 0);
    if (!holds(condition)) return state;
    if (nodes > MOST_UNROLLED_NODES) throw new Unknown(condition);
    state = tracing.inline(body, state);
  }
};

export const CONTROL: Ops = {
  ...named("If StatelessIf", ([condition, ...inputs], { bodies: { then_branch, else_branch } }, tracing) => {
    // In model.json, the converter makes TF.js wait for a value with a branch whose two sides are one.
    const branch = then_branch === else_branch || holds(condition) ? then_branch : else_branch;
    return tracing.inline(branch as Graph, inputs);
  }),
  ...named("While StatelessWhile", unroll),
};
