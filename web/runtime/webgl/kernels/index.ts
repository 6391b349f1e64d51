import { at, sizeOf } from "../../arrays.js";
import { type Definition, hasOp } from "../../model/graph.js";
import { checksIndices, type Head, type Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { dtypeOf, isWhole, type Storage, scalar } from "../../plan/tensor.js";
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

/** Most image models clamp some layers and not others. With a clamp that changes nothing, both kinds share one shader. */
function withClamp(kernel: Kernel): Kernel {
  const [bias, ...later] = kernel.steps;
  if (!kernel.head || later.length || bias?.kind !== "elementwise") return kernel;
  if (bias.formula !== "Add" || dtypeOf(bias.output) !== "float32") return kernel;
  const sum = { ...bias.output, storage: { ...bias.output.storage } };
  const clamp: Step<"elementwise"> = { ...bias, formula: "Clamp", inputs: [sum, scalar(-Infinity), scalar(Infinity)] };
  return { ...kernel, steps: [{ ...bias, output: sum }, clamp] };
}

/** `moving` are the windows of the loop that it is in. */
export function passesFor(kernel: Kernel, layout: Layout, checks: IndexChecks, moving: readonly Storage[]): Pass[] {
  const passes = new Passes(withClamp(kernel), layout, moving);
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
