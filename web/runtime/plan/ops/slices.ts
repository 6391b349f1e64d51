// Ops that cut tensors up, join them or pad them.
import { at, sizeOf, times } from "../../arrays.js";
import { canFold, concat, contiguous, reshape } from "../build.js";
import { computed, dtypeOf, numberOf, numbersOf, scalar, type Tensor } from "../tensor.js";
import { axisOf, broadcast, check, insertAxis, pick, slice } from "../views.js";
import { attr, named, type Op, type Ops } from "./op.js";
import { sizesOf } from "./shapes.js";

const axisIn = (x: Tensor, axis: Tensor): number => axisOf(numberOf(axis), x.shape.length);

function split(x: Tensor, axis: number, sizes: readonly number[]): Tensor[] {
  let start = 0;
  const pieces = sizes.map((size) => {
    start += size;
    return slice(x, axis, start - size, size);
  });
  check(start === x.shape[axis] && sizes.every(Number.isInteger), () => `${x.shape[axis]} does not split so`);
  return pieces;
}

export const reverse = (x: Tensor, axis: number): Tensor =>
  slice(x, axis, at(x.shape, axis) - 1, at(x.shape, axis), -1);

const stridedSlice: Op = ([x, ...bounds], node) => {
  const [begins = [], ends = [], steps = []] = bounds.map(numbersOf);
  const isSet = (mask: string, entry: number): number => (attr(node, `${mask}_mask`, 0) >> entry) & 1;
  let view = x;
  let axis = 0;
  for (const [entry, begin] of begins.entries()) {
    if (isSet("ellipsis", entry)) {
      axis = view.shape.length - begins.filter((_, later) => later > entry && !isSet("new_axis", later)).length;
    } else if (isSet("new_axis", entry)) view = insertAxis(view, axis++);
    else {
      const size = at(view.shape, axisOf(axis, view.shape.length));
      const step = at(steps, entry);
      const fromStart = (index: number): number => (index < 0 ? index + size : index);
      if (isSet("shrink_axis", entry)) {
        view = pick(view, axis, fromStart(begin));
        continue;
      }
      check(step, () => "a step is zero");
      const [lowest, highest] = step > 0 ? [0, size] : [-1, size - 1];
      const within = (index: number): number => Math.min(Math.max(fromStart(index), lowest), highest);
      const start = isSet("begin", entry) ? (step > 0 ? lowest : highest) : within(begin);
      const end = isSet("end", entry) ? (step > 0 ? highest : lowest) : within(at(ends, entry));
      view = slice(view, axis++, start, Math.max(Math.ceil((end - start) / step), 0), step);
    }
  }
  return view;
};

/** `amounts` has two for each axis. With a number for `fill` it mirrors, as the primitive says. */
export function pad(x: Tensor, amounts: readonly number[], fill: Tensor | 0 | 1): Tensor {
  const before = x.shape.map((_, axis) => at(amounts, 2 * axis));
  const shape = x.shape.map((side, axis) => side + at(before, axis) + at(amounts, 2 * axis + 1));
  if (!amounts.some(Boolean)) return x;
  if (typeof fill === "number") {
    const fits = amounts.every((amount, index) => amount < at(x.shape, index >> 1) + fill);
    check(fits, () => "the padding is wider than what it mirrors");
    return computed("pad", [contiguous(x)], dtypeOf(x), shape, { before, mirror: fill });
  }
  if (!sizeOf(x.shape)) return broadcast(fill, shape);
  if (!canFold([x, fill], sizeOf(shape))) {
    return computed("pad", [contiguous(x), fill], dtypeOf(x), shape, { before, mirror: null });
  }
  return shape.reduce((padded, _, axis) => {
    const margin = (side: number): Tensor => broadcast(fill, padded.shape.with(axis, at(amounts, 2 * axis + side)));
    return concat([margin(0), padded, margin(1)], axis);
  }, x);
}

export const SLICES: Ops = {
  ...named("Pad PadV2", ([x, amounts, fill = scalar(0, dtypeOf(x))]) => pad(x, sizesOf(amounts), reshape(fill, []))),
  ConcatV2: (inputs) => concat(inputs.slice(0, -1), axisIn(inputs[0], at(inputs, -1))),
  MirrorPad: ([x, amounts], node) => pad(x, sizesOf(amounts), attr(node, "mode", "") === "SYMMETRIC" ? 1 : 0),
  Pack(inputs, node) {
    const axis = axisOf(attr(node, "axis", 0), inputs[0].shape.length + 1);
    const pieces = inputs.map((x) => insertAxis(x, axis));
    return concat(pieces, axis);
  },
  ReverseV2: ([x, axes]) => numbersOf(axes).reduce((view, axis) => reverse(view, axisOf(axis, x.shape.length)), x),
  Slice([x, begin, size]) {
    const starts = numbersOf(begin);
    const counts = numbersOf(size);
    return starts.reduce((view, start, axis) => {
      const count = at(counts, axis);
      return slice(view, axis, start, count === -1 ? at(x.shape, axis) - start : count);
    }, x);
  },
  Split([along, x], node) {
    const axis = axisIn(x, along);
    const count = attr(node, "num_split", 1);
    return split(x, axis, new Array(count).fill(at(x.shape, axis) / count));
  },
  SplitV([x, lengths, along]) {
    const axis = axisIn(x, along);
    const given = numbersOf(lengths);
    const rest = given.reduce((left, size) => left - Math.max(size, 0), at(x.shape, axis));
    const sizes = given.map((size) => (size === -1 ? rest : size));
    return split(x, axis, sizes);
  },
  StridedSlice: stridedSlice,
  Unpack([x], node) {
    const axis = axisOf(attr(node, "axis", 0), x.shape.length);
    const count = attr(node, "num", 0);
    check(count === x.shape[axis], () => `it unpacks ${count} tensors, not ${x.shape[axis]}`);
    return times(count, (index) => pick(x, axis, index));
  },
};
