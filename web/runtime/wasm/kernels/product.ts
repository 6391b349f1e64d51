// Matrix products and convolutions. Each tile of the output goes through the fused steps before it is stored.
//
// The right side is packed as panels of eight columns (panels.ts), and the left side is read where it lies, five rows at a
// time (tile.ts). Take [128, 384] @ [384, 1536]. That is 26 tiles of rows, and 192 panels of 12 kB. The panels form 18
// blocks, and all the tiles pass over one block before the next is begun, so that each weight leaves memory only once.
//
// A convolution is a product whose left rows overlap: a pixel's row is the lines of its window, one after another.
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { type Extent, extentsOf } from "../../plan/layout.js";
import { windowsOf } from "../../plan/ops/windows.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { type Int, i32, type Vector } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { addressIn, type Blocks, Call, type Region, TASK, TASK_WORK, type Walk } from "../call.js";
import { costOf, FusedRow, type Sweep, sweepOf } from "./fused-steps.js";
import { isFixed, Panels, packing } from "./panels.js";
import { type Multiplication, multiplicationOf, multiply, type RowTiles, rowsOfTile, rowTilesOf } from "./tile.js";

/** The panels that all rows pass over before the next are begun. They stay in a second-level cache. */
const BLOCK_BYTES = 128 * 1024;

/** What `eachTile` is written from. */
export interface Tiling extends Sweep {
  tiles: RowTiles;
  panelsAtOnce: number;
  vectors: number;
  left: Int;
  leftRows: Walk;
  right: Int;
  rightItems: Walk;
  panelBytes: Int;
  lastPanel: Int;
}

/** The right side, where the kernel finds it. */
interface Right extends Pick<Panels, "columns" | "vectors" | "count" | "batchExtents"> {
  region: Region;
  panelBytes: number;
  /** For one element of the output, in multiply-adds of floats. */
  work: number;
  /** That a tile may take at once. */
  mostPanels?: number;
}

/** A tile of few rows takes several panels, so that it still has enough sums to keep the processor busy. */
export function panelsFor(rows: number): number {
  if (rows === 1) return 4;
  return rows === 2 ? 2 : 1;
}

export const extentsIn = ({ shape, strides }: Tensor, from: number, to?: number): Extent[] =>
  extentsOf({ shape: shape.slice(from, to), strides: strides.slice(from, to) });

export function product(call: Call, kernel: Kernel, step: Step<"matmul" | "convolve">): Call[] {
  const [given, right] = step.inputs as [Tensor, Tensor];
  const left = step.kind === "matmul" ? given : windowsOf(given, step.window, step.output.shape);
  const rowRank = step.output.shape.length - 1;
  const panels = new Panels(right, step.kind === "matmul" ? right.shape.length - 2 : 0);
  const { depth, vectors } = panels;
  const region = isFixed(right) ? call.places.packed(right.storage, panels) : call.places.spare(4 * panels.size);
  const sizes = { ...panels, region, panelBytes: 16 * vectors * depth, work: depth };
  const [tiling, blocks] = tilingOf(call, kernel, left, rowRank, sizes);
  call.define(write, { ...tiling, ...multiplicationOf(call, extentsIn(left, rowRank), vectors) }, blocks);
  return isFixed(right) ? [call] : [packing(new Call(call.places), right, panels, region), call];
}

/** The first `rowRank` axes of `left` are its rows. A row of the blocks is a tile's rows, and a column is a panel. */
export function tilingOf(call: Call, kernel: Kernel, left: Tensor, rowRank: number, right: Right): [Tiling, Blocks] {
  const { columns, vectors, count, batchExtents, panelBytes } = right;
  // If every batch item has the same right side, they are all rows of one product.
  const rows = batchExtents.some(([, each]) => each) ? at(left.shape, -2) : kernel.size / columns;
  const tiles = rowTilesOf(call, rows);
  const panelsAtOnce = Math.min(panelsFor(rows), count, right.mostPanels ?? count);
  const tiling: Tiling = {
    ...sweepOf(call, kernel, columns),
    tiles,
    panelsAtOnce,
    vectors,
    left: call.start(left),
    leftRows: call.walk(extentsIn(left, 0, rowRank)),
    right: call.address(right.region),
    rightItems: call.walk(batchExtents),
    panelBytes: call.int(panelBytes),
    lastPanel: call.int(count - 1),
  };

  const allTiles = (kernel.size / columns / rows) * Math.ceil(rows / tiles.height);
  const tileWork = (right.work + costOf(tiling.fused)) * 4 * vectors;
  const blockCount = Math.ceil((count * panelBytes) / BLOCK_BYTES);
  const columnStep = panelsAtOnce * Math.ceil(count / blockCount / panelsAtOnce);
  const rowStep = Math.ceil(TASK_WORK / (tileWork * tiles.height * columnStep));
  const work = tileWork * tiles.height * count * allTiles;
  return [tiling, { rows: allTiles, rowStep, columns: count, columnStep, work }];
}

function write(f: Routine, form: Tiling & Multiplication): void {
  eachTile(f, form, (lefts, rights) => multiply(f, form, lefts, rights));
}

/** `sumsOf` takes the addresses of a tile's left rows and of its panels, and gives its sums by row and vector. */
export function eachTile(f: Routine, form: Tiling, sumsOf: (lefts: Int[], rights: Int[]) => Vector[][]): void {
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
      const sums = sumsOf(lefts, rights);
      const columns = panels.flatMap((panel) =>
        times(form.vectors, (n) => f.int(i32.min(f.int(i32.step(4 * n, panel, 4 * form.vectors)), form.lastColumn))),
      );
      for (const [row, fused] of fusedRows.entries()) {
        for (const [vector, column] of columns.entries()) fused.finish(column, at(at(sums, row), vector));
      }
    });
  });
}
