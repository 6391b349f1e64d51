// A row of floats for each column of an encoded matrix. One word holds four channels of it, or in int4 twice four.
import type { Matrix } from "../../../plan/encoded.js";
import type { Kernel } from "../../../plan/fusion.js";
import type { Step } from "../../../plan/schedule.js";
import type { Tensor } from "../../../plan/tensor.js";
import { f32x4, type Int, i32, i32x4, type Vector, v128 } from "../../assembly/instructions.js";
import type { Routine } from "../../assembly/routine.js";
import { blocksOf, type Call } from "../../call.js";
import { costOf, type Sweep, sweep, sweepOf } from "../fused-steps.js";
import { floatsOfBytes, LINE_BYTES, LOW_HALVES, loadHalves, scaleAndZero } from "./narrow.js";

const DECODING_COST = 8;

interface Form extends Sweep, Pick<Matrix, "kind"> {
  words: Int;
  lanes: Int | null;
  /** Of a panel, or in float16 of a row. */
  storedBytes: Int;
  block: Int;
  blockLines: Int;
}

export function decode(call: Call, kernel: Kernel, { inputs, matrix }: Step<"decode">): Call {
  const [words, lanes] = inputs as [Tensor, Tensor?];
  const width = matrix.taps * matrix.width;
  const form: Form = {
    ...sweepOf(call, kernel, width),
    kind: matrix.kind,
    words: call.start(words),
    lanes: lanes ? call.start(lanes) : null,
    storedBytes: call.int(matrix.kind === "float16" ? 2 * width : matrix.lines * LINE_BYTES),
    block: call.int(matrix.block),
    blockLines: call.int(1 + matrix.blockLines),
  };
  return call.define(write, form, blocksOf(kernel.size / width, width, DECODING_COST + costOf(form.fused)));
}

function write(f: Routine, form: Form): void {
  sweep(f, form, (row) => {
    if (form.kind === "float16") {
      const start = f.int(i32.step(form.words, row, form.storedBytes));
      return (channel) => loadHalves(f, i32.step(start, channel, 2));
    }
    const panel = form.lanes ? row : i32.div(row, 8);
    const lane = i32.and(form.lanes ? i32.load(i32.step(form.lanes, row, 4)) : row, 7);
    const start = f.int(i32.step(i32.step(form.words, panel, form.storedBytes), lane, 4));
    return (channel) => decodeFour(f, form, (line) => v128.loadSplat(i32.step(start, line, LINE_BYTES)), channel);
  });
}

/** `wordIn` gives the column's word in a line, in every lane. */
function decodeFour(f: Routine, form: Form, wordIn: (line: Int | number) => Vector, channel: Int): Vector {
  const block = f.int(i32.div(channel, form.block));
  if (form.kind === "int8") {
    const codes = floatsOfBytes(wordIn(i32.add(i32.add(block, 3), i32.div(channel, 4))));
    return f32x4.mul(f32x4.sub(codes, wordIn(1)), wordIn(0));
  }
  const { scale, zero } = scaleAndZero(f, f.vector(wordIn(i32.mul(block, form.blockLines))));
  const word = wordIn(i32.add(i32.add(block, 1), i32.div(channel, 8)));
  const codes = floatsOfBytes(v128.and(i32x4.shiftRight(word, i32.and(channel, 4)), f.integers(LOW_HALVES)));
  return f32x4.mul(f32x4.sub(codes, zero), scale);
}
