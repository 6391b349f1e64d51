// Rounds a product's left side, block by block: one pass finds a block's range, and a second writes its codes.
import { at, sizeOf } from "../../../arrays.js";
import type { Kernel } from "../../../plan/fusion.js";
import type { Step } from "../../../plan/schedule.js";
import type { Tensor } from "../../../plan/tensor.js";
import { f32x4, type Int, i32, i32x4, type Vector, v128 } from "../../assembly/instructions.js";
import type { Routine } from "../../assembly/routine.js";
import { blocksOf, type Call, TASK } from "../../call.js";
import { combineLanes } from "../rows.js";
import { i8x16, i16x8 } from "./narrow.js";

/** Where a rounded block's three floats are, from the end of its codes. */
export const TAIL = { scale: 0, offset: 4, total: 8, bytes: 12 };

const ROUNDING_COST = 4;
const LARGEST_CODE = 127;
/** Keeps the scale of a block of equal values from being zero. */
const LEAST_RANGE = 1e-30;
/** Adding this rounds a float to a whole number, which it leaves in the lowest bits. */
const ROUNDER = 1.5 * 2 ** 23;

type Form = { isSigned: boolean; factors: { start: Int; blocks: Int } | null } & Record<
  "source" | "target" | "block" | "blockAsFloat",
  Int
>;

/** A row of this call is a block. */
export function round(call: Call, _kernel: Kernel, { inputs, output, matrix }: Step<"round">): Call {
  const { block, width } = matrix;
  const [x, factors] = inputs as [Tensor, Tensor?];
  const form: Form = {
    isSigned: matrix.kind === "int4",
    factors: factors ? { start: call.start(factors), blocks: call.int(width / block) } : null,
    source: call.start(x),
    target: call.start(output),
    block: call.int(block),
    blockAsFloat: call.bits(block, "float32"),
  };
  return call.define(write, form, blocksOf(sizeOf(x.shape) / block, block, ROUNDING_COST, false));
}

function firstFactor({ start, blocks }: NonNullable<Form["factors"]>, block: Int, blockBytes: Int): Int {
  const inRow = i32.sub(block, i32.mul(i32.div(block, blocks), blocks));
  return i32.step(start, inRow, blockBytes);
}

function write(f: Routine, form: Form): void {
  const { add, div, max, min, mul, sub } = f32x4;
  const sourceBytes = f.int(i32.mul(form.block, 4));
  f.count(TASK.firstRow, TASK.endRow, 1, (block) => {
    const start = f.int(i32.step(form.source, block, sourceBytes));
    const end = f.int(i32.add(start, sourceBytes));
    const toFactors = form.factors && f.int(i32.sub(firstFactor(form.factors, block, sourceBytes), start));
    const fourAt = (address: Int, offset: number): Vector => {
      const values = v128.load(address, offset);
      return f.vector(toFactors ? mul(values, v128.load(i32.add(address, toFactors), offset)) : values);
    };
    const eachEight = (body: (values: Vector[]) => void): void =>
      f.count(start, end, 32, (address) => body([fourAt(address, 0), fourAt(address, 16)]));

    const lowest = fourAt(start, 0);
    const highest = f.vector(lowest);
    eachEight((values) => {
      f.set(lowest, min(lowest, min(at(values, 0), at(values, 1))));
      f.set(highest, max(highest, max(at(values, 0), at(values, 1))));
    });
    if (form.isSigned) f.set(highest, max(highest, f32x4.neg(lowest)));
    else combineLanes(f, lowest, min);
    combineLanes(f, highest, max);
    const offset = form.isSigned ? f.floats(0) : lowest;
    const range = f.vector(max(sub(highest, offset), f.floats(LEAST_RANGE)));
    const perUnit = f.vector(div(f.floats(LARGEST_CODE), range));

    const cursor = f.int(i32.step(form.target, block, i32.add(form.block, TAIL.bytes)));
    const sum = f.vector(f.floats(0));
    eachEight((values) => {
      const shifted = values.map((x) => f.vector(add(mul(sub(x, offset), perUnit), f.floats(ROUNDER))));
      const [first, second] = shifted.map((x) => sub(x, f.floats(ROUNDER))) as [Vector, Vector];
      f.set(sum, add(sum, add(first, second)));
      const codes = shifted.map((x) => i32x4.sub(x, f.floats(ROUNDER)));
      const shorts = f.vector(i16x8.narrow(at(codes, 0), at(codes, 1)));
      f.emit(i8x16.storeEight(cursor, i8x16.narrow(shorts, shorts)));
      f.advance(cursor, 8);
    });
    combineLanes(f, sum, add);

    // If any value is not finite the sum is NaN, and through the scale so is all that the block goes into.
    const scale = f.vector(add(mul(range, f.floats(1 / LARGEST_CODE)), mul(sum, f.floats(0))));
    const total = add(mul(scale, sum), mul(offset, i32x4.splat(form.blockAsFloat)));
    f.emit(v128.storeLane(i32.add(cursor, TAIL.scale), scale, 0));
    f.emit(v128.storeLane(i32.add(cursor, TAIL.offset), offset, 0));
    f.emit(v128.storeLane(i32.add(cursor, TAIL.total), total, 0));
  });
}
