// A kernel that is nothing but its fused steps.
import type { Kernel } from "../../plan/fusion.js";
import { extentsOf } from "../../plan/layout.js";
import { blocksOf, type Call } from "../call.js";
import { costOf, sweep, sweepOf } from "./fused-steps.js";

const commonDivisor = (a: number, b: number): number => (b ? commonDivisor(b, a % b) : a);

export function elementwise(call: Call, kernel: Kernel): Call {
  // The longest rows along which every tensor has one stride.
  const tensors = [...kernel.steps.flatMap(({ inputs }) => inputs), ...kernel.stores];
  const width = tensors.reduce((most, x) => commonDivisor(most, extentsOf(x).at(-1)?.[0] ?? 1), kernel.size);
  const form = sweepOf(call, kernel, width);
  return call.define(sweep, form, blocksOf(kernel.size / width, width, costOf(form.fused)));
}
