// What `Model.profile` reports.
import { at, type Shape, sizeOf } from "../arrays.js";
import type { Node } from "../model/graph.js";
import { allSteps } from "../plan/fusion.js";
import { innermost } from "../plan/loops.js";
import type { Plan } from "../plan/plan.js";
import type { Backend, Program, Value } from "./backend.js";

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

/** Fills in a profile as an inference runs. Only a caller that asks for one has this code. */
export class Profiler implements Profile {
  readonly steps: Profile["steps"] = [];
  readonly readbacks: Profile["readbacks"] = [];
  readonly #place: ProfileStep["place"];

  constructor({ timer }: Backend) {
    this.#place = timer === "cpu" ? "cpu" : "gpu";
  }

  async timeKernels(plan: Plan, program: Program, feeds: Value[]): Promise<void> {
    this.steps.push(...kernelSteps(plan, await program.time(feeds), this.#place));
  }

  noteReadback(node: string, { shape }: Value): void {
    if (this.#place === "gpu") this.readbacks.push({ node, bytes: 4 * sizeOf(shape) });
  }

  timeOnHost({ name, op }: Node, inputs: readonly Value[], run: () => Value[]): Value[] {
    const start = performance.now();
    const outputs = run();
    const ms = performance.now() - start;
    const shapes = { inputs: inputs.map(({ shape }) => shape), outputs: outputs.map(({ shape }) => shape) };
    this.steps.push({ nodes: [name], ops: [op], place: "cpu", ...shapes, liveBytes: 0, ms });
    return outputs;
  }
}

function kernelSteps({ kernels, alive }: Plan, times: readonly number[], place: ProfileStep["place"]): ProfileStep[] {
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
