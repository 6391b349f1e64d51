// A product of rounded rows and integer weights. Its tiles are those of product.ts, but each lane takes four steps along
// the shared axis at once: a word of the left row is spread over a vector, and meets a word of each of four columns.
//
// The sums of one block are integers. At the block's end they become floats, with the row's scale, offset and total:
//
//   int8   sum += scale × dot + offset × Σ codes - total × zero        and at the very end, × the column's scale
//   int4   sum += (scale × dot - total × zero) × the block's own scale
import { at, times } from "../../../arrays.js";
import type { Matrix } from "../../../plan/encoded.js";
import type { Kernel } from "../../../plan/fusion.js";
import type { Step } from "../../../plan/schedule.js";
import type { Tensor } from "../../../plan/tensor.js";
import { f32x4, type Int, i32, i32x4, type Vector, v128 } from "../../assembly/instructions.js";
import type { Routine } from "../../assembly/routine.js";
import type { Call } from "../../call.js";
import { eachTile, extentsIn, type Tiling, tilingOf } from "../product.js";
import { eachOffset, type Offsets, offsetsOf } from "../windows.js";
import { i8x16, i16x8, LINE_BYTES, LOW_HALVES, scaleAndZero } from "./narrow.js";
import { TAIL } from "./round.js";

/** How many of its multiply-adds take as long as one of floats. */
const SPEED_UP = 3;
/** How many lines one turn of the loop takes: the first of these that divides a block's. */
const UNROLLINGS = [4, 2, 1];

interface Form extends Tiling, Pick<Matrix, "kind" | "hasZeros"> {
  /** A left row is several runs of blocks: one for each line of a window. */
  runs: Offsets;
  runBytes: Int;
  /** Null if one turn of the loop takes a whole block. */
  blockBytes: Int | null;
  unrolled: number;
}

export function integerProduct(call: Call, kernel: Kernel, step: Step<"encodedProduct">): Call {
  const [left, words] = step.inputs as [Tensor, Tensor];
  const { kind, hasZeros, lines, block, blockLines } = step.matrix;
  const columns = at(step.output.shape, -1);
  const rowRank = step.output.shape.length - 1;
  const [tiling, blocks] = tilingOf(call, kernel, left, rowRank, {
    columns,
    vectors: 2,
    count: columns / 8,
    batchExtents: [],
    region: call.places.of(words),
    panelBytes: lines * LINE_BYTES,
    work: step.depth / SPEED_UP,
    // These panels are so short that several lie in one page of memory, where a processor reads ahead for only one of them.
    mostPanels: 1,
  });
  const row = extentsIn(left, rowRank);
  const unrolled = UNROLLINGS.find((each) => blockLines % each === 0) as number;
  const form: Form = {
    ...tiling,
    kind,
    hasZeros,
    runs: offsetsOf(call, row.slice(0, -1)),
    runBytes: call.int(4 * at(row, -1)[0]),
    blockBytes: unrolled < blockLines ? call.int(block) : null,
    unrolled,
  };
  return call.define(write, form, blocks);
}

function write(f: Routine, form: Form): void {
  eachTile(f, form, (lefts, rights) => multiply(f, form, lefts, rights));
}

/** A line's vectors in each of the panels. */
const vectorsAt = (starts: Int[], line: number): Vector[] =>
  starts.flatMap((start) => times(2, (half) => v128.load(start, line * LINE_BYTES + 16 * half)));

