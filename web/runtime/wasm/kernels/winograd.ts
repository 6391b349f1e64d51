// A 3×3 convolution by Winograd's F(2×2, 3×3), which takes 16 multiplications for four pixels in place of 36:
//
//   Y = Aᵀ [ Σ over channels (G g Gᵀ) ⊙ (Bᵀ d B) ] A,   for each 4×4 patch d and 3×3 filter g
//
// The sum is 16 matrix products. Larger patches would save more, but only in this one does each pixel depend on its own
// window alone: a neighbour's large value costs it no digits, and a window of zeros gives exactly zero.
//
// Along one axis, two outputs of the inputs d₀ … d₃ and the taps g₀ … g₂ take these four products, in place of six:
//
//   m₀ = (d₀ - d₂) g₀                    m₁ = (d₁ + d₂) (g₀ + g₁ + g₂) / 2        y₀ = m₀ + m₁ + m₂
//   m₃ = (d₁ - d₃) g₂                    m₂ = (d₂ - d₁) (g₀ - g₁ + g₂) / 2        y₁ = m₁ - m₂ - m₃
//
// winograd-filter.ts works out the filter's side. For each tile of five patches, the routine then runs
// `transformPatch`, the 16 products, and `finishPatch`.
import { at, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { LEAST_WINOGRAD_PIXELS, windowsOf } from "../../plan/ops/windows.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { f32x4, type Int, i32, type Vector, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { Call, TASK, TASK_WORK } from "../call.js";
import { costOf, FusedRow, type Sweep, sweepOf } from "./fused-steps.js";
import { isFixed } from "./panels.js";
import { product } from "./product.js";
import { type Multiplication, multiplicationOf, multiply, TILE_ROWS } from "./tile.js";
import { LEAST_WINOGRAD_CHANNELS } from "./windows.js";
import { transformed, transforming } from "./winograd-filter.js";

const BLOCK_PANELS = 8;
/** The products of one block wait in a thread's own memory, by patch position, patch and column. */
const PATCH_BYTES = 32 * BLOCK_PANELS;
const POSITION_BYTES = TILE_ROWS * PATCH_BYTES;
const PRODUCTS_BYTES = 16 * POSITION_BYTES;

const { add, sub } = f32x4;

export const convolve = (call: Call, kernel: Kernel, head: Step<"convolve">): Call | Call[] =>
  (suitsWinograd(head) ? winograd : product)(call, kernel, head);

function suitsWinograd({ inputs, output, window }: Step<"convolve">): boolean {
  const filter = at(inputs, 1);
  const [, height = 0, width = 0] = output.shape;
  const isPlain = window.every(({ size, stride, dilation }) => size === 3 && stride === 1 && dilation === 1);
  const isLarge = Math.min(height, width) > 1 && height * width >= LEAST_WINOGRAD_PIXELS;
  return (
    window.length === 2 &&
    isPlain &&
    isLarge &&
    (isFixed(filter) || filter.storage.writer?.kind === "decode") &&
    Math.min(...filter.shape.slice(2)) >= LEAST_WINOGRAD_CHANNELS
  );
}

type Size = "height" | "width" | "patchesDown" | "patchesAcross" | "lastPatch" | "channels";
type Address = "image" | "itemBytes" | "lineBytes" | "filter" | "panelBytes" | "scratch" | "scratchBytes";
type Form = Sweep & Multiplication & Record<Size | Address, Int>;

function winograd(call: Call, kernel: Kernel, { inputs, output, window }: Step<"convolve">): Call[] {
  const [image, filter] = inputs as [Tensor, Tensor];
  const [items = 0, height = 0, width = 0, filters = 0] = output.shape;
  const channels = at(image.shape, 3);
  const down = Math.ceil(height / 2);
  const across = Math.ceil(width / 2);
  const panels = Math.ceil(filters / 8);
  const scratchBytes = PRODUCTS_BYTES + 64 * TILE_ROWS * channels;
  // The spare memory holds each thread's own, and then the transform of a filter that is decoded on each run.
  const panelBytes = 16 * 32 * channels;
  const filterStart = call.places.threads * scratchBytes;
  const spare = call.places.spare(filterStart + (isFixed(filter) ? 0 : panels * panelBytes));
  const form: Form = {
    ...sweepOf(call, kernel, filters),
    ...multiplicationOf(call, [[channels, 1]], 2),
    height: call.int(height),
    width: call.int(width),
    patchesDown: call.int(down),
    patchesAcross: call.int(across),
    lastPatch: call.int(items * down * across - 1),
    channels: call.int(channels),
    image: call.start(windowsOf(image, window, output.shape)),
    itemBytes: call.int(4 * at(image.strides, 0)),
    lineBytes: call.int(4 * at(image.strides, 1)),
    filter: isFixed(filter)
      ? call.address(call.places.packed(filter.storage, transformed(filter)))
      : call.address(spare, filterStart),
    panelBytes: call.int(panelBytes),
    scratch: call.address(spare),
    scratchBytes: call.int(scratchBytes),
  };
  // A row of this call is a tile's patches, and a column is a panel.
  const rows = Math.ceil((items * down * across) / TILE_ROWS);
  const panelWork = 8 * TILE_ROWS * (16 * channels + 4 * costOf(form.fused));
  const columnStep = Math.ceil(panels / Math.ceil(panels / BLOCK_PANELS));
  const rowStep = Math.ceil(TASK_WORK / (panelWork * columnStep));
  call.define(write, form, { rows, rowStep, columns: panels, columnStep, work: rows * panels * panelWork });
  return isFixed(filter) ? [call] : [transforming(new Call(call.places), filter, spare, filterStart), call];
}

function write(f: Routine, form: Form): void {
  const products = f.int(i32.step(form.scratch, TASK.thread, form.scratchBytes));
  const patches = f.int(i32.add(products, PRODUCTS_BYTES));
  const pixelBytes = f.int(i32.mul(form.channels, 4));
  f.count(TASK.firstRow, TASK.endRow, 1, (tile) => {
    const patchAt = (row: Int): Patch =>
      locate(f, form, f.int(i32.min(f.int(i32.step(row, tile, TILE_ROWS)), form.lastPatch)));
    const place = (panel: Int): Int => i32.step(products, i32.sub(panel, TASK.firstColumn), 32);

    f.count(0, TILE_ROWS, 1, (row) =>
      transformPatch(f, form, patchAt(row), i32.step(patches, row, pixelBytes), pixelBytes),
    );
    f.count(TASK.firstColumn, TASK.endColumn, 1, (panel) => {
      const right = f.int(i32.step(form.filter, panel, form.panelBytes));
      const target = f.int(place(panel));
      f.count(0, 16 * TILE_ROWS, TILE_ROWS, (first) => {
        const start = f.int(i32.step(patches, first, pixelBytes));
        const lefts = times(TILE_ROWS, (row) => i32.step(start, row, pixelBytes));
        for (const [row, sums] of multiply(f, form, lefts, [right]).entries()) {
          f.emit(sums.map((sum, vector) => v128.store(target, sum, row * PATCH_BYTES + 16 * vector)));
        }
        f.advance(target, POSITION_BYTES);
      });
    });
    f.count(0, TILE_ROWS, 1, (row) => finishPatch(f, form, patchAt(row), f.int(i32.step(products, row, PATCH_BYTES))));
  });
}

interface Position {
  first: Int;
  /** On an odd side the last patch is moved back by one. Its first pixel is then another's, whose rounding differs. */
  ownsFirst: Int;
}

interface Patch {
  item: Int;
  y: Position;
  x: Position;
}

function locate(f: Routine, form: Form, patch: Int): Patch {
  const along = (index: Int, count: Int, side: Int): [Int, Position] => {
    const outer = f.int(i32.div(index, count));
    const wanted = f.int(i32.mul(i32.sub(index, i32.mul(outer, count)), 2));
    const first = f.int(i32.min(wanted, i32.sub(side, 2)));
    return [outer, { first, ownsFirst: i32.eq(first, wanted) }];
  };
  const [line, x] = along(patch, form.patchesAcross, form.width);
  const [item, y] = along(line, form.patchesDown, form.height);
  return { item, y, x };
}

type Four = [Vector, Vector, Vector, Vector];

/** Bᵀ d B, for each channel. */
function transformPatch(f: Routine, form: Form, { item, y, x }: Patch, target: Int, pixelBytes: Int): void {
  const transform = ([a, b, c, d]: Four): Vector[] => [sub(a, c), add(b, c), sub(c, b), sub(b, d)];
  const corner = f.int(
    i32.step(i32.step(i32.step(form.image, item, form.itemBytes), y.first, form.lineBytes), x.first, pixelBytes),
  );
  const positionBytes = f.int(i32.mul(pixelBytes, TILE_ROWS));
  f.count(0, pixelBytes, 16, (wanted) => {
    const offset = f.int(i32.min(wanted, i32.sub(pixelBytes, 16)));
    const source = f.int(i32.add(corner, offset));
    const cursor = f.int(i32.add(target, offset));
    const line = (down: number): Four => {
      const start = f.int(i32.step(source, down, form.lineBytes));
      const pixels = times(4, (across) => f.vector(v128.load(i32.step(start, across, pixelBytes))));
      return transform(pixels as Four).map((value) => f.vector(value)) as Four;
    };
    const store = (combine: typeof add, a: Four, b: Four): void => {
      for (const [across, value] of a.entries()) {
        f.emit(v128.store(cursor, combine(value, at(b, across))));
        f.advance(cursor, positionBytes);
      }
    };
    // The same transform down the patch, with each line loaded as late as it can be, so that all stay in registers.
    const first = line(0);
    const third = line(2);
    store(sub, first, third);
    const second = line(1);
    store(add, second, third);
    store(sub, third, second);
    store(sub, second, line(3));
  });
}

/** Aᵀ m A for each of the block's columns, and the fused steps for its four pixels. */
function finishPatch(f: Routine, form: Form, { item, y, x }: Patch, products: Int): void {
  const transform = ([a, b, c, d]: Vector[]): Vector[] =>
    [add(add(a as Vector, b as Vector), c as Vector), sub(sub(b as Vector, c as Vector), d as Vector)].map((sum) =>
      f.vector(sum),
    );
  const corner = f.int(i32.step(x.first, i32.step(y.first, item, form.height), form.width));
  const fusedRows = times(
    4,
    (pixel) => new FusedRow(f, form.fused, f.int(i32.step(i32.add(corner, pixel & 1), pixel >> 1, form.width))),
  );
  const owned = [i32.and(y.ownsFirst, x.ownsFirst), y.ownsFirst, x.ownsFirst].map((condition) => f.int(condition));
  f.count(i32.mul(TASK.firstColumn, 8), f.int(i32.mul(TASK.endColumn, 8)), 4, (wanted) => {
    const column = f.int(i32.min(wanted, form.lastColumn));
    const lines = times(4, (down) =>
      transform(times(4, (across) => f.vector(v128.load(products, (4 * down + across) * POSITION_BYTES)))),
    );
    const columns = times(2, (across) => transform(lines.map((line) => at(line, across))));
    for (const [pixel, fused] of fusedRows.entries()) {
      const finish = (): void => fused.finish(column, at(at(columns, pixel & 1), pixel >> 1));
      const condition = owned[pixel];
      if (condition) f.when(condition, finish);
      else finish();
    }
    f.advance(products, 16);
  });
}
