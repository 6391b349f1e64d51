import type { Head, Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { Call, type Places } from "../call.js";
import { attention } from "./attention.js";
import { depthwise } from "./depthwise.js";
import { elementwise } from "./elementwise.js";
import { pool, resize } from "./images.js";
import { gather, scan, scatter, search, topK } from "./indexing.js";
import { loop } from "./loop.js";
import { product } from "./product.js";
import { reduceRows } from "./rows.js";
import { suitsWinograd, winograd } from "./winograd.js";

/** lowering.ts leaves no pad. */
type Kind = Exclude<Head["kind"], "pad" | "loop">;
type Describer<Each extends Kind> = (call: Call, kernel: Kernel, head: Step<Each>) => Call | Call[];

const HEADS: { [Each in Kind]: Describer<Each> } = {
  attention,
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

/** `describe` gives the calls of a kernel in a loop's body. */
export function callsFor(kernel: Kernel, places: Places, describe: (inner: Kernel) => Call[]): Call[] {
  const call = new Call(places);
  if (kernel.head?.kind === "loop") return [loop(call, kernel.head, describe)];
  const head = kernel.head as Step<Kind> | undefined;
  if (head) return [(HEADS[head.kind] as Describer<Kind>)(call, kernel, head)].flat();
  return [kernel.rowWidth ? reduceRows(call, kernel, kernel.rowWidth) : elementwise(call, kernel)];
}
