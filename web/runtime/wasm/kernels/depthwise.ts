// Depthwise convolutions. Several pixels of a line are computed together, as they share their weights and most of their input.
//
// A tile is seven pixels of four channels. With a window of 3 and a stride of 1, each line of the window loads three
// weights and nine input pixels, for 21 multiply-adds: input pixel 2 meets tap 2 of output pixel 0, tap 1 of pixel 1 and
// tap 0 of pixel 2. `reaches` lists those meetings.
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { extentsOf } from "../../plan/layout.js";
import { windowsOf } from "../../plan/ops/windows.js";
import type { Sliding } from "../../plan/primitives.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { type Int, i32, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { addressIn, blocksOf, type Call, TASK, type Walk } from "../call.js";
import { costOf, eachVector, FusedRow, type Sweep, sweepOf } from "./fused-steps.js";
import { eachOffset, type Offsets, offsetsOf } from "./windows.js";

const TILE_PIXELS = 7;
/** A wider window's taps are walked in a loop. */
const WIDEST_UNROLLED = 7;

interface Form extends Sweep {
  /** For each pixel of a tile and each tap that is written out, which of the input's pixels it meets. */
  reaches: number[][];
  image: Int;
  lines: Walk;
  lineLength: Int;
  lineTiles: Int;
  stride: number;
  pixelBytes: Int;
  /** The taps that are not written out. */
  loops: Offsets;
  filter: Int;
}

export function depthwise(call: Call, kernel: Kernel, { inputs, output, window }: Step<"depthwise">): Call {
  const [image, filter] = inputs as [Tensor, Tensor];
  const windows = windowsOf(image, window, output.shape);
  const [, , length = 0, channels = 0] = output.shape;
  const part = (from: number, to: number) =>
    extentsOf({ shape: windows.shape.slice(from, to), strides: windows.strides.slice(from, to) });
  const { size, stride, dilation } = window[1] as Sliding;
  const isUnrolled = size <= WIDEST_UNROLLED;
  const pixels = Math.min(TILE_PIXELS, length);
  const tiles = Math.ceil(length / pixels);
  const form: Form = {
    ...sweepOf(call, kernel, channels),
    reaches: times(pixels, (pixel) => times(isUnrolled ? size : 1, (tap) => pixel * stride + tap * dilation)),
    image: call.start(windows),
    lines: call.walk(part(0, 2)),
    lineLength: call.int(length),
    lineTiles: call.int(tiles),
    stride,
    pixelBytes: call.int(4 * channels),
    loops: offsetsOf(call, part(3, isUnrolled ? 4 : 5)),
    filter: call.start(filter),
  };
  const cost = pixels * (2 * at(window, 0).size * size + costOf(form.fused));
  return call.define(write, form, blocksOf((kernel.size / channels / length) * tiles, channels, cost));
}

function write(f: Routine, form: Form): void {
  const { reaches, pixelBytes } = form;
  f.count(TASK.firstRow, TASK.endRow, 1, (tile) => {
    const line = f.int(i32.div(tile, form.lineTiles));
    const wanted = f.int(i32.mul(i32.sub(tile, i32.mul(line, form.lineTiles)), reaches.length));
    const x = f.int(i32.min(wanted, i32.sub(form.lineLength, reaches.length)));
    const corner = f.int(i32.step(addressIn(f, form.image, form.lines, line), i32.mul(x, form.stride), pixelBytes));
    const first = f.int(i32.step(x, line, form.lineLength));
    const fusedRows = reaches.map((_, pixel) => new FusedRow(f, form.fused, f.int(i32.add(first, pixel))));

    eachVector(f, form.lastColumn, (column) => {
      const sums = reaches.map(() => f.vector(v128.const(new Int32Array(4))));
      const start = f.int(i32.step(corner, column, 4));
      const filter = f.int(i32.step(form.filter, column, 4));
      eachOffset(f, form.loops, (offset) => {
        const weights = at(reaches, 0).map(() => {
          const weight = f.vector(v128.load(filter));
          f.advance(filter, pixelBytes);
          return weight;
        });
        const cursor = f.int(i32.add(start, offset));
        let reached = 0;
        for (const reach of [...new Set(reaches.flat())].sort((a, b) => a - b)) {
          if (reach) f.set(cursor, i32.step(cursor, reach - reached, pixelBytes));
          reached = reach;
          const value = f.vector(v128.load(cursor));
          for (const [pixel, sum] of sums.entries()) {
            const weight = weights[at(reaches, pixel).indexOf(reach)];
            if (weight) f.set(sum, f.multiplyAdd(value, weight, sum));
          }
        }
      });
      for (const [pixel, fused] of fusedRows.entries()) fused.finish(column, at(sums, pixel));
    });
  });
}
