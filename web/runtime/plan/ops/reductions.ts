import { at, sizeOf } from "../../arrays.js";
import { apply, reduce, reshape } from "../build.js";
import type { Reducer } from "../primitives.js";
import { computed, dtypeOf, numberOf, numbersOf, scalar, type Tensor } from "../tensor.js";
import { axisOf, swapAxes } from "../views.js";
import { attr, type Op, type Ops } from "./op.js";
import { pad, reverse } from "./slices.js";

const alongRows = (reducer: Reducer, x: Tensor): Tensor => reduce(reducer, x, [x.shape.length - 1]);

const belowLargest = (x: Tensor): Tensor => apply("Sub", x, alongRows("Maximum", x));

export function softmax(x: Tensor): Tensor {
  const powers = apply("Exp", belowLargest(x));
  return apply("RealDiv", powers, alongRows("Add", powers));
}

const reduction =
  (reducer: Reducer, isMean = false): Op =>
  ([x, along], node) => {
    const axes = [...new Set(numbersOf(along).map((axis) => axisOf(axis, x.shape.length)))];
    const total = reduce(reducer, x, axes);
    const result = isMean ? apply("RealDiv", total, sizeOf(axes.map((axis) => at(x.shape, axis)))) : total;
    const kept = x.shape.filter((_, axis) => !axes.includes(axis));
    return attr(node, "keep_dims", false) ? result : reshape(result, kept);
  };

const cumulative =
  (reducer: Reducer): Op =>
  ([x, along], node) => {
    const axis = axisOf(numberOf(along), x.shape.length);
    const last = x.shape.length - 1;
    const turned = (view: Tensor): Tensor => (attr(node, "reverse", false) ? reverse(view, last) : view);
    const rows = turned(swapAxes(x, axis, last));
    const isExclusive = attr(node, "exclusive", false);
    return swapAxes(turned(computed("scan", [rows], dtypeOf(x), rows.shape, { reducer, isExclusive })), axis, last);
  };

export const REDUCTIONS: Ops = {
  All: reduction("Minimum"),
  Any: reduction("Maximum"),
  Cumprod: cumulative("Mul"),
  Cumsum: cumulative("Add"),
  LogSoftmax([x]) {
    const shifted = belowLargest(x);
    return apply("Sub", shifted, apply("Log", alongRows("Add", apply("Exp", shifted))));
  },
  LRN([x], node) {
    const radius = attr(node, "depth_radius", 5);
    const squares = pad(apply("Square", x), [0, 0, 0, 0, 0, 0, radius, radius], scalar(0));
    const strides = [...squares.strides, at(squares.strides, -1)];
    const sums = reshape(alongRows("Add", { ...squares, shape: [...x.shape, 2 * radius + 1], strides }), x.shape);
    const base = apply("Add", apply("Mul", sums, attr(node, "alpha", 1)), attr(node, "bias", 1));
    return apply("Mul", x, apply("Pow", base, -attr(node, "beta", 0.5)));
  },
  Max: reduction("Maximum"),
  Mean: reduction("Add", true),
  Min: reduction("Minimum"),
  Prod: reduction("Mul"),
  Softmax: ([x]) => softmax(x),
  Sum: reduction("Add"),
};
