// Pooling, and what resizing shares with it. A row of the output is a pixel. What it reads along each axis is looked up in a table.
//
// The tables are made while planning, so a routine knows nothing of strides, padding or rounding. For a pool of 3 with a
// stride of 2, on 5 pixels padded by one at each end, an axis has these entries:
//
//   output pixel     0          1          2
//   entry            0, 2, 2    1, 4, 3    3, 5, 2        where its window starts and ends, and how long that is
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { f32x4, type Int, i32, type Vector, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { blocksOf, type Call } from "../call.js";
import { combine } from "../expressions.js";
import { costOf, type Sweep, sweep, sweepOf } from "./fused-steps.js";

/** Two of the input's positions, and a number. */
type Entry = [low: number, high: number, amount: number];

interface Axis {
  /** An `Entry` for each of the output's positions, with the input's in bytes. */
  table: Int;
  length: Int;
  stride: Int;
}

export interface Form extends Sweep {
  image: Int;
  itemBytes: Int;
  axes: Axis[];
}

export function formOf(
  call: Call,
  kernel: Kernel,
  step: Step,
  entryOf: (axis: number, position: number) => Entry,
): Form {
  const image = at(step.inputs, 0);
  const [, height = 0, width = 0, channels = 0] = image.shape;
  const axes = [width * channels, channels].map((stride, axis): Axis => {
    const entries = times(at(step.output.shape, axis + 1), (position) => entryOf(axis, position));
    const words = Int32Array.from(entries.flatMap(([low, high]) => [4 * stride * low, 4 * stride * high, 0]));
    const amounts = new Float32Array(words.buffer);
    for (const [position, [, , amount]] of entries.entries()) amounts[3 * position + 2] = amount;
    const table = call.address(call.places.holding(words));
    return { table, length: call.int(entries.length), stride: call.int(4 * stride) };
  });
  const itemBytes = call.int(4 * height * width * channels);
  return { ...sweepOf(call, kernel, channels), image: call.start(image), itemBytes, axes };
}

interface Span {
  low: Int;
  high: Int;
  amount: Vector;
}

export function locate(f: Routine, { image, itemBytes, axes }: Form, pixel: Int): { start: Int; y: Span; x: Span } {
  let rest = pixel;
  const [x, y] = axes.toReversed().map(({ table, length }): Span => {
    const outer = f.int(i32.div(rest, length));
    const entry = f.int(i32.step(table, i32.sub(rest, i32.mul(outer, length)), 12));
    rest = outer;
    return { low: f.int(i32.load(entry)), high: f.int(i32.load(entry, 4)), amount: f.vector(v128.loadSplat(entry, 8)) };
  }) as [Span, Span];
  return { start: f.int(i32.step(image, rest, itemBytes)), y, x };
}

export const define = (
  call: Call,
  { size }: Kernel,
  channels: number,
  cost: number,
  writer: typeof writeMaximum,
  form: Form,
) => call.define(writer, form, blocksOf(size / channels, channels, cost + costOf(form.fused)));

/** An entry is the start and end of the window's part within the image, and that part's length. */
export function pool(call: Call, kernel: Kernel, step: Step<"pool">): Call {
  const { shape } = at(step.inputs, 0);
  const form = formOf(call, kernel, step, (axis, position) => {
    const { size, stride, padBefore } = at(step.window, axis);
    const start = position * stride - padBefore;
    const low = Math.max(start, 0);
    const high = Math.min(start + size, at(shape, axis + 1));
    return [low, high, high - low];
  });
  const cost = 4 * at(step.window, 0).size * at(step.window, 1).size;
  return define(call, kernel, at(shape, 3), cost, step.isAverage ? writeAverage : writeMaximum, form);
}

const pooling = (isAverage: boolean) => (f: Routine, form: Form) =>
  sweep(f, form, (pixel) => {
    const { start, y, x } = locate(f, form, pixel);
    const each = ({ low, high }: Span, axis: number, body: (offset: Int) => void): void =>
      f.when(i32.lt(low, high), () => f.count(low, high, at(form.axes, axis).stride, body));
    return (column) => {
      const total = f.vector(f.floats(isAverage ? 0 : -Infinity));
      each(y, 0, (down) => {
        const line = f.int(i32.step(i32.add(start, down), column, 4));
        each(x, 1, (across) => {
          const value = f.vector(v128.load(i32.add(line, across)));
          f.set(total, combine(f, isAverage ? "Add" : "Maximum", total, value, "float32"));
        });
      });
      return isAverage ? f32x4.div(total, f32x4.mul(y.amount, x.amount)) : total;
    };
  });

const writeAverage = pooling(true);
const writeMaximum = pooling(false);
