// Reductions of rows, with the elementwise steps before, between and after them: a softmax, a layer norm.
//
// Each reduction is one pass over the row, and recomputes the elements that it needs. A layer norm takes three:
//
//   1. mean = Σ x / n        2. variance = Σ (x - mean)² / n        3. store (x - mean) / √(variance + ε)
//
// A vector's lanes hold four partial results, which are combined at the end. But where neighbours in memory belong to
// different rows, the lanes take four rows at once.
import { at, sizeOf, times } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { type Extent, extentsOf, splitExtents } from "../../plan/layout.js";
import { identityOf } from "../../plan/primitives.js";
import { type Int, i32, type Vector, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { blocksOf, type Call, TASK } from "../call.js";
import { combine } from "../expressions.js";
import { costOf, eachVector, FusedRow, type FusedSteps, fusedStepsOf, gridOf, type Term } from "./fused-steps.js";

/** A long sum is made of partial sums of so many columns, or it would lose digits. */
const COLUMNS_PER_PARTIAL = 1024;

interface Form {
  fused: FusedSteps;
  isAcross: boolean;
  /** The end of the columns that fill whole vectors. Null if there are none. */
  wholeEnd: Int | null;
  lastColumn: Int;
  /** The lanes of the last vector that no other has covered. Null if there are none. */
  restLanes: number[] | null;
}

/** Whether neighbours in memory are in the next row, as a pixel's channels are in a mean over the image. */
function liesAcross({ steps, stores, size }: Kernel, width: number): boolean {
  const splits = [...steps.flatMap(({ inputs }) => inputs), ...stores].map((x) =>
    splitExtents(extentsOf(x), sizeOf(x.shape) < size ? 1 : width),
  );
  if (!splits.every((split) => split && split[1].length < 2 && (split[0].at(-1)?.[0] ?? 1) % 4 === 0)) return false;
  return (splits as [Extent[], Extent[]][]).some(([outer, [inner]]) => at(outer, -1)[1] === 1 && (inner?.[1] ?? 0) > 1);
}

export function reduceRows(call: Call, kernel: Kernel, width: number): Call {
  const isAcross = liesAcross(kernel, width);
  const [rest, rowsAtOnce] = isAcross ? [0, 4] : [width % 4, 1];
  const form: Form = {
    fused: fusedStepsOf(call, kernel, isAcross ? { width, lanes: 4, isAcross } : gridOf(width)),
    isAcross,
    wholeEnd: width > rest ? call.int(width - rest) : null,
    lastColumn: call.int(Math.max(width - 4, 0)),
    restLanes: rest ? times(4, (lane) => -Number(width < 4 ? lane < rest : lane >= 4 - rest)) : null,
  };
  const rows = kernel.size / width / rowsAtOnce;
  return call.define(write, form, blocksOf(rows, width, rowsAtOnce * costOf(form.fused), false));
}

function write(f: Routine, form: Form): void {
  const { fused, isAcross, lastColumn } = form;
  f.count(TASK.firstRow, TASK.endRow, 1, (index) => {
    const row = new FusedRow(f, fused, isAcross ? i32.mul(index, 4) : index);
    const perRow = new Map<number, Vector>();
    for (const [number, term] of fused.terms.entries()) {
      if (term.kind === "reduce") {
        const element = (column: Int): Vector => row.value(term.operand, column, new Map(perRow));
        perRow.set(number, reduceRow(f, form, term, element));
      } else if (term.isPerRow) row.value(number, 0, perRow);
    }
    const storesOf = (isPerRow: boolean): FusedSteps["stores"] =>
      fused.stores.filter(({ term }) => at(fused.terms, term).isPerRow === isPerRow);
    row.store(0, perRow, storesOf(true));
    if (!storesOf(false).length) return;
    const store = (column: Int): void => row.store(column, new Map(perRow), storesOf(false));
    if (isAcross) f.count(0, TASK.endColumn, 1, store);
    else eachVector(f, lastColumn, store);
  });
}

function reduceRow(
  f: Routine,
  { isAcross, wholeEnd, lastColumn, restLanes }: Form,
  { reducer, dtype }: Term & { kind: "reduce" },
  element: (column: Int) => Vector,
): Vector {
  const identity = dtype === "float32" ? f.floats(identityOf(reducer, dtype)) : f.integers(identityOf(reducer, dtype));
  const include = (sum: Vector, value: Vector): void => f.set(sum, combine(f, reducer, sum, value, dtype));
  const total = f.vector(identity);
  if (wholeEnd) {
    f.count(0, wholeEnd, COLUMNS_PER_PARTIAL, (first) => {
      const partial = f.vector(identity);
      const end = f.int(i32.min(i32.add(first, COLUMNS_PER_PARTIAL), wholeEnd));
      f.count(first, end, isAcross ? 1 : 4, (column) => include(partial, element(column)));
      include(total, partial);
    });
  }
  if (restLanes) {
    const mask = f.constant(v128.const(Int32Array.from(restLanes)));
    include(total, f.vector(v128.select(mask, element(lastColumn), identity)));
  }
  if (!isAcross) combineLanes(f, total, (a, b) => combine(f, reducer, a, b, dtype));
  return total;
}

/** Leaves the result in every lane. */
export function combineLanes(f: Routine, x: Vector, join: (a: Vector, b: Vector) => Vector): void {
  f.set(x, join(x, f.vector(v128.shuffle(x, [2, 3, 0, 1]))));
  f.set(x, join(x, f.vector(v128.shuffle(x, [1, 0, 3, 2]))));
}
