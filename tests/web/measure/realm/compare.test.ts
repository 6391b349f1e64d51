import { expect, test } from "vitest";
import { worstOutput } from "../../../../web/src/measure/realm/compare";
import { withMoves } from "../../../../web/src/measure/realm/unsteady";

const y = (values, shape = [values.length], dtype = "float32") => ({
  name: "y",
  dtype,
  shape,
  values: Float64Array.from(values),
});
const distance = (found, ...expected) =>
  worstOutput(
    [[found]],
    expected.map((output) => ({ inputs: [], outputs: [output] })),
  );

test("an error is a share of the largest value in any sample", () => {
  expect(distance(y([1, 2.5]), y([1, 2]), y([0, -10])).error).toBe(0.05);
});

test.each([
  [y([Number.NaN, 2]), y([1, 2]), "holds NaN where the reference has 1"],
  [y([Infinity, 2]), y([1, 2]), "holds Infinity where the reference has 1"],
  [y([1, 2], [1, 2]), y([1, 2]), "has the shape [1, 2], not [2]"],
  [y([100001], [1], "int32"), y([100000], [1], "int32"), "holds 100001 where the reference has 100000"],
  [undefined, y([1]), "is missing"],
])("no tolerance excuses case %#", (found, expected, problem) => {
  expect(distance(found, expected)).toEqual({ output: "y", error: null, problem });
});

test("an unsteady value may move about as far as it was seen to, and its neighbours may not", () => {
  const expected = withMoves(y([1, 2, 10]), y([2, 1, 10.001]), 1e-3);
  expect(expected.unsteady).toEqual({ places: [0, 1], reach: 1 });
  expect(distance(y([2, 1, 10]), expected).error).toBe(0);
  expect(distance(y([2, 1, 11]), expected).error).toBe(0.1);
  expect(distance(y([6, 1, 10]), expected).error).toBe(0.5);
  expect(distance(y([Number.NaN, 1, 10]), expected).problem).toContain("holds NaN");
});

test("values that Python could not compute are left out, and the rest still count", () => {
  expect(distance(y([7, 3]), y([Number.NaN, 2])).error).toBe(0.5);
});

test("the worst of several outputs and samples is reported", () => {
  const examples = [1, 2].map(() => ({ inputs: [], outputs: [y([1]), { ...y([1]), name: "z" }] }));
  expect(
    worstOutput(
      [
        [y([1.25]), y([1])],
        [y([1]), y([1.5])],
      ],
      examples,
    ),
  ).toMatchObject({ output: "z", error: 0.5 });
});
