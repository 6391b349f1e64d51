import fc from "fast-check";
import { expect, test } from "vitest";
import { sizeOf, times } from "../../../../web/runtime/arrays";
import { addressesOf, extentsOf, rowMajor } from "../../../../web/runtime/plan/layout";
import { broadcast, insertAxis, reshapeView, slice, swapAxes } from "../../../../web/runtime/plan/views";
import { SEEDED } from "./support";

/** Every index of a shape, in row-major order. */
const indicesOf = (shape) =>
  shape.reduce((outer, size) => outer.flatMap((index) => times(size, (last) => [...index, last])), [[]]);

/** Each gives a view, and for one of its indices the index in `x`. */
const MOVES = [
  (x, axis, n) => {
    const other = n % x.shape.length;
    return [swapAxes(x, axis, other), (index) => index.with(axis, index[other]).with(other, index[axis])];
  },
  (x, axis, n) => {
    const [start, step] = [n % x.shape[axis], [1, 2, -1, -2][n % 4]];
    const count = Math.ceil((step > 0 ? x.shape[axis] - start : start + 1) / Math.abs(step));
    return [slice(x, axis, start, count, step), (index) => index.with(axis, start + step * index[axis])];
  },
  (x, axis) => [broadcast(insertAxis(x, axis), x.shape.toSpliced(axis, 0, 2)), (index) => index.toSpliced(axis, 1)],
];

const shapes = fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 3 });
const moves = fc.array(fc.tuple(fc.constantFrom(...MOVES), fc.nat(), fc.nat()), { maxLength: 4 });

function moved(shape, chosen) {
  let view = rowMajor(shape);
  let addressOf = (index) => index.reduce((address, at, axis) => address * shape[axis] + at, 0);
  for (const [move, axis, n] of chosen) {
    const [[next, source], before] = [move(view, axis % view.shape.length, n), addressOf];
    view = next;
    addressOf = (index) => before(source(index));
  }
  return { view, addresses: indicesOf(view.shape).map(addressOf) };
}

test("a view finds the elements that its moves would have copied", () => {
  const property = fc.property(shapes, moves, (shape, chosen) => {
    const { view, addresses } = moved(shape, chosen);
    expect(addressesOf(view)).toEqual(addresses);
  });
  fc.assert(property, SEEDED);
});

test("a reshaped view keeps its elements in order, and a flat one is found whenever one stride would do", () => {
  const property = fc.property(shapes, moves, fc.nat(), (shape, chosen, n) => {
    const { view, addresses } = moved(shape, chosen);
    const size = sizeOf(view.shape);
    const divisors = times(size, (at) => at + 1).filter((each) => size % each === 0);
    const rows = divisors[n % divisors.length];
    const matrix = reshapeView(view, [rows, size / rows]);
    if (matrix) expect(addressesOf(matrix)).toEqual(addresses);
    const gaps = new Set(addresses.slice(1).map((address, at) => address - addresses[at]));
    expect(reshapeView(view, [size]) !== null).toBe(gaps.size <= 1);
  });
  fc.assert(property, SEEDED);
});

test("axes that follow one another in memory are walked as one", () => {
  expect(extentsOf(slice(rowMajor([2, 1, 3, 4]), 2, 0, 2))).toEqual([
    [2, 12],
    [8, 1],
  ]);
});

test.each([
  [() => slice(rowMajor([3]), 0, 2, 2), "2 elements from 2 are not within 3"],
  [() => slice(rowMajor([3]), 0, 1, 3, -1), "3 elements from 1 are not within 3"],
  [() => broadcast(rowMajor([3]), [2, 4]), "does not broadcast"],
])("a view past its storage is refused", (move, problem) => {
  expect(move).toThrow(problem);
});
