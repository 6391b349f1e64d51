// The right side of a product is packed as panels: for each batch item, eight columns at a time, row after row. The
// product then reads it straight through. A weight is packed once, in JavaScript, and anything else on every run.
//
// A panel's row is two vectors of four columns. A vector that would pass the last column is moved back, so a matrix of
// ten columns has these two panels, and no kernel needs code for a rest:
//
//   columns 0 1 2 3  4 5 6 7        columns 6 7 8 9  6 7 8 9
import { at, sizeOf, times } from "../../arrays.js";
import { addressesOf, type Extent, extentsOf, isContiguous, type Layout, rowMajor } from "../../plan/layout.js";
import type { Tensor } from "../../plan/tensor.js";
import { type Int, i32, v128, type Whole } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { addressIn, blocksOf, type Call, type Packing, type Region, TASK, type Walk } from "../call.js";
import { loadLanes } from "./fused-steps.js";

const PACKING_COST = 6;
/** So few rows stay in the nearest cache while all their vectors are taken. */
const ROWS_PACKED_AT_ONCE = 32;

/** Whether it is a weight that is packed once. */
export const isFixed = ({ storage }: Tensor): boolean => Boolean(storage.buffer);

export class Panels implements Packing {
  /** The source's batch items, without the repeats of a broadcast. */
  readonly items: Layout;
  readonly rows: Layout;
  readonly columns: number;
  readonly columnStride: number;
  readonly depth: number;
  /** Of four columns each, in a panel. */
  readonly vectors: number;
  /** For each batch item. */
  readonly count: number;
  /** In elements. */
  readonly size: number;
  /** Where each of the product's batch items finds its panels. */
  readonly batchExtents: Extent[];

  /** The axes between the batch's and the last are the matrix's rows. */
  constructor({ shape, strides, offset }: Layout, batchRank: number) {
    const batch = shape.slice(0, batchRank);
    const batchStrides = strides.slice(0, batchRank);
    this.items = { shape: batch.map((side, axis) => (strides[axis] ? side : 1)), strides: batchStrides, offset };
    this.rows = { shape: shape.slice(batchRank, -1), strides: strides.slice(batchRank, -1), offset: 0 };
    this.columns = at(shape, -1);
    this.columnStride = at(strides, -1);
    this.depth = sizeOf(this.rows.shape);
    this.vectors = this.columns > 4 ? 2 : 1;
    this.count = Math.ceil(this.columns / 4 / this.vectors);
    const itemSize = this.count * this.depth * 4 * this.vectors;
    this.size = sizeOf(this.items.shape) * itemSize;
    const packed = rowMajor(this.items.shape).strides.map((stride, axis) => (strides[axis] ? stride * itemSize : 0));
    this.batchExtents = extentsOf({ shape: batch, strides: packed });
  }

