// From the tensors that are wanted to a plan: schedule their primitives, fuse those into kernels, and assign memory.
import { fuse, type Kernel } from "./fusion.js";
import { assignSlots, type Memory } from "./memory.js";
import { schedule } from "./schedule.js";
import type { Target } from "./target.js";
import type { Storage, Tensor } from "./tensor.js";

/** A fixed list of kernels and slots, which any backend can run. */
export interface Plan extends Memory {
  /** What it is given on every run. */
  feeds: Storage[];
  kernels: Kernel[];
  /** Each is the whole of its storage. */
  results: Tensor[];
}

/** The feeds are those of `given` that some kernel reads, and that are neither known nor in a buffer. */
export function planFor(results: Tensor[], given: readonly Tensor[], target: Target): Plan {
  const kernels = fuse(schedule(results), results, target);
  const read = new Set(kernels.flatMap(({ reads }) => reads));
  const feeds = given.map(({ storage }) => storage).filter((each) => read.has(each) && !each.values && !each.buffer);
  const kept = results.map(({ storage }) => storage);
  return { ...assignSlots(kernels, feeds, kept), feeds, kernels, results };
}