function multiply(f: Routine, form: Form, lefts: Int[], panels: Int[]): Vector[][] {
  const zeroed = (): Vector[][] =>
    lefts.map(() => times(2 * panels.length, () => f.vector(v128.const(new Int32Array(4)))));
  const sums = zeroed();
  const rights = panels.map((panel) => f.int(i32.add(panel, form.kind === "int8" ? 2 * LINE_BYTES : 0)));
  eachOffset(f, form.runs, (offset) => {
    const cursors = lefts.map((left) => f.int(i32.add(left, offset)));
    const runEnd = f.int(i32.add(at(cursors, 0), form.runBytes));
    f.repeat(() => {
      const firstLines = rights.map((right) => f.int(right));
      for (const right of rights) f.advance(right, LINE_BYTES);
      const dots = zeroed();
      if (form.blockBytes) {
        const blockEnd = f.int(i32.add(at(cursors, 0), form.blockBytes));
        f.repeat(() => {
          addLines(f, form, cursors, rights, dots);
          return i32.ne(at(cursors, 0), blockEnd);
        });
      } else addLines(f, form, cursors, rights, dots);

      for (const [vector, first] of vectorsAt(firstLines, 0).entries()) {
        const include = blockEnding(f, form, f.vector(first), at(vectorsAt(panels, 1), vector));
        for (const [row, tail] of cursors.entries())
          include(at(at(sums, row), vector), at(at(dots, row), vector), tail);
      }
      for (const cursor of cursors) f.advance(cursor, TAIL.bytes);
      return i32.ne(at(cursors, 0), runEnd);
    });
  });
  if (form.kind === "int4") return sums;
  const scales = vectorsAt(panels, 0);
  return sums.map((row) => row.map((sum, vector) => f32x4.mul(sum, at(scales, vector))));
}

/** One turn of the loop. It moves `cursors` and `rights` on. */
function addLines(f: Routine, { kind, unrolled }: Form, cursors: Int[], rights: Int[], dots: Vector[][]): void {
  const wordsPerLine = kind === "int8" ? 1 : 2;
  for (let word = 0; word < unrolled * wordsPerLine; word++) {
    const weights = vectorsAt(rights, Math.floor(word / wordsPerLine)).map((line) => {
      if (kind === "int8") return operandOf(f, line);
      return operandOf(f, v128.and(word % 2 ? i32x4.shiftRight(line, 4) : line, f.integers(LOW_HALVES)));
    });
    for (const [row, cursor] of cursors.entries()) {
      const codes = operandOf(f, v128.loadSplat(cursor, 4 * word));
      for (const [vector, dot] of at(dots, row).entries()) {
        const weight = at(weights, vector);
        f.set(dot, kind === "int8" ? addDot(f, weight, codes, dot) : addDot(f, codes, weight, dot));
      }
    }
  }
  for (const cursor of cursors) f.advance(cursor, 4 * unrolled * wordsPerLine);
  for (const right of rights) f.advance(right, LINE_BYTES * unrolled);
}

/** Plain SIMD has a dot product only for 16 bits, so there the even bytes and the odd ones each get a vector. */
function operandOf(f: Routine, bytes: Vector): Vector[] {
  const held = f.vector(bytes);
  if (f.isRelaxed) return [held];
  return [i16x8.shiftLeft(held, 8), held].map((high) => f.vector(i16x8.shiftRight(high, 8)));
}

function addDot(f: Routine, signed: Vector[], small: Vector[], sums: Vector): Vector {
  if (f.isRelaxed) return i8x16.relaxedDot(at(signed, 0), at(small, 0), sums);
  return signed.reduce((sum, half, index) => i32x4.add(sum, i16x8.dot(half, at(small, index))), sums);
}

type Ending = (sum: Vector, dot: Vector, tail: Int) => void;

/** For four columns. `first` is from the block's first line, and `zeros` are the columns' own in int8. */
function blockEnding(f: Routine, { kind, hasZeros }: Form, first: Vector, zeros: Vector): Ending {
  const field = (tail: Int, name: keyof typeof TAIL): Vector => v128.loadSplat(tail, TAIL[name]);
  if (kind === "int4") {
    const { scale, zero } = scaleAndZero(f, first);
    const lessZero = f.vector(f32x4.neg(zero));
    return (sum, dot, tail) => {
      const scaled = f32x4.mul(f32x4.fromIntegers(dot), field(tail, "scale"));
      f.set(sum, f.multiplyAdd(f.multiplyAdd(field(tail, "total"), lessZero, scaled), scale, sum));
    };
  }
  return (sum, dot, tail) => {
    f.set(
      sum,
      f.multiplyAdd(field(tail, "offset"), first, f.multiplyAdd(f32x4.fromIntegers(dot), field(tail, "scale"), sum)),
    );
    if (hasZeros) f.set(sum, f32x4.sub(sum, f32x4.mul(field(tail, "total"), zeros)));
  };
}
