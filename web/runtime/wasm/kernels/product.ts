// Matrix products and convolutions. A tile of the output stays in registers while the shared axis is walked, and goes
// through the chain before it is stored. A convolution is a product whose left rows overlap.
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import type { Step } from "../../plan/schedule.js";
import { extentsOf, type Tensor } from "../../plan/tensor.js";
import { type Int, i32, type Vector, v128, type Whole } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { addressIn, Call, TASK, TASK_WORK, type Walk } from "../call.js";
import { ChainRow, costOf, type Sweep, sweepOf } from "./chain.js";
import { Panels, packing } from "./panels.js";
import { eachOffset, type Offsets, offsetsOf, windowsOf } from "./windows.js";

/** With two vectors each, ten sums and three operands fit in the fifteen registers that V8 has on x86. */
const TILE_ROWS = 5;
/** The panels that all rows pass over before the next are begun. They stay in a second-level cache. */
const BLOCK_BYTES = 128 * 1024;

interface Form extends Sweep {
  tile: { rows: number; panels: number; vectors: number };
  left: Int;
  leftRows: Walk;
  /** A left row is several runs of evenly spaced elements: one for each line of a window. */
  runs: Offsets;
  runBytes: Int;
  leftStride: Whole;
  unrolled: number;
  right: Int;
  rightItems: Walk;
  panelBytes: Int;
  lastPanel: Int;
  /** These two are for each batch item. */
  rows: Int;
  rowTiles: Int;
}

export function product(call: Call, kernel: Kernel, step: Step<"matmul" | "convolve">): Call[] {
  const [given, right] = step.inputs as [Tensor, Tensor];
  const left = step.kind === "matmul" ? given : windowsOf(given, step.window, step.output.shape);
  const [rowRank, batchRank] = [step.output.shape.length - 1, step.kind === "matmul" ? right.shape.length - 2 : 0];
  const part = (from: number, to?: number) =>
    extentsOf({ shape: left.shape.slice(from, to), strides: left.strides.slice(from, to) });
  const runs = part(rowRank);
  const [runLength, stride] = runs.pop() ?? [1, 1];

  const panels = new Panels(right, batchRank);
  const { columns, depth, vectors, count } = panels;
  const isFixed = right.storage.weight && !right.storage.values;
  const packed = isFixed ? call.places.packed(right, batchRank) : call.places.spare(4 * panels.size);
  // If every batch item has the same right side, they are all rows of one product.
  const rows = panels.batchExtents.some(([, each]) => each) ? at(left.shape, -2) : kernel.size / columns;
  const tile = { rows: Math.min(rows, TILE_ROWS), panels: Math.min([4, 2][rows - 1] ?? 1, count), vectors };
  const [rowTiles, panelBytes] = [Math.ceil(rows / tile.rows), 16 * vectors * depth];
  const form: Form = {
    ...sweepOf(call, kernel, columns),
    tile,
    left: call.start(left),
    leftRows: call.walk(part(0, rowRank)),
    runs: offsetsOf(call, runs),
    runBytes: call.int(16 * vectors * runLength),
    leftStride: call.stride(stride),
    unrolled: (stride === 1 && [4, 3, 2].find((each) => runLength % each === 0)) || 1,
    right: call.address(packed),
    rightItems: call.walk(panels.batchExtents),
    panelBytes: call.int(panelBytes),
    lastPanel: call.int(count - 1),
    rows: call.int(rows),
    rowTiles: call.int(rowTiles),
  };

  // A row of this call is a tile's rows, and a column is a panel.
  const [allTiles, tileWork] = [(kernel.size / columns / rows) * rowTiles, (depth + costOf(form.chain)) * 4 * vectors];
  const blockCount = Math.ceil((count * panelBytes) / BLOCK_BYTES);
  const columnStep = tile.panels * Math.ceil(count / blockCount / tile.panels);
  const rowStep = Math.ceil(TASK_WORK / (tileWork * tile.rows * columnStep));
  const work = tileWork * tile.rows * count * allTiles;
  call.define(write, form, { rows: allTiles, rowStep, columns: count, columnStep, work });
  return isFixed ? [call] : [packing(new Call(call.places), right, panels, packed), call];
}

function write(f: Routine, form: Form): void {
  const { tile } = form;
  f.count(TASK.firstRow, TASK.endRow, 1, (rowTile) => {
    const item = f.int(i32.div(rowTile, form.rowTiles));
    const itemStart = f.int(i32.mul(item, form.rows));
    const first = f.int(i32.step(itemStart, i32.sub(rowTile, i32.mul(item, form.rowTiles)), tile.rows));
    // Rows and panels past the end repeat the last, and store the same values again.
    const last = f.int(i32.add(itemStart, i32.sub(form.rows, 1)));
    const rows = times(tile.rows, (row) => f.int(i32.min(i32.add(first, row), last)));
    const lefts = rows.map((row) => addressIn(f, form.left, form.leftRows, row));
    const chains = rows.map((row) => new ChainRow(f, form.chain, row));
    const right = addressIn(f, form.right, form.rightItems, item);

    f.count(TASK.firstColumn, TASK.endColumn, tile.panels, (firstPanel) => {
      const panels = times(tile.panels, (n) =>
        n ? f.int(i32.min(i32.add(firstPanel, n), form.lastPanel)) : firstPanel,
      );
      const rights = panels.map((panel) => f.int(i32.step(right, panel, form.panelBytes)));
      const sums = multiply(f, form, lefts, rights);
      const columns = panels.flatMap((panel) =>
        times(tile.vectors, (n) => f.int(i32.min(f.int(i32.step(4 * n, panel, 4 * tile.vectors)), form.lastColumn))),
      );
      for (const [row, chain] of chains.entries()) {
        for (const [vector, column] of columns.entries()) chain.finish(column, at(at(sums, row), vector));
      }
    });
  });
}

/** The tile's sums, by row and vector. It moves `rights` to their panels' ends. */
function multiply(f: Routine, form: Form, lefts: Int[], rights: Int[]): Vector[][] {
  const { tile, unrolled, leftStride } = form;
  const sums = lefts.map(() => times(tile.panels * tile.vectors, () => f.vector(v128.const(new Int32Array(4)))));
  eachOffset(f, form.runs, (offset) => {
    const cursors = lefts.map((left) => f.int(i32.add(left, offset)));
    const end = f.int(i32.add(at(rights, 0), form.runBytes));
    f.repeat(() => {
      for (let turn = 0; turn < unrolled; turn++) {
        const bs = rights.flatMap((right) =>
          times(tile.vectors, (vector) => v128.load(right, 16 * (turn * tile.vectors + vector))),
        );
        const held = tile.rows > 1 ? bs.map((b) => f.vector(b)) : bs;
        for (const [row, cursor] of cursors.entries()) {
          const a = f.vector(v128.loadSplat(cursor, 4 * turn));
          for (const [vector, sum] of at(sums, row).entries()) f.set(sum, f.multiplyAdd(a, at(held, vector), sum));
        }
      }
      for (const cursor of cursors) f.advance(cursor, unrolled > 1 ? 4 * unrolled : leftStride);
      for (const right of rights) f.advance(right, 16 * tile.vectors * unrolled);
      return i32.ne(at(rights, 0), end);
    });
  });
  return sums;
}
