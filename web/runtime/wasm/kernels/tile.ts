// The inner loop of every product. A tile of the output stays in registers while the shared axis is walked.
//
// A full tile is five rows by one panel of eight columns. Each step along the shared axis loads the panel's row, as two
// vectors, and then for each left row spreads one element over a vector:
//
//   sums[row][0] += left[row][k] × panel[k][0 … 3]
//   sums[row][1] += left[row][k] × panel[k][4 … 7]
//
// So seven loads feed ten multiply-adds, and nothing is stored until the tile is done.
import { at, times } from "../../arrays.js";
import type { Extent } from "../../plan/layout.js";
import { type Int, i32, type Vector, v128, type Whole } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import type { Call } from "../call.js";
import { eachOffset, type Offsets, offsetsOf } from "./windows.js";

/** With two vectors each, ten sums and three operands fit in the fifteen registers that V8 has on x86. */
export const TILE_ROWS = 5;
/** How many steps along the shared axis one turn of the loop takes: the first of these that divides its length. */
const UNROLLINGS = [4, 3, 2, 1];

/** How each batch item's rows are cut into tiles. */
export interface RowTiles {
  height: number;
  /** These two are for each batch item. */
  rows: Int;
  count: Int;
}

export function rowTilesOf(call: Call, rows: number): RowTiles {
  // Sixteen rows take four tiles either way, and lower ones are quicker.
  const height = Math.ceil(rows / Math.ceil(rows / TILE_ROWS));
  return { height, rows: call.int(rows), count: call.int(Math.ceil(rows / height)) };
}

/** Tiles and rows count through all batch items. Rows past an item's end repeat its last, and store the same again. */
export function rowsOfTile(f: Routine, tiles: RowTiles, tile: Int): { item: Int; rows: Int[] } {
  const item = f.int(i32.div(tile, tiles.count));
  const itemStart = f.int(i32.mul(item, tiles.rows));
  const first = f.int(i32.step(itemStart, i32.sub(tile, i32.mul(item, tiles.count)), tiles.height));
  const last = f.int(i32.add(itemStart, i32.sub(tiles.rows, 1)));
  return { item, rows: times(tiles.height, (row) => f.int(i32.min(i32.add(first, row), last))) };
}

export interface Multiplication {
  /** A left row is several runs of evenly spaced elements: one for each line of a window. */
  runs: Offsets;
  /** Of a panel, for one run. */
  runBytes: Int;
  leftStride: Whole;
  /** Steps for each turn of the loop. */
  unrolled: number;
  /** In a panel. */
  vectors: number;
}

/** `row` is the layout of a left row. */
export function multiplicationOf(call: Call, row: readonly Extent[], vectors: number): Multiplication {
  const [length, stride] = row.at(-1) ?? [1, 1];
  return {
    runs: offsetsOf(call, row.slice(0, -1)),
    runBytes: call.int(16 * vectors * length),
    leftStride: call.stride(stride),
    unrolled: stride === 1 ? (UNROLLINGS.find((each) => length % each === 0) as number) : 1,
    vectors,
  };
}

/** The tile's sums, by row and vector. It moves `rights` to their panels' ends. */
export function multiply(f: Routine, form: Multiplication, lefts: Int[], rights: Int[]): Vector[][] {
  const { vectors, unrolled, leftStride } = form;
  const sums = lefts.map(() => times(rights.length * vectors, () => f.vector(v128.const(new Int32Array(4)))));
  eachOffset(f, form.runs, (offset) => {
    const cursors = lefts.map((left) => f.int(i32.add(left, offset)));
    const end = f.int(i32.add(at(rights, 0), form.runBytes));
    f.repeat(() => {
      for (let turn = 0; turn < unrolled; turn++) {
        const bs = rights.flatMap((right) =>
          times(vectors, (vector) => v128.load(right, 16 * (turn * vectors + vector))),
        );
        const held = lefts.length > 1 ? bs.map((b) => f.vector(b)) : bs;
        for (const [row, cursor] of cursors.entries()) {
          const a = f.vector(v128.loadSplat(cursor, 4 * turn));
          for (const [vector, sum] of at(sums, row).entries()) f.set(sum, f.multiplyAdd(a, at(held, vector), sum));
        }
      }
      for (const cursor of cursors) f.advance(cursor, unrolled > 1 ? 4 * unrolled : leftStride);
      for (const right of rights) f.advance(right, 16 * vectors * unrolled);
      return i32.ne(at(rights, 0), end);
    });
  });
  return sums;
}
