// The shared form of elementwise formulas, printed as JavaScript's own arithmetic.
import fc from "fast-check";
import { expect, test } from "vitest";
import { add, multiply, operand, print } from "../../../../web/runtime/plan/expressions/form";
import { expressionOf } from "../../../../web/runtime/plan/expressions/formulas";
import { SEEDED } from "./support";

const ON_NUMBERS = {
  abs: Math.abs,
  add: (a, b) => a + b,
  clamp: (x, least, most) => Math.min(Math.max(x, least), most),
  equal: (a, b) => a === b,
  less: (a, b) => a < b,
  lessOrEqual: (a, b) => a <= b,
  max: Math.max,
  min: Math.min,
  multiply: (a, b) => a * b,
  negate: (x) => -x,
  subtract: (a, b) => a - b,
};
const OPERATIONS = {
  float: {
    ...ON_NUMBERS,
    ...Object.fromEntries(["atan2", "cos", "exp", "expm1", "log", "sin", "sqrt"].map((name) => [name, Math[name]])),
    divide: (a, b) => a / b,
    expUpToZero: (x) => (x > 0 ? NaN : Math.exp(x)),
    multiplyAdd: (a, b, c) => a * b + c,
    nanWhere: (x, holds) => (holds ? NaN : x),
    remainder: (a, b) => a % b,
    withSign: (size, sign) => (sign < 0 ? -1 : 1) * Math.abs(size),
  },
  int: { ...ON_NUMBERS, floorDivide: (a, b) => Math.floor(a / b) },
  mask: { and: (a, b) => a && b, or: (a, b) => a || b, select: (holds, a, b) => (holds ? a : b), toInt: Number },
};

const printerOf = (values, keep = (x) => x) => ({
  operand: (index) => values[index],
  number: (value) => value,
  operations: OPERATIONS,
  keep,
});

const resultOf = (formula, dtype, ...values) =>
  print(expressionOf(formula, [dtype, dtype].slice(0, values.length), dtype), printerOf(values));

test.each([
  ["Acos", Math.acos, -1, 1],
  ["Acosh", Math.acosh, 1, 1e6],
  ["Asin", Math.asin, -1, 1],
  ["Asinh", Math.asinh, -1e6, 1e6],
  ["Atanh", Math.atanh, -0.999, 0.999],
  ["Cosh", Math.cosh, -80, 80],
  ["Log1p", Math.log1p, -0.999, 1e6],
  ["Sinh", Math.sinh, -80, 80],
  ["Softplus", (x) => Math.log1p(Math.exp(x)), -80, 80],
  ["Tanh", Math.tanh, -20, 20],
])("%s is right to six digits", (formula, exact, min, max) => {
  const near = fc.double({ min, max, noNaN: true }).map(Math.fround);
  const anywhere = fc.nat(1e6).map((share) => min + (share / 1e6) * (max - min));
  const property = fc.property(fc.oneof(near, anywhere), (x) => {
    expect(Math.abs(resultOf(formula, "float32", x) - exact(x))).toBeLessThanOrEqual(1e-6 * Math.abs(exact(x)) + 1e-37);
  });
  fc.assert(property, SEEDED);
});

test.each(["float32", "int32"])("a remainder of %s has the divisor's sign", (dtype) => {
  const divisors = fc.integer({ min: -9, max: 9 }).filter(Boolean);
  const property = fc.property(fc.integer({ min: -99, max: 99 }), divisors, (a, b) => {
    expect(resultOf("FloorMod", dtype, a, b)).toBeCloseTo(a - b * Math.floor(a / b));
  });
  fc.assert(property, SEEDED);
});

test("a part that is used twice is computed once", () => {
  const sum = add(operand(0, "float"), 1);
  const kept = [];
  const keep = (value) => kept[kept.push(value) - 1];
  expect([print(multiply(sum, sum), printerOf([2], keep)), kept]).toEqual([9, [3]]);
});
