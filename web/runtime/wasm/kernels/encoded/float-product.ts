// A product of floats and encoded weights. A task first decodes its few panels into memory of its thread's own, where they
// stay in a cache, and then goes on as product.ts does.
import { at, times } from "../../../arrays.js";
import type { Matrix } from "../../../plan/encoded.js";
import type { Kernel } from "../../../plan/fusion.js";
import type { Step } from "../../../plan/schedule.js";
import type { Tensor } from "../../../plan/tensor.js";
import { f32x4, type Int, i32, i32x4, type Vector, v128 } from "../../assembly/instructions.js";
import type { Routine } from "../../assembly/routine.js";
import { type Call, TASK } from "../../call.js";
import { eachTile, extentsIn, type Tiling, tilingOf } from "../product.js";
import { type Multiplication, multiplicationOf, multiply } from "../tile.js";
import { LINE_BYTES, loadHalves, scaleAndZero } from "./narrow.js";

/** A task takes so many tiles of rows, or all, so that decoding is a small part of it. */
const LEAST_TILES = 64;

interface Form extends Tiling, Multiplication, Pick<Matrix, "kind"> {
  words: Int;
  /** Of a panel as it is stored, or in float16 of a row. */
  storedBytes: Int;
  /** Of a block's codes. */
  blockBytes: Int;
  scratchBytes: Int;
}

export function floatProduct(call: Call, kernel: Kernel, step: Step<"encodedProduct">): Call {
  const [left, words] = step.inputs as [Tensor, Tensor];
  const { matrix, depth } = step;
  const columns = at(step.output.shape, -1);
  const rowRank = step.output.shape.length - 1;
  const panelBytes = depth * LINE_BYTES;
  const [tiling, blocks] = tilingOf(call, kernel, left, rowRank, {
    columns,
    vectors: 2,
    count: columns / 8,
    batchExtents: [],
    region: call.places.spare(0),
    panelBytes,
    work: depth,
  });
  const scratchBytes = blocks.columnStep * panelBytes;
  call.places.spare(call.places.threads * scratchBytes);
  const form: Form = {
    ...tiling,
    ...multiplicationOf(call, extentsIn(left, rowRank), 2),
    kind: matrix.kind,
    words: call.start(words),
    storedBytes: call.int(matrix.kind === "float16" ? 2 * matrix.columns : matrix.lines * LINE_BYTES),
    blockBytes: call.int(matrix.blockLines * LINE_BYTES),
    scratchBytes: call.int(scratchBytes),
  };
  return call.define(write, form, { ...blocks, rowStep: Math.max(blocks.rowStep, LEAST_TILES) });
}

function write(f: Routine, form: Form): void {
  const own = f.int(i32.step(form.right, TASK.thread, form.scratchBytes));
  // Where panel 0 would be, if the task's own are at the start of that memory.
  const right = f.int(i32.sub(own, i32.mul(TASK.firstColumn, form.panelBytes)));
  if (form.kind === "float16") decodeHalves(f, form, own);
  else f.count(TASK.firstColumn, TASK.endColumn, 1, (panel) => decodePanel(f, form, panel, right));
  eachTile(f, { ...form, right }, (lefts, rights) => multiply(f, form, lefts, rights));
}

/** Row by row, as they are stored. Columns past the last take what follows it, and their sums are never used. */
function decodeHalves(f: Routine, form: Form, own: Int): void {
  const row = f.int(i32.step(form.words, TASK.firstColumn, 16));
  const rowBytes = f.int(i32.mul(i32.sub(TASK.endColumn, TASK.firstColumn), 16));
  f.count(0, form.panelBytes, LINE_BYTES, (line) => {
    const target = f.int(i32.add(own, line));
    f.count(0, rowBytes, 16, (offset) => {
      const source = f.int(i32.add(row, offset));
      for (const half of [0, 1]) f.emit(v128.store(target, loadHalves(f, source, 8 * half), 16 * half));
      f.advance(target, form.panelBytes);
    });
    f.advance(row, form.storedBytes);
  });
}

function decodePanel(f: Routine, form: Form, panel: Int, right: Int): void {
  const isInt8 = form.kind === "int8";
  const start = f.int(i32.step(form.words, panel, form.storedBytes));
  const end = f.int(i32.add(start, form.storedBytes));
  const source = f.int(i32.add(start, isInt8 ? 2 * LINE_BYTES : 0));
  const target = f.int(i32.step(right, panel, form.panelBytes));
  const codeOf = (word: Vector, channel: number): Vector =>
    isInt8
      ? i32x4.shiftRight(i32x4.shiftLeft(word, 24 - 8 * channel), 24)
      : v128.and(i32x4.shiftRight(word, 8 * (channel % 4) + 4 * (channel >> 2)), f.integers(15));
  const lineChannels = isInt8 ? 4 : 8;

  f.repeat(() => {
    const settings = times(2, (half) =>
      isInt8
        ? { scale: f.vector(v128.load(start, 16 * half)), zero: f.vector(v128.load(start, LINE_BYTES + 16 * half)) }
        : scaleAndZero(f, v128.load(source, 16 * half)),
    );
    f.advance(source, LINE_BYTES);
    const blockEnd = f.int(i32.add(source, form.blockBytes));
    f.repeat(() => {
      for (const [half, { scale, zero }] of settings.entries()) {
        const word = f.vector(v128.load(source, 16 * half));
        for (let channel = 0; channel < lineChannels; channel++) {
          const value = f32x4.mul(f32x4.sub(f32x4.fromIntegers(codeOf(word, channel)), zero), scale);
          f.emit(v128.store(target, value, channel * LINE_BYTES + 16 * half));
        }
      }
      f.advance(source, LINE_BYTES);
      f.advance(target, lineChannels * LINE_BYTES);
      return i32.ne(source, blockEnd);
    });
    return i32.ne(source, end);
  });
}
