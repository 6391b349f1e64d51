// What `Model.profile` reports.
import { at, type Shape } from "../arrays.js";
import { allSteps } from "../plan/fusion.js";
import { innermost } from "../plan/loops.js";
import type { Plan } from "../plan/plan.js";

/** One kernel, which may do the work of several nodes; a whole loop; or one node that ran in JavaScript. */
export interface ProfileStep {
  /** The first is the one that the others were fused into. */
  nodes: string[];
  ops: string[];
  place: "gpu" | "cpu";
  inputs: Shape[];
  outputs: Shape[];
  /** Of all the inference's tensors at that time, weights aside. */
  liveBytes: number;
  ms: number;
}

export interface Profile {
  /** In the order they ran. */
  steps: ProfileStep[];
  /** Where the inference stopped to read values back for a node, before its end. */
  readbacks: { node: string; bytes: number }[];
}

export function kernelSteps(
  { kernels, alive }: Plan,
  times: readonly number[],
  place: ProfileStep["place"],
): ProfileStep[] {
  return kernels.map((kernel, index) => {
    const all = [...new Set([...allSteps(kernel), ...innermost(kernel).flatMap(allSteps)])];
    return {
      nodes: [...new Set(all.map(({ origin }) => origin.node))],
      ops: [...new Set(all.map(({ origin }) => origin.op))],
      place,
      inputs: at(all, 0).inputs.map(({ shape }) => shape),
      outputs: kernel.stores.map(({ shape }) => shape),
      liveBytes: 4 * at(alive, index),
      ms: at(times, index),
    };
  });
}
