// The primitives that shape arithmetic is made of. Each is worked out at once if its inputs are small and known.
import { at, type DType, type Shape, showShape, sizeOf, times } from "../arrays.js";
import type { Formula } from "./expressions/formulas.js";
import { addressesOf, isContiguous, type Layout, rowMajor } from "./layout.js";
import { identityOf, type Reducer } from "./primitives.js";
import { computed, dtypeOf, isKnown, isWhole, known, numbersOf, scalar, type Tensor, valuesOf } from "./tensor.js";
import { broadcast, broadcastShape, check, reshapeView, slice, transpose } from "./views.js";

const MOST_FOLDED = 16_384;
const GIVE_BOOL = /^(Is|Equal|NotEqual|Greater|Less|Logical)/;

/** Any formula that is missing here is left to the backend. */
const FOLDS: Partial<Record<Formula, (a: number, b: number, c: number) => number | boolean>> = {
  Abs: Math.abs,
  Add: (a, b) => a + b,
  Cast: (a) => a,
  Ceil: Math.ceil,
  Equal: (a, b) => a === b,
  Floor: Math.floor,
  FloorDiv: (a, b) => Math.floor(a / b),
  FloorMod: (a, b) => (a % b && a < 0 !== b < 0 ? (a % b) + b : a % b),
  Greater: (a, b) => a > b,
  GreaterEqual: (a, b) => a >= b,
  Less: (a, b) => a < b,
  LessEqual: (a, b) => a <= b,
  LogicalNot: (a) => !a,
  Maximum: (a, b) => Math.max(a, b),
  Minimum: (a, b) => Math.min(a, b),
  Mul: (a, b) => a * b,
  Neg: (a) => -a,
  NotEqual: (a, b) => a !== b,
  RealDiv: (a, b) => a / b,
  Select: (condition, a, b) => (condition ? a : b),
  Sqrt: Math.sqrt,
  Sub: (a, b) => a - b,
};

function foldOf(formula: Formula, dtype: DType): (typeof FOLDS)[Formula] {
  if (formula === "Mul" && dtype === "int32") return Math.imul;
  return formula === "Cast" && dtype === "bool" ? (a) => a !== 0 : FOLDS[formula];
}

/** Strings never reach a backend, however many there are. */
export const canFold = (inputs: readonly Tensor[], size: number): boolean =>
  inputs.every(isKnown) && (size <= MOST_FOLDED || inputs.some((x) => dtypeOf(x) === "string"));

/** A plain number takes the type of the last tensor. */
export function apply(formula: Formula, ...operands: (Tensor | number)[]): Tensor {
  const dtype = dtypeOf(operands.findLast((each) => typeof each !== "number") as Tensor);
  const inputs = operands.map((each) => (typeof each === "number" ? scalar(each, dtype) : each));
  return elementwise(formula, inputs, GIVE_BOOL.test(formula) ? "bool" : dtype);
}

export const cast = (x: Tensor, dtype: DType): Tensor => (dtypeOf(x) === dtype ? x : elementwise("Cast", [x], dtype));

export const filled = (shape: Shape, value: number, dtype: DType): Tensor => broadcast(scalar(value, dtype), shape);

function elementwise(formula: Formula, operands: Tensor[], dtype: DType): Tensor {
  const shape = broadcastShape(operands.map((x) => x.shape));
  const inputs = operands.map((x) => broadcast(x, shape));
  const fold = foldOf(formula, dtype);
  if (!fold || !canFold(inputs, sizeOf(shape))) return computed("elementwise", inputs, dtype, shape, { formula });
  if (formula === "Cast" && dtypeOf(at(inputs, 0)) === dtype) return known(dtype, shape, valuesOf(at(inputs, 0)));
  const [a = [], b = [], c = []] = inputs.map(numbersOf);
  return known(dtype, shape, a.map((value, index) => fold(value, at(b, index), at(c, index))) as number[]);
}

