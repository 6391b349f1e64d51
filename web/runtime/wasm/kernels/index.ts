import type { Head, Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { Call, type Places } from "../call.js";
import { depthwise } from "./depthwise.js";
import { elementwise } from "./elementwise.js";
import { pool, resize } from "./images.js";
import { gather, scan, scatter, search, topK } from "./indexing.js";
import { product } from "./product.js";
import { reduceRows } from "./rows.js";
import { suitsWinograd, winograd } from "./winograd.js";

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
  convolve: (call, kernel, head) => (suitsWinograd(head) ? winograd : product)(call, kernel, head),
  depthwise,
  gather,
  matmul: product,
  pool,
  resize,
  scan,
  scatter,
  search,
  topK,
};

export async function fetchKernels(ops: ReadonlySet<string>): Promise<void> {
  if (!ops.has("Attention") && !ops.has("Repeat")) return;
  const { attention, loop } = await import("./sequences.js");
  Object.assign(HEADS, { attention, loop });
}

export function callsFor(kernel: Kernel, places: Places, describe: DescribeInner): Call[] {
  const call = new Call(places);
  const head = kernel.head as Step<Kind> | undefined;
  if (head) return [(HEADS[head.kind] as Describer<Kind>)(call, kernel, head, describe)].flat();
  return [kernel.rowWidth ? reduceRows(call, kernel, kernel.rowWidth) : elementwise(call, kernel)];
}
