// Kernels that move elements by their positions, or find positions. The planner has reshaped each to one plain form:
//
//   scatter   output[indices[i], :] += updates[i, :]
//   scan      the running total along each row: 1 2 3 gives 1 3 6, or 0 1 3 if it is exclusive
//   topK      the columns of each row's k largest: 5 9 7 gives 1 2, for a k of 2
//   search    where each value would go in its sorted row: 6 in 5 7 9 gives 1
//
// They work on one element at a time, and spread it over a vector to share the fused steps.
import { at, type DType, sizeOf } from "../../arrays.js";
import type { Kernel } from "../../plan/fusion.js";
import { identityOf, type Reducer } from "../../plan/primitives.js";
import type { Step } from "../../plan/schedule.js";
import { dtypeOf, type Tensor } from "../../plan/tensor.js";
import { type Int, i32, i32x4, type Vector, v128 } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { blocksOf, type Call, oneTask, TASK } from "../call.js";
import { combine, expression } from "../expressions.js";
import { type Access, accessOf, FusedRow, type FusedSteps, fusedStepsOf, Row } from "./fused-steps.js";
import { checkedIndex, element, type Indices, indicesOf } from "./gather.js";

export { findLeaves } from "./trees.js";

/** What an element costs where there is one in a vector. */
const SCALAR_COST = 30;

interface Scattering {
  indices: Indices;
  updates: Access;
  output: Access;
  dtype: DType;
}

export function scatter(call: Call, kernel: Kernel, { inputs, output }: Step<"scatter">): Call {
  const [updates, indices] = inputs as [Tensor, Tensor];
  const [count = 0, width = 0] = updates.shape;
  const form: Scattering = {
    indices: indicesOf(call, indices, at(output.shape, 0), kernel),
    updates: accessOf(call, updates, { width, lanes: 1 }),
    output: accessOf(call, output, { width, lanes: 1 }),
    dtype: dtypeOf(output),
  };
  return call.define(writeScatter, form, oneTask(count, width));
}

function writeScatter(f: Routine, { indices, updates, output, dtype }: Scattering): void {
  f.count(0, TASK.endRow, 1, (row) => {
    const from = new Row(f, updates, row);
    const to = new Row(f, output, checkedIndex(f, indices, row));
    f.count(0, TASK.endColumn, 1, (column) => {
      const before = f.vector(to.load(column));
      const update = f.vector(from.load(column));
      to.store(column, combine(f, dtype === "bool" ? "Maximum" : "Add", before, update, dtype));
    });
  });
}

/** `headOf` is called for each row, and what it gives for each element in turn. */
function eachElement(f: Routine, fused: FusedSteps, headOf: (row: Int) => (column: Int) => Vector): void {
  f.count(TASK.firstRow, TASK.endRow, 1, (row) => {
    const fusedRow = new FusedRow(f, fused, row);
    const head = headOf(row);
    f.count(0, TASK.endColumn, 1, (column) => fusedRow.finish(column, head(column)));
  });
}

interface Scanning {
  fused: FusedSteps;
  input: Access;
  reducer: Reducer;
  isExclusive: boolean;
  dtype: DType;
}

export function scan(call: Call, kernel: Kernel, { inputs, output, reducer, isExclusive }: Step<"scan">): Call {
  const grid = { width: at(output.shape, -1), lanes: 1 };
  const fused = fusedStepsOf(call, kernel, grid);
  const input = accessOf(call, at(inputs, 0), grid);
  const form: Scanning = { fused, input, reducer, isExclusive, dtype: dtypeOf(output) };
  return call.define(writeScan, form, blocksOf(kernel.size / grid.width, grid.width, SCALAR_COST, false));
}

function writeScan(f: Routine, { fused, input, reducer, isExclusive, dtype }: Scanning): void {
  eachElement(f, fused, (row) => {
    const source = new Row(f, input, row);
    const identity = identityOf(reducer, dtype);
    const total = f.vector(dtype === "float32" ? f.floats(identity) : f.integers(identity));
    return (column) => {
      const before = f.vector(total);
      f.set(total, combine(f, reducer, total, f.vector(source.load(column)), dtype));
      return isExclusive ? before : total;
    };
  });
}

