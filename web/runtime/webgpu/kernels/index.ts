import { type Definition, hasOp, needsIndexingKernels } from "../../model/graph.js";
import type { Head, Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { gridOf } from "../../shaders/fused-steps.js";
import { type Context, Shader, type Source } from "../shader.js";
import { type Body, perElement } from "./epilogue.js";
import { depthwise, pool, resize } from "./images.js";
import { gather, pad } from "./moves.js";
import { product } from "./product.js";
import { reduceRows } from "./rows.js";

/** A loop has no shader but its body's. */
type Kinds = Exclude<Head["kind"], "loop">;
type Writer<Kind extends Kinds> = (shader: Shader, kernel: Kernel, head: Step<Kind>) => Body;

const HEADS: { [Kind in Kinds]?: Writer<Kind> } = {
  convolve: product,
  depthwise,
  gather,
  matmul: product,
  pad,
  pool,
  resize,
};

/** The other kernels are fetched only for a model that needs them. */
export async function fetchKernels(model: Definition): Promise<void> {
  const fetched = await Promise.all([
    hasOp(model, /^(Attention|CacheWrite)$/) &&
      import("./sequences.js").then(({ attention, cacheWrite }) => ({ attention, cacheWrite })),
    needsIndexingKernels(model) && import("./indexing.js"),
    hasOp(model, /^(Decode$|Encoded)/) &&
      import("./encoded/index.js").then(({ decode, encodedProduct, round }) => ({ decode, encodedProduct, round })),
  ]);
  Object.assign(HEADS, ...fetched);
}

export function shaderFor(kernel: Kernel, context: Context): Source {
  const shader = new Shader(context);
  const { rowWidth, size } = kernel;
  const head = kernel.head as Step<Kinds> | undefined;
  let body: Body;
  if (head) body = (HEADS[head.kind] as Writer<Kinds>)(shader, kernel, head);
  else body = rowWidth ? reduceRows(shader, kernel, rowWidth) : perElement(shader, kernel, gridOf(size), "");
  return shader.finish(body.code, body.threads);
}