  get key(): string {
    return JSON.stringify([this.items.offset, this.depth, this.#axes]);
  }

  pack(source: Int32Array, packed: Int32Array): void {
    this.#packRows(source, addressesOf(this.rows), 0, packed);
  }

  packPiece(piece: Int32Array, offset: number, packed: Int32Array): boolean {
    const { items, rows, columns, columnStride } = this;
    const matrix = { shape: [...rows.shape, columns], strides: [...rows.strides, columnStride], offset: 0 };
    if (sizeOf(items.shape) > 1 || items.offset || !isContiguous(matrix) || piece.length % columns) return false;
    const starts = times(piece.length / columns, (row) => row * columns);
    this.#packRows(piece, starts, offset / columns, packed);
    return true;
  }

  /** `starts` are those of some rows in the source, and `skipped` rows of the matrix come before them. */
  #packRows(source: Int32Array, starts: number[], skipped: number, packed: Int32Array): void {
    const { columns, columnStride, vectors, depth, count } = this;
    const rows = new Int32Array(starts);
    const lanes = Int32Array.from([0, 1, 2, 3], (lane) => Math.min(lane, columns - 1) * columnStride);
    const width = 4 * vectors;
    for (const [index, item] of addressesOf(this.items).entries()) {
      for (let firstRow = 0; firstRow < rows.length; firstRow += ROWS_PACKED_AT_ONCE) {
        const some = rows.subarray(firstRow, firstRow + ROWS_PACKED_AT_ONCE);
        for (let vector = 0; vector < count * vectors; vector++) {
          const start = item + Math.max(Math.min(4 * vector, columns - 4), 0) * columnStride;
          const panel = index * count + Math.floor(vector / vectors);
          const first = (panel * depth + skipped + firstRow) * width + 4 * (vector % vectors);
          packVectors(source, start, some, lanes, packed, first, width);
        }
      }
    }
  }

  keepsAll(count: number): boolean {
    const axes = this.#axes.map(([size, stride]): Extent => [size, Math.abs(stride)]).sort((a, b) => b[1] - a[1]);
    const layout = { shape: axes.map(([size]) => size), strides: axes.map(([, stride]) => stride), offset: 0 };
    return isContiguous(layout) && sizeOf(layout.shape) === count;
  }

  get #axes(): Extent[] {
    return [...extentsOf(this.items), ...extentsOf(this.rows), [this.columns, this.columnStride]];
  }
}

/** Written out, and a function of its own, since every weight passes through it before the first result. */
function packVectors(
  source: Int32Array,
  start: number,
  rows: Int32Array,
  lanes: Int32Array,
  packed: Int32Array,
  first: number,
  step: number,
): void {
  const second = lanes[1] as number;
  const third = lanes[2] as number;
  const fourth = lanes[3] as number;
  for (let row = 0, place = first; row < rows.length; row++, place += step) {
    const address = start + (rows[row] as number);
    packed[place] = source[address] as number;
    packed[place + 1] = source[address + second] as number;
    packed[place + 2] = source[address + third] as number;
    packed[place + 3] = source[address + fourth] as number;
  }
}

interface Form {
  source: Int;
  items: Walk;
  rows: Walk;
  columnStride: Whole;
  lastColumn: Int;
  lanes: number;
  vectors: number;
  count: Int;
  depth: Int;
  target: Int;
}

/** A row of this call is a panel, and a column is one of the panel's rows. */
export function packing(call: Call, source: Tensor, panels: Panels, target: Region, offset = 0): Call {
  const { columns, vectors, count, depth } = panels;
  const form: Form = {
    source: call.start(source),
    items: call.walk(extentsOf(panels.items)),
    rows: call.walk(extentsOf(panels.rows)),
    columnStride: call.stride(panels.columnStride),
    lastColumn: call.int(Math.max(columns - 4, 0)),
    lanes: Math.min(columns, 4),
    vectors,
    count: call.int(count),
    depth: call.int(depth),
    target: call.address(target, offset),
  };
  return call.define(write, form, blocksOf(sizeOf(panels.items.shape) * count, depth, 4 * vectors * PACKING_COST));
}

function write(f: Routine, form: Form): void {
  const { vectors, columnStride, count } = form;
  f.count(TASK.firstRow, TASK.endRow, 1, (panel) => {
    const item = f.int(i32.div(panel, count));
    const start = addressIn(f, form.source, form.items, item);
    const first = i32.sub(panel, i32.mul(item, count));
    const starts = times(vectors, (vector) => {
      const column = i32.min(f.int(i32.step(4 * vector, first, 4 * vectors)), form.lastColumn);
      return f.int(i32.step(start, column, columnStride));
    });
    f.count(TASK.firstColumn, TASK.endColumn, 1, (row) => {
      const offset = addressIn(f, 0, form.rows, row);
      const target = f.int(i32.step(form.target, i32.step(row, panel, form.depth), 16 * vectors));
      for (const [vector, each] of starts.entries()) {
        const value = loadLanes(form.lanes, columnStride, (lane) =>
          i32.step(i32.add(each, offset), lane, columnStride),
        );
        f.emit(v128.store(target, value, 16 * vector));
      }
    });
  });
}
