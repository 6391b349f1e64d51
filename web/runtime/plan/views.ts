// Moves that change only how a storage is walked.
import { at, type Shape, showShape, times } from "../arrays.js";
import { type Extent, extentsOf, type Layout, splitExtents } from "./layout.js";

export function check(condition: unknown, problem: () => string): asserts condition {
  if (!condition) throw Error(problem());
}

/** From an axis that may count from the end. */
export function axisOf(axis: number, rank: number): number {
  check(axis >= -rank && axis < rank, () => `there is no axis ${axis} among ${rank}`);
  return axis < 0 ? axis + rank : axis;
}

export const transpose = <View extends Layout>(x: View, order: readonly number[]): View => ({
  ...x,
  shape: order.map((axis) => at(x.shape, axis)),
  strides: order.map((axis) => at(x.strides, axis)),
});

export function swapAxes<View extends Layout>(x: View, a: number, b: number): View {
  const order = times(x.shape.length, (axis) => axis);
  return transpose(x, order.with(a, at(order, b)).with(b, at(order, a)));
}

export function slice<View extends Layout>(x: View, axis: number, start: number, count: number, step = 1): View {
  const size = at(x.shape, axis);
  const stride = at(x.strides, axis);
  const last = start + (count - 1) * step;
  check(
    count === 0 || (count > 0 && Math.min(start, last) >= 0 && Math.max(start, last) < size),
    () => `${count} elements from ${start} are not within ${size}`,
  );
  return {
    ...x,
    shape: x.shape.with(axis, count),
    strides: x.strides.with(axis, stride * step),
    offset: x.offset + (count ? start * stride : 0),
  };
}

export const insertAxis = <View extends Layout>(x: View, axis: number, size = 1): View => ({
  ...x,
  shape: x.shape.toSpliced(axis, 0, size),
  strides: x.strides.toSpliced(axis, 0, 0),
});

/** The slice at one index, without that axis. */
export function pick<View extends Layout>(x: View, axis: number, index: number): View {
  const { shape, strides, offset } = slice(x, axis, index, 1);
  return { ...x, shape: shape.toSpliced(axis, 1), strides: strides.toSpliced(axis, 1), offset };
}

export function broadcastShape(shapes: readonly Shape[]): number[] {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return times(rank, (axis) => {
    const sides = shapes.map((shape) => shape[axis - rank + shape.length] ?? 1).filter((side) => side !== 1);
    check(new Set(sides).size < 2, () => `the shapes ${shapes.map(showShape).join(" and ")} do not broadcast`);
    return sides[0] ?? 1;
  });
}

export function broadcast<View extends Layout>(x: View, shape: Shape): View {
  const added = shape.length - x.shape.length;
  check(
    added >= 0 && x.shape.every((side, axis) => side === 1 || side === shape[axis + added]),
    () => `the shape ${showShape(x.shape)} does not broadcast to ${showShape(shape)}`,
  );
  const strides = shape.map((side, axis) => (x.shape[axis - added] === side ? at(x.strides, axis - added) : 0));
  return { ...x, shape, strides };
}

/** Null if no strides can walk it in that shape. The sizes must agree, and not be zero. */
export function reshapeView<View extends Layout>(x: View, shape: Shape): View | null {
  const strides: number[] = [];
  let left: Extent[] = extentsOf(x);
  for (const side of shape.toReversed()) {
    const parts = splitExtents(left, side);
    if (!parts || parts[1].length > 1) return null;
    strides.unshift(parts[1][0]?.[1] ?? 0);
    left = parts[0];
  }
  return { ...x, shape, strides };
}
