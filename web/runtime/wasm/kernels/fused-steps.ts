// The elementwise steps of a kernel, with their loads and stores.
//
// A kernel sees each tensor as rows of one width, and takes four columns at a time. A row's last vector overlaps the one
// before it, so a row of ten is done at the columns 0, 4 and 6, and no kernel needs code for a rest.
//
// The steps are described as a list of terms. For relu(x @ w + bias) those are:
//
//   0 the head's vector    1 a load of the bias    2 Add(0, 1)    3, 4 the numbers 0 and ∞    5 Clamp(2, 3, 4)
//
// `FusedRow` then writes the code for term 5 and for all that it needs, each once, and stores the result.
import { at, type DType, sizeOf, times } from "../../arrays.js";
import type { Formula } from "../../plan/expressions/formulas.js";
import type { Kernel } from "../../plan/fusion.js";
import { extentsOf, splitExtents } from "../../plan/layout.js";
import type { Reducer } from "../../plan/primitives.js";
import { dtypeOf, isImmediate, type Storage, type Tensor } from "../../plan/tensor.js";
import { type Int, i32, i32x4, type Vector, v128, type Whole } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import { addressIn, type Call, TASK, type Walk } from "../call.js";
import { expression } from "../expressions.js";

/** How many multiply-adds take as long as one element's load, step or store. */
const ELEMENT_COST = 3;

export interface Grid {
  width: number;
  lanes: number;
  /** Whether a vector's lanes are in consecutive rows, and not in consecutive columns. */
  isAcross?: boolean;
}

export const gridOf = (width: number): Grid => ({ width, lanes: Math.min(width, 4) });

/** How to find a tensor's elements. */
export type Access = { start: Int; walk: Walk; lanes: number } & (
  | { columnStride: Whole; laneStride: Whole }
  /** If its rows have no one stride, `walk` is through all its elements. */
  | { width: Int }
);

export function accessOf(call: Call, tensor: Tensor, { width, lanes, isAcross }: Grid): Access {
  const start = call.start(tensor);
  const all = extentsOf(tensor);
  const [outer, inner] = splitExtents(all, width) ?? [];
  if (!outer || !inner || inner.length > 1) return { start, lanes, walk: call.walk(all), width: call.int(width) };
  const columnStride = call.stride(inner[0]?.[1] ?? 0);
  const laneStride = isAcross ? call.stride(outer.at(-1)?.[1] ?? 0) : columnStride;
  return { start, lanes, walk: call.walk(outer), columnStride, laneStride };
}

export function loadLanes(lanes: number, stride: Whole, addressOf: (lane: number) => Int): Vector {
  if (stride === 4 && lanes > 1) return v128.load(addressOf(0));
  const others = times(stride === 0 ? 0 : lanes - 1, (lane) => lane + 1);
  return others.reduce((vector, lane) => v128.loadLane(addressOf(lane), vector, lane), v128.loadSplat(addressOf(0)));
}

/** One row of a tensor. */
export class Row {
  readonly #f: Routine;
  readonly #access: Access;
  /** Its address, or else its first element's place. */
  readonly #first: Int;

  constructor(f: Routine, access: Access, row: Int) {
    this.#f = f;
    this.#access = access;
    this.#first = "width" in access ? i32.mul(row, access.width) : addressIn(f, access.start, access.walk, row);
  }

  load(column: Whole): Vector {
    return loadLanes(this.#access.lanes, this.#laneStride, (lane) => this.#address(column, lane));
  }

  store(column: Whole, value: Vector): void {
    const { lanes } = this.#access;
    if (lanes === 4 && this.#laneStride === 4) this.#f.emit(v128.store(this.#address(column, 0), value));
    else this.#f.emit(times(lanes, (lane) => v128.storeLane(this.#address(column, lane), value, lane)));
  }

  get #laneStride(): Whole {
    return "width" in this.#access ? Number.NaN : this.#access.laneStride;
  }

  #address(column: Whole, lane: number): Int {
    const f = this.#f;
    const access = this.#access;
    const first = this.#first;
    if ("width" in access) return addressIn(f, access.start, access.walk, f.int(i32.add(i32.add(first, column), lane)));
    return i32.step(i32.step(first, column, access.columnStride), lane, access.laneStride);
  }
}

export type Term = { isPerRow?: boolean } & (
  | { kind: "head" }
  | { kind: "immediate"; bits: Int }
  | { kind: "load"; access: Access }
  | { kind: "elementwise"; formula: Formula; operands: number[]; from: DType[]; to: DType }
  | { kind: "reduce"; reducer: Reducer; operand: number; dtype: DType }
);

