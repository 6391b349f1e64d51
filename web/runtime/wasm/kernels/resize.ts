// Resizing, by the tables of images.ts.
import { at } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { f32x4, i32, type Vector, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import type { Call } from "../call.js";
import { sweep } from "./fused-steps.js";
import { define, type Form, formOf, locate } from "./images.js";

const { fround } = Math;

/** An entry is the two nearest positions, and the second's share. They are rounded as in TensorFlow. */
export function resize(call: Call, kernel: Kernel, step: Step<"resize">): Call {
  const { shape } = at(step.inputs, 0);
  const { isNearest, scales, shift, rounds } = step;
  const form = formOf(call, kernel, step, (axis, position) => {
    const within = (index: number): number => Math.min(index, at(shape, axis + 1) - 1);
    const source = fround((position + shift) * fround(at(scales, axis)));
    if (isNearest) return [within(rounds ? Math.round(source) : Math.floor(source)), 0, 0];
    const point = Math.max(fround(source - shift), 0);
    return [within(Math.floor(point)), within(Math.ceil(point)), point % 1];
  });
  return define(call, kernel, at(shape, 3), isNearest ? 4 : 16, isNearest ? writeNearest : writeBilinear, form);
}

function writeNearest(f: Routine, form: Form): void {
  sweep(f, form, (pixel) => {
    const { start, y, x } = locate(f, form, pixel);
    const source = f.int(i32.add(start, i32.add(y.low, x.low)));
    return (column) => v128.load(i32.step(source, column, 4));
  });
}

function writeBilinear(f: Routine, form: Form): void {
  const between = (from: Vector, to: Vector, share: Vector): Vector => {
    const first = f.vector(from);
    return f.multiplyAdd(f32x4.sub(to, first), share, first);
  };
  sweep(f, form, (pixel) => {
    const { start, y, x } = locate(f, form, pixel);
    const corners = [y.low, y.high].map((down) =>
      [x.low, x.high].map((by) => f.int(i32.add(start, i32.add(down, by)))),
    );
    return (column) => {
      const [top, bottom] = corners.map((line) => {
        const [left, right] = line.map((corner) => v128.load(i32.step(corner, column, 4))) as [Vector, Vector];
        return between(left, right, x.amount);
      }) as [Vector, Vector];
      return between(top, bottom, y.amount);
    };
  });
}
