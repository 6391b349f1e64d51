// How much a model has to do. Work is counted in multiply-adds, or in what takes as long.
import { at, sizeOf } from "../arrays.js";
import type { Graph } from "../model/graph.js";
import type { Kernel } from "../plan/fusion.js";
import { courseOf } from "../plan/loops.js";
import { planStage } from "../plan/stage.js";
import { BASELINE } from "../plan/target.js";
import type { Scope } from "../plan/trace.js";
import type { Value } from "../run/backend.js";
import { asTensor } from "../run/stage-cache.js";

/** Of one elementwise step, for each element. */
const STEP_WORK = 3;

export interface Workload {
  graph: Graph;
  constants: Scope;
  inputs: readonly Value[];
}

export interface Work {
  kernels: number;
  multiplyAdds: number;
}

/** By the model's first stage. If that cannot be planned for these shapes, it counts as endless. */
export function workOf({ graph, constants, inputs }: Workload): Work {
  const given = new Map(graph.parameters.map((name, index) => [name, asTensor(at(inputs, index))]));
  try {
    const { plan, pending } = planStage(graph, graph.nodes, given, { constants, target: BASELINE, bodies: new Map() });
    const work = workIn(plan.kernels);
    // Later stages are unknown, but take a multiply-add or more for each weight.
    if (pending.length) for (const { storage } of constants.values()) work.multiplyAdds += storage.size;
    return work;
  } catch {
    return { kernels: 1, multiplyAdds: Number.MAX_SAFE_INTEGER };
  }
}

export function workIn(kernels: readonly Kernel[]): Work {
  const total = { kernels: 0, multiplyAdds: 0 };
  for (const { head, steps, size } of kernels) {
    const loop = head?.kind === "loop" ? courseOf(head) : null;
    const own = loop
      ? workIn(loop.body.kernels)
      : { kernels: 1, multiplyAdds: size * (depthOf(head) + STEP_WORK * (1 + steps.length)) };
    total.kernels += (loop?.count ?? 1) * own.kernels;
    total.multiplyAdds += (loop?.count ?? 1) * own.multiplyAdds;
  }
  return total;
}

/** The multiply-adds that go into one element of the output. */
function depthOf(head: Kernel["head"]): number {
  const weights = head?.inputs[1]?.shape ?? [];
  if (head?.kind === "matmul") return at(weights, -2);
  if (head?.kind === "encodedProduct") return head.depth;
  if (head?.kind === "attention") return 2 * at(weights, -2);
  return head?.kind === "convolve" || head?.kind === "depthwise" ? sizeOf(weights.slice(0, -1)) : 0;
}