type Ranking = { fused: FusedSteps; isFloat: boolean } & Record<"input" | "length" | "heap", Int>;

export function topK(call: Call, kernel: Kernel, { inputs, output }: Step<"topK">): Call {
  const x = at(inputs, 0);
  const k = at(output.shape, 1);
  const form: Ranking = {
    fused: fusedStepsOf(call, kernel, { width: k, lanes: 1 }),
    isFloat: dtypeOf(x) === "float32",
    input: call.start(x),
    length: call.int(at(x.shape, 1)),
    heap: call.address(call.places.spare(4 * at(x.shape, 1))),
  };
  return call.define(writeTopK, form, oneTask(at(x.shape, 0), k));
}

/** A heap of the row's columns gives up its first k times. */
function writeTopK(f: Routine, { fused, isFloat, input, length, heap }: Ranking): void {
  eachElement(f, fused, (row) => {
    const values = f.int(element(input, i32.mul(row, length)));
    const size = f.int(length);
    const held = (place: Int): Int => i32.load(element(heap, place));
    // As integers, floats have a total order, so that even with NaNs every place is taken exactly once.
    const keyOf = (column: Int): Int => {
      const bits = f.int(i32.load(element(values, column)));
      return isFloat ? f.int(i32.select(i32.lt(bits, 0), i32.sub(-(2 ** 31), bits), bits)) : bits;
    };
    const precedes = (a: Int, b: Int): Int => {
      const first = keyOf(a);
      const second = keyOf(b);
      return i32.or(i32.lt(second, first), i32.and(i32.eq(first, second), i32.lt(a, b)));
    };
    const sink = (column: Int, from: Int | 0): void => {
      const place = f.int(from);
      const child = f.int(i32.step(1, from, 2));
      f.while(i32.lt(child, size), () => {
        const sibling = f.int(i32.min(i32.add(child, 1), i32.sub(size, 1)));
        f.when(precedes(held(sibling), held(child)), () => f.set(child, sibling));
        const descend = (): void => {
          f.emit(i32.store(element(heap, place), held(child)));
          f.set(place, child);
          f.set(child, i32.step(1, place, 2));
        };
        f.when(precedes(held(child), column), descend, () => f.set(child, size));
      });
      f.emit(i32.store(element(heap, place), column));
    };
    f.count(0, length, 1, (turn) => {
      const column = f.int(i32.sub(i32.sub(length, 1), turn));
      sink(column, column);
    });
    return () => {
      const first = f.int(i32.load(heap));
      f.advance(size, -1);
      sink(f.int(held(size)), 0);
      return i32x4.splat(first);
    };
  });
}

type Searching = { fused: FusedSteps; isUpper: boolean; dtype: DType } & Record<"sorted" | "length" | "values", Int>;

export function search(call: Call, kernel: Kernel, { inputs, isUpper }: Step<"search">): Call {
  const [sorted, values] = inputs as [Tensor, Tensor];
  const width = at(values.shape, 1);
  const form: Searching = {
    fused: fusedStepsOf(call, kernel, { width, lanes: 1 }),
    isUpper,
    dtype: dtypeOf(sorted),
    sorted: call.start(sorted),
    length: call.int(at(sorted.shape, 1)),
    values: call.start(values),
  };
  return call.define(writeSearch, form, blocksOf(sizeOf(values.shape) / width, width, 8 * SCALAR_COST, false));
}

function writeSearch(f: Routine, { fused, isUpper, dtype, sorted, length, values }: Searching): void {
  eachElement(f, fused, (row) => (column) => {
    const sought = f.vector(v128.loadSplat(element(values, i32.step(column, row, TASK.endColumn))));
    const low = f.int(0);
    const high = f.int(length);
    f.while(i32.lt(low, high), () => {
      const middle = f.int(i32.div(i32.add(low, high), 2));
      const found = f.vector(v128.loadSplat(element(sorted, i32.step(middle, row, length))));
      const isBefore = i32x4.lane(
        expression(f, isUpper ? "LessEqual" : "Less", [found, sought], [dtype, dtype], "bool"),
        0,
      );
      f.when(
        isBefore,
        () => f.set(low, i32.add(middle, 1)),
        () => f.set(high, middle),
      );
    });
    return i32x4.splat(low);
  });
}
