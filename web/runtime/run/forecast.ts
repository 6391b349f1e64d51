// Whether a model has enough work for a GPU. Work is counted in multiply-adds, or in what takes one core as long.
import { at, sizeOf } from "../arrays.js";
import type { Graph } from "../model/graph.js";
import type { Kernel } from "../plan/fusion.js";
import { courseOf } from "../plan/loops.js";
import { planStage } from "../plan/stage.js";
import { BASELINE } from "../plan/target.js";
import type { Scope } from "../plan/trace.js";
import type { Value } from "./backend.js";
import { asTensor } from "./stage-cache.js";

/** What a GPU costs before it does anything: 3 ms, and 15 µs for each kernel. */
const READBACK_WORK = 50e6;
const DISPATCH_WORK = 250e3;
const STEP_WORK = 3;

/** By the model's first stage. One that cannot be planned for these shapes is given the GPU. */
export function suitsGpu(graph: Graph, constants: Scope, inputs: readonly Value[]): boolean {
  const given = new Map(graph.parameters.map((name, index) => [name, asTensor(at(inputs, index))]));
  try {
    const { plan, pending } = planStage(graph, graph.nodes, given, { constants, target: BASELINE, bodies: new Map() });
    // Later stages are unknown, but take a multiply-add or more for each weight.
    const later = pending.length ? [...constants.values()].reduce((sum, x) => sum + x.storage.size, 0) : 0;
    return gainOf(plan.kernels) + later > READBACK_WORK;
  } catch {
    return true;
  }
}

function gainOf(kernels: readonly Kernel[]): number {
  let gain = 0;
  for (const { head, steps, size } of kernels) {
    if (head?.kind === "loop") gain += courseOf(head).count * gainOf(courseOf(head).body.kernels);
    else gain += size * (depthOf(head) + STEP_WORK * (1 + steps.length)) - DISPATCH_WORK;
  }
  return gain;
}

/** The multiply-adds that go into one element of the output. */
function depthOf(head: Kernel["head"]): number {
  const weights = head?.inputs[1]?.shape ?? [];
  if (head?.kind === "matmul") return at(weights, -2);
  if (head?.kind === "encodedProduct") return head.depth;
  if (head?.kind === "attention") return 2 * at(weights, -2);
  return head?.kind === "convolve" || head?.kind === "depthwise" ? sizeOf(weights.slice(0, -1)) : 0;
}