/** Terms refer to earlier ones by their index. The head's, if there is one, is the first. */
export interface FusedSteps {
  terms: Term[];
  stores: { term: number; access: Access }[];
}

export function fusedStepsOf(call: Call, { head, steps, stores, size, rowWidth }: Kernel, grid: Grid): FusedSteps {
  const terms: Term[] = head ? [{ kind: "head" }] : [];
  const computed = new Map<Storage, number>(head ? [[head.output.storage, 0]] : []);
  const isPerRow = ({ shape }: Tensor): boolean => Boolean(rowWidth) && sizeOf(shape) < size;
  const gridFor = (x: Tensor): Grid => (isPerRow(x) ? { ...grid, width: 1, lanes: grid.isAcross ? 4 : 1 } : grid);
  const termOf = (x: Tensor): number =>
    computed.get(x.storage) ??
    terms.push(
      isImmediate(x)
        ? { kind: "immediate", bits: call.bits(x.storage.values?.[x.offset] as number, dtypeOf(x)) }
        : { kind: "load", access: accessOf(call, x, gridFor(x)) },
    ) - 1;
  for (const step of steps) {
    const operands = step.inputs.map(termOf);
    const from = step.inputs.map(dtypeOf);
    const to = dtypeOf(step.output);
    computed.set(step.output.storage, terms.length);
    terms.push(
      step.kind === "reduce"
        ? { kind: "reduce", reducer: step.reducer, operand: at(operands, 0), dtype: to, isPerRow: true }
        : { kind: "elementwise", formula: step.formula, operands, from, to, isPerRow: isPerRow(step.output) },
    );
  }
  return { terms, stores: stores.map((x) => ({ term: termOf(x), access: accessOf(call, x, gridFor(x)) })) };
}

export const costOf = ({ terms, stores }: FusedSteps): number => ELEMENT_COST * (terms.length + stores.length);

/** Writes the fused steps for one row. */
export class FusedRow {
  readonly #f: Routine;
  readonly #fused: FusedSteps;
  readonly #rows = new Map<Access, Row>();

  constructor(f: Routine, fused: FusedSteps, row: Int) {
    this.#f = f;
    this.#fused = fused;
    for (const each of [...fused.terms, ...fused.stores]) {
      if ("access" in each) this.#rows.set(each.access, new Row(f, each.access, row));
    }
  }

  /** A term's variable. `atHand` has those that are computed for this column already, and gains the rest. */
  value(index: number, column: Whole, atHand: Map<number, Vector>): Vector {
    if (!atHand.has(index)) atHand.set(index, this.#compute(at(this.#fused.terms, index), column, atHand));
    return atHand.get(index) as Vector;
  }

  store(column: Whole, atHand: Map<number, Vector>, stores = this.#fused.stores): void {
    for (const { term, access } of stores) this.#rows.get(access)?.store(column, this.value(term, column, atHand));
  }

  /** All that the kernel does with its head's output. */
  finish(column: Whole, output: Vector): void {
    this.store(column, new Map([[0, this.#f.vector(output)]]));
  }

  #compute(term: Term, column: Whole, atHand: Map<number, Vector>): Vector {
    const f = this.#f;
    if (term.kind === "immediate") return f.constant(i32x4.splat(term.bits));
    if (term.kind === "load") return f.vector((this.#rows.get(term.access) as Row).load(column));
    const { formula, operands, from, to } = term as Term & { kind: "elementwise" };
    const values = operands.map((operand) => this.value(operand, column, atHand));
    return f.vector(expression(f, formula, values, from, to));
  }
}

/** What every kernel that goes vector by vector is written from. */
export interface Sweep {
  fused: FusedSteps;
  lastColumn: Int;
}

export const sweepOf = (call: Call, kernel: Kernel, width: number): Sweep => ({
  fused: fusedStepsOf(call, kernel, gridOf(width)),
  lastColumn: call.int(Math.max(width - 4, 0)),
});

export function eachVector(f: Routine, lastColumn: Int, body: (column: Int) => void): void {
  f.count(TASK.firstColumn, TASK.endColumn, 4, (column) => body(f.int(i32.min(column, lastColumn))));
}

/** `headOf` is called once for each row, and what it gives once for each vector of the row. */
export function sweep(f: Routine, form: Sweep, headOf?: (row: Int) => (column: Int) => Vector): void {
  f.count(TASK.firstRow, TASK.endRow, 1, (row) => {
    const fused = new FusedRow(f, form.fused, row);
    const head = headOf?.(row);
    eachVector(f, form.lastColumn, (column) =>
      head ? fused.finish(column, head(column)) : fused.store(column, new Map()),
    );
  });
}
