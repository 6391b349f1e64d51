// Matrix products and convolutions. Each tile of the output goes through the fused steps before it is stored.
//
// The right side is packed as panels of eight columns (panels.ts), and the left side is read where it lies, five rows at a
// time (tile.ts). Take [128, 384] @ [384, 1536]. That is 26 tiles of rows, and 192 panels of 12 kB. The panels form 18
// blocks, and all the tiles pass over one block before the next is begun, so that each weight leaves memory only once.
//
// A convolution is a product whose left rows overlap: a pixel's row is the lines of its window, one after another.
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { extentsOf } from "../../plan/layout.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { type Int, i32 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { addressIn, Call, TASK, TASK_WORK, type Walk } from "../call.js";
import { costOf, FusedRow, type Sweep, sweepOf } from "./fused-steps.js";
import { isFixed, Panels, packing } from "./panels.js";
import { type Multiplication, multiplicationOf, multiply, type RowTiles, rowsOfTile, rowTilesOf } from "./tile.js";
import { windowsOf } from "./windows.js";

/** The panels that all rows pass over before the next are begun. They stay in a second-level cache. */
const BLOCK_BYTES = 128 * 1024;

interface Form extends Sweep, Multiplication {
  tiles: RowTiles;
  panelsAtOnce: number;
  left: Int;
  leftRows: Walk;
  right: Int;
  rightItems: Walk;
  panelBytes: Int;
  lastPanel: Int;
}

/** A tile of few rows takes several panels, so that it still has enough sums to keep the processor busy. */
function panelsFor(rows: number): number {
  if (rows === 1) return 4;
  return rows === 2 ? 2 : 1;
}

export function product(call: Call, kernel: Kernel, step: Step<"matmul" | "convolve">): Call[] {
  const [given, right] = step.inputs as [Tensor, Tensor];
  const left = step.kind === "matmul" ? given : windowsOf(given, step.window, step.output.shape);
  const rowRank = step.output.shape.length - 1;
  const batchRank = step.kind === "matmul" ? right.shape.length - 2 : 0;
  const part = (from: number, to?: number) =>
    extentsOf({ shape: left.shape.slice(from, to), strides: left.strides.slice(from, to) });

  const panels = new Panels(right, batchRank);
  const { columns, depth, vectors, count } = panels;
  const packed = isFixed(right) ? call.places.packed(right.storage, panels) : call.places.spare(4 * panels.size);
  // If every batch item has the same right side, they are all rows of one product.
  const rows = panels.batchExtents.some(([, each]) => each) ? at(left.shape, -2) : kernel.size / columns;
  const tiles = rowTilesOf(call, rows);
  const panelsAtOnce = Math.min(panelsFor(rows), count);
  const panelBytes = 16 * vectors * depth;
  const form: Form = {
    ...sweepOf(call, kernel, columns),
    ...multiplicationOf(call, part(rowRank), vectors),
    tiles,
    panelsAtOnce,
    left: call.start(left),
    leftRows: call.walk(part(0, rowRank)),
    right: call.address(packed),
    rightItems: call.walk(panels.batchExtents),
    panelBytes: call.int(panelBytes),
    lastPanel: call.int(count - 1),
  };

  // A row of this call is a tile's rows, and a column is a panel.
  const allTiles = (kernel.size / columns / rows) * Math.ceil(rows / tiles.height);
  const tileWork = (depth + costOf(form.fused)) * 4 * vectors;
  const blockCount = Math.ceil((count * panelBytes) / BLOCK_BYTES);
  const columnStep = panelsAtOnce * Math.ceil(count / blockCount / panelsAtOnce);
  const rowStep = Math.ceil(TASK_WORK / (tileWork * tiles.height * columnStep));
  const work = tileWork * tiles.height * count * allTiles;
  call.define(write, form, { rows: allTiles, rowStep, columns: count, columnStep, work });
  return isFixed(right) ? [call] : [packing(new Call(call.places), right, panels, packed), call];
}

function write(f: Routine, form: Form): void {
  const { panelsAtOnce } = form;
  f.count(TASK.firstRow, TASK.endRow, 1, (tile) => {
    const { item, rows } = rowsOfTile(f, form.tiles, tile);
    const lefts = rows.map((row) => addressIn(f, form.left, form.leftRows, row));
    const fusedRows = rows.map((row) => new FusedRow(f, form.fused, row));
    const right = addressIn(f, form.right, form.rightItems, item);

    f.count(TASK.firstColumn, TASK.endColumn, panelsAtOnce, (firstPanel) => {
      // Panels past the end repeat the last.
      const panels = times(panelsAtOnce, (n) =>
        n ? f.int(i32.min(i32.add(firstPanel, n), form.lastPanel)) : firstPanel,
      );
      const rights = panels.map((panel) => f.int(i32.step(right, panel, form.panelBytes)));
      const sums = multiply(f, form, lefts, rights);
      const columns = panels.flatMap((panel) =>
        times(form.vectors, (n) => f.int(i32.min(f.int(i32.step(4 * n, panel, 4 * form.vectors)), form.lastColumn))),
      );
      for (const [row, fused] of fusedRows.entries()) {
        for (const [vector, column] of columns.entries()) fused.finish(column, at(at(sums, row), vector));
      }
    });
  });
}