export function assemble(pieces: Tensor[], shape: Shape, placeOf: (index: number) => Layout): Tensor {
  const dtype = dtypeOf(at(pieces, 0));
  if (!canFold(pieces, sizeOf(shape))) return computed("assemble", pieces, dtype, shape, { placeOf });
  const items = new Array<number | string>(sizeOf(shape));
  for (const [index, piece] of pieces.entries()) {
    const values = valuesOf(piece);
    for (const [from, to] of addressesOf(placeOf(index)).entries()) items[to] = values[from] as number;
  }
  return known(dtype, shape, items);
}

export function contiguous(x: Tensor): Tensor {
  if (isContiguous(x)) return x;
  // If it only reorders a storage, it is copied in that storage's order, so that the copy fuses into its writer.
  const order = times(x.shape.length, (axis) => axis).sort((a, b) => at(x.strides, b) - at(x.strides, a));
  const source = transpose(x, order);
  if (!isContiguous(source)) return elementwise("Cast", [x], dtypeOf(x));
  return assemble([source], x.shape, () => transpose(rowMajor(x.shape), order));
}

export function reshape(x: Tensor, shape: Shape): Tensor {
  check(sizeOf(shape) === sizeOf(x.shape), () => `${showShape(x.shape)} cannot be reshaped to ${showShape(shape)}`);
  if (!sizeOf(shape)) return known(dtypeOf(x), shape, []);
  return reshapeView(x, shape) ?? (reshapeView(contiguous(x), shape) as Tensor);
}

/** A copy, if need be, that is the whole of its storage. */
export function standalone(x: Tensor): Tensor {
  const dense = contiguous(x);
  return isWhole(dense) ? dense : elementwise("Cast", [dense], dtypeOf(x));
}

export function concat(pieces: Tensor[], axis: number): Tensor {
  const first = at(pieces, 0);
  const others = ({ shape }: Tensor): string => String(shape.with(axis, 0));
  check(
    pieces.every((piece) => piece.shape.length === first.shape.length && others(piece) === others(first)),
    () => `the shapes ${pieces.map(({ shape }) => showShape(shape)).join(" and ")} cannot be joined`,
  );
  const parts = pieces.filter(({ shape }) => shape[axis]);
  if (parts.length < 2) return parts[0] ?? first;
  const starts = [0];
  for (const { shape } of parts) starts.push(at(starts, -1) + at(shape, axis));
  const shape = first.shape.with(axis, at(starts, -1));
  return assemble(parts, shape, (index) =>
    slice(rowMajor(shape), axis, at(starts, index), at(at(parts, index).shape, axis)),
  );
}

/** Keeps each reduced axis, at size 1. */
export function reduce(reducer: Reducer, x: Tensor, axes: readonly number[]): Tensor {
  const dtype = dtypeOf(x);
  const all = times(x.shape.length, (axis) => axis);
  const shape = x.shape.map((side, axis) => (axes.includes(axis) ? 1 : side));
  const reduced = all.filter((axis) => axes.includes(axis));
  const width = sizeOf(reduced.map((axis) => at(x.shape, axis)));
  if (width === 1) return x;
  if (width === 0) return filled(shape, identityOf(reducer, dtype), dtype);
  const rows = transpose(x, [...all.filter((axis) => !axes.includes(axis)), ...reduced]);
  if (!canFold([x], sizeOf(x.shape))) return computed("reduce", [rows], dtype, shape, { reducer, width });
  const values = numbersOf(rows);
  const fold = foldOf(reducer, dtype) as (a: number, b: number) => number;
  const totals = times(sizeOf(shape), (row) => values.slice(row * width, (row + 1) * width).reduce(fold));
  return known(dtype, shape, totals);
}

export function range(count: number, start = 0, step = 1, dtype: DType = "int32"): Tensor {
  const values = times(count, (index) => start + index * step);
  return known(dtype, [count], values);
}
