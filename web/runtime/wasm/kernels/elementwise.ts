// A kernel that is nothing but its chain.
import type { Kernel } from "../../plan/fusion.js";
import { extentsOf } from "../../plan/tensor.js";
import { blocksOf, type Call } from "../call.js";
import { costOf, sweep, sweepOf } from "./chain.js";

const commonDivisor = (a: number, b: number): number => (b ? commonDivisor(b, a % b) : a);

export function elementwise(call: Call, kernel: Kernel): Call {
  // The longest rows along which every tensor has one stride.
  const tensors = [...kernel.steps.flatMap(({ inputs }) => inputs), ...kernel.stores];
  const width = tensors.reduce((most, x) => commonDivisor(most, extentsOf(x).at(-1)?.[0] ?? 1), kernel.size);
  const form = sweepOf(call, kernel, width);
  return call.define(sweep, form, blocksOf(kernel.size / width, width, costOf(form.chain)));
}
