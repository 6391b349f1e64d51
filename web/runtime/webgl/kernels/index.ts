import { at, sizeOf } from "../../arrays.js";
import { type Definition, hasOp } from "../../model/graph.js";
import { checksIndices, type Head, type Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { isWhole, type Storage } from "../../plan/tensor.js";
import type { IndexChecks } from "../../run/backend.js";
import type { Pass } from "../shader.js";
import { depthwise, pool } from "./images.js";
import { checkIndices, copyInto, gather, pad } from "./moves.js";
import { type HeadWriter, type Layout, Passes } from "./passes.js";
import { product } from "./product.js";
import { reduceRows } from "./rows.js";

const HEADS: { [Kind in Head["kind"]]?: HeadWriter<Step<Kind>> } = {
  convolve: product,
  depthwise,
  gather,
  matmul: product,
  pad,
  pool,
};

/** The other kernels are fetched only for a model that needs them. */
export async function fetchKernels(model: Definition): Promise<void> {
  const fetched = await Promise.all([
    hasOp(model, /^(CacheWrite|FindLeaves|ScatterNd|TopKV2)|Bound$/) ? import("./indexing.js") : null,
    hasOp(model, /^Resize/) ? import("./resize.js") : null,
    hasOp(model, /^(Decode$|Encoded)/) ? import("./encoded.js") : null,
  ]);
  for (const part of fetched) Object.assign(HEADS, part?.HEADS);
}

/** `moving` are the windows of the loop that it is in. */
export function passesFor(kernel: Kernel, layout: Layout, checks: IndexChecks, moving: readonly Storage[]): Pass[] {
  const passes = new Passes(kernel, layout, moving);
  const { head, steps, stores, size } = kernel;
  const reduction = steps.find((step) => step.kind === "reduce");
  if (head) {
    if (checksIndices(head)) checkIndices(passes, head as Step<"gather" | "scatter">, checks.numberFor(kernel));
    const source = (HEADS[head.kind] as HeadWriter)(head, passes);
    if (source) passes.store(stores, head.output, source);
  } else if (reduction) {
    passes.store(stores.filter(({ shape }) => sizeOf(shape) === size));
    const perRow = stores.filter(({ shape }) => sizeOf(shape) < size);
    passes.store(perRow, reduction.output, reduceRows(reduction, passes) ?? undefined);
  } else if (stores.every(isWhole)) passes.store(stores);
  else copyInto(passes, at(at(steps, 0).inputs, 0), at(stores, 0));
  return passes.all;
}
