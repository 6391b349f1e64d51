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
type Describer<Each extends Kind> = (call: Call, kernel: Kernel, head: Step<Each>, number: number) => Call | Call[];

const HEADS: { [Each in Kind]: Describer<Each> } = {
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

/** `number` is how the kernel names itself if it meets a stray index. */
export function callsFor(kernel: Kernel, number: number, places: Places): Call[] {
  const call = new Call(places);
  const head = kernel.head as Step<Kind> | undefined;
  if (head) return [(HEADS[head.kind] as Describer<Kind>)(call, kernel, head, number)].flat();
  return [kernel.rowWidth ? reduceRows(call, kernel, kernel.rowWidth) : elementwise(call, kernel)];
}
