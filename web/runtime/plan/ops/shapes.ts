// Ops that read or change a shape, or make a tensor from one.
import { at, showShape, sizeOf } from "../../arrays.js";
import { range, reshape } from "../build.js";
import { dtypeOf, known, numberOf, numbersOf, scalar, type Tensor } from "../tensor.js";
import { axisOf, broadcast, broadcastShape, check, insertAxis, transpose } from "../views.js";
import { attr, named, type Ops } from "./op.js";

const vector = (sizes: readonly number[]): Tensor => known("int32", [sizes.length], sizes);

export function sizesOf(shape: Tensor): number[] {
  const sizes = numbersOf(shape);
  check(Math.min(0, ...sizes) === 0, () => `${showShape(sizes)} is not a shape`);
  return sizes;
}

export const SHAPES: Ops = {
  ...named("Identity IdentityN PlaceholderWithDefault Snapshot StopGradient", (inputs) => inputs),
  BroadcastArgs: (inputs) => vector(broadcastShape(inputs.map(sizesOf))),
  BroadcastTo: ([x, shape]) => broadcast(x, sizesOf(shape)),
  ExpandDims: ([x, axis]) => insertAxis(x, axisOf(numberOf(axis), x.shape.length + 1)),
  Fill: ([shape, value]) => broadcast(reshape(value, []), sizesOf(shape)),
  Range(inputs) {
    const [start = 0, limit = 0, step = 1] = inputs.map(numberOf);
    const dtype = dtypeOf(inputs[0]);
    const rounded = dtype === "float32" ? Math.fround : Number;
    const count = Math.ceil(rounded(rounded(limit - start) / step));
    check(count >= 0 && count < Infinity, () => `steps of ${step} do not lead from ${start} to ${limit}`);
    return range(count, start, step, dtype);
  },
  Rank: ([x]) => scalar(x.shape.length, "int32"),
  Reshape([x, shape]) {
    const sizes = numbersOf(shape);
    const given = sizes.filter((side) => side !== -1);
    // Beside a zero, TensorFlow works out the free size from the sizes that are not zero.
    const count = (sides: readonly number[]): number => sizeOf(given.includes(0) ? sides.filter(Boolean) : sides);
    const free = count(x.shape) / count(given);
    check(
      given.length === sizes.length || Number.isInteger(free),
      () => `${showShape(x.shape)} cannot be reshaped to ${showShape(sizes)}`,
    );
    const resolved = sizes.map((side) => (side === -1 ? free : side));
    return reshape(x, resolved);
  },
  Shape: ([x]) => vector(x.shape),
  ShapeN: (inputs) => inputs.map((x) => vector(x.shape)),
  Size: ([x]) => scalar(sizeOf(x.shape), "int32"),
  Squeeze([x], node) {
    const axes = attr(node, "squeeze_dims", []).map((axis) => axisOf(axis, x.shape.length));
    const kept = x.shape.filter((side, axis) => (axes.length ? !axes.includes(axis) : side !== 1));
    return reshape(x, kept);
  },
  Tile([x, multiples]) {
    const counts = sizesOf(multiples);
    const repeated = counts.reduce((view, count, axis) => insertAxis(view, 2 * axis, count), x);
    const shape = x.shape.map((side, axis) => side * at(counts, axis));
    return reshape(repeated, shape);
  },
  Transpose: ([x, order]) => transpose(x, numbersOf(order)),
};
