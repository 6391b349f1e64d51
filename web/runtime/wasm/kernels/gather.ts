// output[batch, outer, i, :] = table[batch, outer, indices[batch, i], :], which is the one form that the planner leaves.
import { at } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { type Int, i32, int, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { blocksOf, type Call } from "../call.js";
import { CONTROL } from "../driver.js";
import { costOf, type Sweep, sweep, sweepOf } from "./fused-steps.js";

export const element = (start: Int, index: Int): Int => i32.step(start, index, 4);

export interface Indices {
  start: Int;
  limit: Int;
  kernelNumber: Int;
}

export const indicesOf = (call: Call, indices: Tensor, limit: number, kernel: Kernel): Indices => ({
  start: call.start(indices),
  limit: call.int(limit),
  kernelNumber: call.int(call.places.numberFor(kernel)),
});

/** In place of a stray index it gives zero, and leaves the kernel's number for the program to find. */
export function checkedIndex(f: Routine, { start, limit, kernelNumber }: Indices, position: Int): Int {
  const index = f.int(i32.load(element(start, position)));
  f.when(i32.eq(i32.ltUnsigned(index, limit), 0), () => {
    f.emit(i32.store(CONTROL.stray, kernelNumber));
    f.set(index, int(0));
  });
  return index;
}

type Gathering = Sweep & { indices: Indices } & Record<"table" | "count" | "outer" | "rowBytes", Int>;

export function gather(call: Call, kernel: Kernel, { inputs }: Step<"gather">): Call {
  const [table, indices] = inputs as [Tensor, Tensor];
  const [, outer = 0, length = 0, inner = 0] = table.shape;
  const form: Gathering = {
    ...sweepOf(call, kernel, inner),
    indices: indicesOf(call, indices, length, kernel),
    table: call.start(table),
    count: call.int(at(indices.shape, 1)),
    outer: call.int(outer),
    rowBytes: call.int(4 * inner),
  };
  return call.define(writeGather, form, blocksOf(kernel.size / inner, inner, costOf(form.fused)));
}

function writeGather(f: Routine, form: Gathering): void {
  sweep(f, form, (row) => {
    const block = f.int(i32.div(row, form.count));
    const position = i32.step(row, i32.sub(i32.div(block, form.outer), block), form.count);
    const index = checkedIndex(f, form.indices, position);
    const source = f.int(i32.step(form.table, i32.step(index, block, form.indices.limit), form.rowBytes));
    return (column) => v128.load(element(source, column));
  });
}
