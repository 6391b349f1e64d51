// The filter's side of Winograd's method: once in JavaScript for a weight of floats, and on each run for a decoded one.
import { at, times } from "../../arrays.js";
import { rowMajor } from "../../plan/layout.js";
import type { Tensor } from "../../plan/tensor.js";
import { f32x4, type Int, i32, type Vector, v128, type Whole } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { blocksOf, type Call, type Packing, type Region, TASK } from "../call.js";
import { loadLanes } from "./fused-steps.js";
import { Panels } from "./panels.js";

/** Multiply-adds that take as long as one channel of one panel. */
const TRANSFORM_COST = 600;

/** G g Gᵀ, as the panels of a matrix with a row for each position and channel. */
export function transformed({ shape, strides, offset }: Tensor): Packing {
  const [, , channels = 0, filters = 0] = shape;
  const [down = 0, across = 0, deep = 0, along = 0] = strides;
  const panels = new Panels(rowMajor([16 * channels, filters]), 0);
  return {
    key: JSON.stringify([shape, strides, offset]),
    size: panels.size,
    pack(source, packed) {
      const taps = new Float32Array(source.buffer, source.byteOffset, source.length);
      const size = channels * filters;
      const matrix = new Float32Array(16 * size);
      for (let channel = 0; channel < channels; channel++) {
        const first = offset + channel * deep;
        const place = channel * filters;
        for (let x = 0; x < 3; x++) {
          spread(taps, first + x * across, down, along, matrix, place + x * size, 4 * size, filters);
        }
        for (let line = place; line < matrix.length; line += 4 * size) {
          spread(matrix, line, size, 1, matrix, line, size, filters);
        }
      }
      panels.pack(new Int32Array(matrix.buffer), packed);
    },
  };
}

/** G times three taps that are `step` apart, for each of `count` filters that are `along` apart. */
function spread(
  from: Float32Array,
  first: number,
  step: number,
  along: number,
  to: Float32Array,
  place: number,
  gap: number,
  count: number,
): void {
  for (let source = first, target = place; target < place + count; source += along, target++) {
    const a = from[source] as number;
    const b = from[source + step] as number;
    const c = from[source + 2 * step] as number;
    to[target] = a;
    to[target + gap] = (a + b + c) / 2;
    to[target + 2 * gap] = (a - b + c) / 2;
    to[target + 3 * gap] = c;
  }
}

type Form = { along: Whole } & Record<
  "source" | "down" | "across" | "deep" | "lastColumn" | "channels" | "target",
  Int
>;

/** Writes what `transformed` does. A row of this call is a panel, and a column is a channel. */
export function transforming(call: Call, filter: Tensor, target: Region, offset: number): Call {
  const [, , channels = 0, filters = 0] = filter.shape;
  const bytesAlong = (axis: number): Int => call.int(4 * at(filter.strides, axis));
  const form: Form = {
    source: call.start(filter),
    down: bytesAlong(0),
    across: bytesAlong(1),
    deep: bytesAlong(2),
    along: call.stride(at(filter.strides, 3)),
    lastColumn: call.int(filters - 4),
    channels: call.int(channels),
    target: call.address(target, offset),
  };
  return call.define(write, form, blocksOf(Math.ceil(filters / 8), channels, TRANSFORM_COST));
}

function write(f: Routine, form: Form): void {
  const { add, mul, sub } = f32x4;
  const spreadTaps = (taps: Vector[]): Vector[] => {
    const [a, b, c] = taps as [Vector, Vector, Vector];
    return [a, ...[add, sub].map((join) => f.vector(mul(add(join(a, b), c), f.floats(0.5)))), c];
  };
  const positionBytes = f.int(i32.mul(form.channels, 32));
  f.count(TASK.firstRow, TASK.endRow, 1, (panel) => {
    f.count(TASK.firstColumn, TASK.endColumn, 1, (channel) => {
      f.count(0, 8, 4, (lane) => {
        const column = i32.min(f.int(i32.step(lane, panel, 8)), form.lastColumn);
        const start = f.int(i32.step(i32.step(form.source, channel, form.deep), column, form.along));
        const tap = (y: number, x: number): Vector => {
          const first = f.int(i32.step(i32.step(start, y, form.down), x, form.across));
          return f.vector(loadLanes(4, form.along, (each) => i32.step(first, each, form.along)));
        };
        const columns = times(3, (x) => spreadTaps(times(3, (y) => tap(y, x))));
        const firstRow = i32.step(channel, panel, i32.mul(form.channels, 16));
        const cursor = f.int(i32.step(i32.step(form.target, firstRow, 32), lane, 4));
        for (let y = 0; y < 4; y++) {
          for (const value of spreadTaps(columns.map((each) => at(each, y)))) {
            f.emit(v128.store(cursor, value));
            f.advance(cursor, positionBytes);
          }
        }
      });
    });
  });
}
