// Attention, for a tile of queries at a time. Only that tile's rows of scores exist, in memory of the thread's own.
//
// The keys and the values are first packed as the right sides of two products, unless they are caches, which are kept
// so. Then, for each tile:
//
//   1. scores = adjust(queries @ keysᵀ)
//   2. weights = exp(scores - the row's largest), and the row's total
//   3. output = weights @ values / total, through the fused steps
//
// Dividing last takes one division for each row. With 257 keys, a tile's scores are 5 kB, and stay in the nearest cache.
import { at, times } from "../../arrays.js";
import { scoringOf } from "../../plan/attention.js";
import type { Kernel } from "../../plan/fusion.js";
import { extentsOf } from "../../plan/layout.js";
import type { Step } from "../../plan/schedule.js";
import type { Tensor } from "../../plan/tensor.js";
import { pick, swapAxes } from "../../plan/views.js";
import { f32x4, type Int, i32, i32x4, type Vector, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { roomFor } from "../buffers.js";
import { addressIn, Call, TASK, TASK_WORK, type Walk } from "../call.js";
import { expUpToZero } from "../functions.js";
import { type Access, accessOf, FusedRow, Row, type Sweep, sweepOf } from "./fused-steps.js";
import { Panels, packing } from "./panels.js";
import { panelsFor } from "./product.js";
import { combineLanes } from "./rows.js";
import { type Multiplication, multiplicationOf, multiply, type RowTiles, rowsOfTile, rowTilesOf } from "./tile.js";

/** One of the two products. */
interface Product extends Sweep, Multiplication {
  panels: Int;
  items: Walk;
  panelCount: Int;
  panelBytes: Int;
}

interface Form {
  tiles: RowTiles;
  queries: Int;
  queryRows: Walk;
  scoring: Product;
  /** The term of `scoring` that is the adjusted score. */
  adjusted: number;
  mixing: Product;
  gate: Access | null;
  zeroesNan: boolean;
  keyCount: Int;
  /** If the keys and values are caches, the address of the count that holds in place of `keyCount`. */
  length: Int | null;
  scratch: Int;
  /** Of one row of scores. */
  rowBytes: Int;
}

/** Multiply-adds that take as long as one score's adjustments and softmax. */
const SOFTMAX_COST = 24;
/** The axis along which heads may share their keys and values. */
const GROUP = -3;

export function attention(call: Call, kernel: Kernel, step: Step<"attention">): Call[] {
  const [queries, allKeys, allValues] = step.inputs as [Tensor, Tensor, Tensor];
  const { kernel: adjusting, gate, zeroesNan, length } = scoringOf(step);
  // Heads that share their keys and values are rows of one product, so even a single token fills a tile.
  const group = [allKeys, allValues].every(({ strides }) => strides.at(GROUP) === 0) ? at(queries.shape, GROUP) : 1;
  const [keys, values] = [allKeys, allValues].map((x) => (group > 1 ? pick(x, GROUP, 0) : x)) as [Tensor, Tensor];
  const batchRank = keys.shape.length - 2;
  const keyCount = at(keys.shape, -2);
  const queryCount = group * at(queries.shape, -2);
  const turnedKeys = swapAxes(keys, -1, -2);
  const keyPanels = new Panels(turnedKeys, batchRank);
  const valuePanels = new Panels(values, batchRank);
  const tiles = rowTilesOf(call, queryCount);

  // The spare memory holds any panels of the keys and of the values, and then each thread's rows.
  const valuesStart = length ? 0 : roomFor(4 * keyPanels.size);
  const scratchStart = length ? 0 : valuesStart + roomFor(4 * valuePanels.size);
  const rowBytes = roomFor(4 * (keyCount + 1));
  const spare = call.places.spare(scratchStart + call.places.threads * tiles.height * rowBytes);

  const productOf = (fused: Kernel, panels: Panels, start: Int, leftStride: number): Product => ({
    ...sweepOf(call, fused, panels.columns),
    ...multiplicationOf(call, [[panels.depth, leftStride]], panels.vectors),
    panels: start,
    items: call.walk(panels.batchExtents),
    panelCount: call.int(panels.count),
    panelBytes: call.int(16 * panels.vectors * panels.depth),
  });
  const startOf = (x: Tensor, inSpare: number): Int => (length ? call.start(x) : call.address(spare, inSpare));
  const scoring = productOf(adjusting, keyPanels, startOf(keys, 0), at(queries.strides, -1));
  const form: Form = {
    tiles,
    queries: call.start(queries),
    queryRows: call.walk(extentsOf({ shape: queries.shape.slice(0, -1), strides: queries.strides.slice(0, -1) })),
    scoring,
    adjusted: scoring.fused.terms.length - 1,
    mixing: productOf(kernel, valuePanels, startOf(values, valuesStart), 1),
    gate: gate ? accessOf(call, gate, { width: keyCount, lanes: 1 }) : null,
    zeroesNan,
    keyCount: call.int(keyCount),
    length: length ? call.start(length) : null,
    scratch: call.address(spare, scratchStart),
    rowBytes: call.int(rowBytes),
  };

  // A row of this call is a tile's queries.
  const rows = (kernel.size / valuePanels.columns / queryCount) * Math.ceil(queryCount / tiles.height);
  const tileWork = tiles.height * keyCount * (keyPanels.depth + valuePanels.columns + SOFTMAX_COST);
  const rowStep = Math.ceil(TASK_WORK / tileWork);
  call.define(write, form, { rows, rowStep, columns: 1, columnStep: 1, work: rows * tileWork });
  if (length) return [call];
  return [
    packing(new Call(call.places), turnedKeys, keyPanels, spare),
    packing(new Call(call.places), values, valuePanels, spare, valuesStart),
    call,
  ];
}

/** With sizes for only those rows of the caches that have been written. A panel of keys holds eight. */
function shortened(f: Routine, form: Form, length: Int): Form {
  const keyCount = f.int(i32.load(length));
  const scoring = { ...form.scoring, panelCount: f.int(i32.div(i32.add(keyCount, 7), 8)) };
  const mixing = { ...form.mixing, runBytes: f.int(i32.mul(keyCount, 16 * form.mixing.vectors)), unrolled: 1 };
  return { ...form, keyCount, scoring, mixing };
}

function write(f: Routine, given: Form): void {
  const form = given.length ? shortened(f, given, given.length) : given;
  const { height } = form.tiles;
  const own = f.int(i32.step(form.scratch, i32.mul(TASK.thread, height), form.rowBytes));
  const scoreRows = times(height, (row) => f.int(i32.step(own, row, form.rowBytes)));

  f.count(TASK.firstRow, TASK.endRow, 1, (tile) => {
    const { item, rows } = rowsOfTile(f, form.tiles, tile);
    const queries = rows.map((row) => addressIn(f, form.queries, form.queryRows, row));
    const adjusting = rows.map((row) => new FusedRow(f, form.scoring.fused, row));
    eachSum(f, form.scoring, item, queries, (row, column, sum) => {
      const score = at(adjusting, row).value(form.adjusted, column, new Map([[0, sum]]));
      f.emit(v128.store(i32.step(at(scoreRows, row), column, 4), score));
    });

    const factors = weigh(f, form, scoreRows, rows);
    const finishing = rows.map((row) => new FusedRow(f, form.mixing.fused, row));
    eachSum(f, form.mixing, item, scoreRows, (row, column, sum) => {
      at(finishing, row).finish(column, f32x4.mul(sum, at(factors, row)));
    });
  });
}

/** Multiplies the tile's left rows by each panel in turn, and hands on each vector of the result. */
function eachSum(
  f: Routine,
  product: Product,
  item: Int,
  lefts: Int[],
  use: (row: number, column: Int, sum: Vector) => void,
): void {
  const { vectors, lastColumn, panelCount, panelBytes } = product;
  const right = addressIn(f, product.panels, product.items, item);
  const atOnce = panelsFor(lefts.length);
  f.count(0, panelCount, atOnce, (first) => {
    // Panels past the end repeat the last.
    const panels = times(atOnce, (n) => (n ? f.int(i32.min(i32.add(first, n), i32.sub(panelCount, 1))) : first));
    const rights = panels.map((panel) => f.int(i32.step(right, panel, panelBytes)));
    const sums = multiply(f, product, lefts, rights);
    const columns = panels.flatMap((panel) =>
      times(vectors, (vector) => f.int(i32.min(f.int(i32.step(4 * vector, panel, 4 * vectors)), lastColumn))),
    );
    for (const [row, rowSums] of sums.entries()) {
      for (const [vector, sum] of rowSums.entries()) use(row, at(columns, vector), sum);
    }
  });
}

/** Turns each row of scores into weights, and gives the factor that would make each row's sum 1. */
function weigh(f: Routine, form: Form, scoreRows: Int[], rows: Int[]): Vector[] {
  const end = f.int(i32.mul(form.keyCount, 4));
  const nothing = f.floats(-Infinity);
  // A row's last vector is filled up with scores that weigh nothing.
  for (const start of scoreRows) f.emit(v128.store(i32.add(start, end), nothing));
  // The rows go side by side, so that no row waits for its own last result.
  const eachVector = (body: (row: number, address: Int) => void): void =>
    f.count(0, end, 16, (offset) => {
      for (const [row, start] of scoreRows.entries()) body(row, f.int(i32.add(start, offset)));
    });

  const peaks = scoreRows.map(() => f.vector(nothing));
  eachVector((row, address) => f.set(at(peaks, row), f32x4.max(at(peaks, row), v128.load(address))));
  for (const peak of peaks) combineLanes(f, peak, f32x4.max);

  const totals = scoreRows.map(() => f.vector(f.floats(0)));
  eachVector((row, address) => {
    const weight = f.vector(expUpToZero(f, f32x4.sub(v128.load(address), at(peaks, row))));
    f.emit(v128.store(address, weight));
    f.set(at(totals, row), f32x4.add(at(totals, row), weight));
  });

  return totals.map((total, row) => {
    const start = at(scoreRows, row);
    combineLanes(f, total, f32x4.add);
    if (form.zeroesNan) {
      f.when(i32x4.lane(f32x4.ne(total, total), 0), () => {
        f.count(0, end, 16, (offset) => f.emit(v128.store(i32.add(start, offset), f.floats(0))));
        f.set(total, f.floats(1));
      });
    }
    if (form.gate) applyGate(f, start, new Row(f, form.gate, at(rows, row)), form.keyCount);
    return f.vector(f32x4.div(f.floats(1), total));
  });
}

function applyGate(f: Routine, weights: Int, gate: Row, count: Int): void {
  f.count(0, count, 1, (column) => {
    const address = f.int(i32.step(weights, column, 4));
    f.emit(v128.storeLane(address, f32x4.mul(v128.loadSplat(address), gate.load(column)), 0));
  });
}
