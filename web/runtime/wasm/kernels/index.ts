import { type Definition, hasOp, needsIndexingKernels } from "../../model/graph.js";
import type { Head, Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { Call, type Places } from "../call.js";
import { depthwise } from "./depthwise.js";
import { elementwise } from "./elementwise.js";
import { gather } from "./gather.js";
import { pool } from "./images.js";
import { product } from "./product.js";
import { reduceRows } from "./rows.js";
import { LEAST_WINOGRAD_CHANNELS } from "./windows.js";

/** lowering.ts leaves no pad. */
type Kind = Exclude<Head["kind"], "pad">;
/** Gives the calls of a kernel in a loop's body. */
type DescribeInner = (inner: Kernel) => Call[];
type Describer<Each extends Kind> = (
  call: Call,
  kernel: Kernel,
  head: Step<Each>,
  inner: DescribeInner,
) => Call | Call[];

const HEADS: { [Each in Kind]?: Describer<Each> } = {
  convolve: product,
  depthwise,
  gather,
  matmul: product,
  pool,
};

/** The other kernels are fetched only for a model that may need them. */
export async function fetchKernels(model: Definition): Promise<void> {
  const hasWide3x3 = [...model.constants.values()].some(
    ({ shape: [down, across, ...channels] }) =>
      down === 3 && across === 3 && Math.min(...channels) >= LEAST_WINOGRAD_CHANNELS,
  );
  const fetched = await Promise.all([
    hasOp(model, /^(Attention|CacheWrite|Repeat)$/) &&
      import("./sequences.js").then(({ attention, cacheWrite, loop }) => ({ attention, cacheWrite, loop })),
    needsIndexingKernels(model) && import("./indexing.js"),
    hasOp(model, /^Resize/) && import("./resize.js").then(({ resize }) => ({ resize })),
    hasOp(model, /^(Decode$|Encoded)/) &&
      import("./encoded/index.js").then(({ decode, encodedProduct, round }) => ({ decode, encodedProduct, round })),
    (hasWide3x3 || hasOp(model, /^EncodedConv$/)) && import("./winograd.js").then(({ convolve }) => ({ convolve })),
  ]);
  Object.assign(HEADS, ...fetched);
}

export function callsFor(kernel: Kernel, places: Places, describe: DescribeInner): Call[] {
  const call = new Call(places);
  const head = kernel.head as Step<Kind> | undefined;
  if (head) return [(HEADS[head.kind] as Describer<Kind>)(call, kernel, head, describe)].flat();
  return [kernel.rowWidth ? reduceRows(call, kernel, kernel.rowWidth) : elementwise(call, kernel)];
}
