import type { Head, Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { Shader, type Source, type Tiling } from "../shader.js";
import { type Body, gridOf, perElement } from "./fused-steps.js";
import { depthwise, pool, resize } from "./images.js";
import { gather, pad, scan, scatter, search, topK } from "./indexing.js";
import { product } from "./product.js";
import { reduceRows } from "./rows.js";

type Writer<Kind extends Head["kind"]> = (shader: Shader, kernel: Kernel, head: Step<Kind>, number: number) => Body;

const HEADS: { [Kind in Head["kind"]]: Writer<Kind> } = {
  convolve: product,
  depthwise,
  gather,
  matmul: product,
  pad,
  pool,
  resize,
  scan,
  scatter,
  search,
  topK,
};

/** `number` is how the kernel names itself if it meets a stray index. */
export function shaderFor(kernel: Kernel, number: number, tiling: Tiling): Source {
  const shader = new Shader(tiling);
  const { head, rowWidth, size } = kernel;
  let body: Body;
  if (head) body = (HEADS[head.kind] as Writer<Head["kind"]>)(shader, kernel, head, number);
  else body = rowWidth ? reduceRows(shader, kernel, rowWidth) : perElement(shader, kernel, gridOf(size), "");
  return shader.finish(body.code, body.threads);
}
