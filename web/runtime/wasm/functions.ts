// Exponentials and logarithms on four floats at once. Each is within about 4e-7 of the true value, relatively.
// An argument must be a variable, as it may be read more than once.
import { at } from "../arrays.js";
import { f32x4, i32x4, type Vector, v128 } from "./assembly/instructions.js";
import type { Routine } from "./assembly/routine.js";

const { abs, add, div, eq, lt, max, min, mul, neg, sub } = f32x4;

/** ln 2 in two parts, of which the first times any exponent is exact. */
const LN2_HIGH = 0.693359375;
const LN2_LOW = -2.1219444e-4;
const SMALLEST_NORMAL = 2 ** -126;

export const clamp = (f: Routine, x: Vector, lowest: number, highest: number): Vector =>
  max(min(x, f.floats(highest)), f.floats(lowest));

/** The lowest power's coefficient comes first. */
const polynomial = (f: Routine, x: Vector, coefficients: number[]): Vector =>
  coefficients
    .slice(0, -1)
    .reduceRight((rest, each) => f.multiplyAdd(rest, x, f.floats(each)), f.floats(at(coefficients, -1)));

/** eˣ = 2 × half × (1 + rest), where `half` is a power of two, or zero for a result too small to be normal. */
function exponentialParts(f: Routine, unbounded: Vector): { half: Vector; rest: Vector } {
  const x = f.vector(clamp(f, unbounded, -87.4, 89));
  // Adding this rounds to a whole number, and leaves the biased exponent in the lowest bits.
  const rounder = f.floats(1.5 * 2 ** 23 + 126);
  const shifted = f.vector(f.multiplyAdd(x, f.floats(Math.LOG2E), rounder));
  const exponent = f.vector(sub(shifted, rounder));
  const r = f.vector(f.multiplyAdd(exponent, f.floats(-LN2_LOW), f.multiplyAdd(exponent, f.floats(-LN2_HIGH), x)));
  const series = polynomial(f, r, [1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720]);
  return { half: f.vector(i32x4.shiftLeft(shifted, 23)), rest: f.multiplyAdd(mul(r, r), series, r) };
}

export function exp(f: Routine, x: Vector): Vector {
  const { half, rest } = exponentialParts(f, x);
  return mul(half, f.multiplyAdd(rest, f.floats(2), f.floats(2)));
}

export function expm1(f: Routine, x: Vector): Vector {
  const { half, rest } = exponentialParts(f, x);
  return mul(f.multiplyAdd(half, rest, sub(half, f.floats(0.5))), f.floats(2));
}

export function tanh(f: Routine, x: Vector): Vector {
  const grown = f.vector(expm1(f, min(add(x, x), f.floats(20))));
  return div(grown, add(grown, f.floats(2)));
}

export function log(f: Routine, x: Vector): Vector {
  // x = 2^exponent × m, with m between √½ and √2. A subnormal number is its bits times 2⁻¹⁴⁹.
  const isSubnormal = f.vector(lt(x, f.floats(SMALLEST_NORMAL)));
  const normal = f.vector(v128.select(isSubnormal, f32x4.fromIntegers(x), x));
  const exponent = f.vector(i32x4.shiftRight(i32x4.sub(normal, f.floats(Math.SQRT1_2)), 23));
  const m = f.vector(i32x4.sub(normal, i32x4.shiftLeft(exponent, 23)));
  const s = f.vector(div(sub(m, f.floats(1)), add(m, f.floats(1))));
  const series = mul(s, polynomial(f, f.vector(mul(s, s)), [2, 2 / 3, 2 / 5, 2 / 7, 2 / 9]));
  const twos = f32x4.fromIntegers(i32x4.sub(exponent, v128.and(isSubnormal, f.integers(149))));
  const whole = v128.select(lt(x, f.floats(Infinity)), f.multiplyAdd(twos, f.floats(Math.LN2), series), x);
  const notPositive = v128.or(f.floats(-Infinity), lt(x, f.floats(0))); // all bits set is NaN
  return v128.select(f32x4.le(x, f.floats(0)), notPositive, whole);
}

/** The quotient makes up for what was rounded off in adding 1. */
export function log1p(f: Routine, x: Vector): Vector {
  const sum = f.vector(add(x, f.floats(1)));
  const corrected = mul(log(f, sum), div(x, sub(sum, f.floats(1))));
  return v128.select(v128.or(eq(sum, f.floats(1)), eq(x, f.floats(Infinity))), x, corrected);
}

/** Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7 absolutely, and near zero the Taylor series. */
export function erf(f: Routine, x: Vector): Vector {
  const t = f.vector(div(f.floats(1), f.multiplyAdd(abs(x), f.floats(0.3275911), f.floats(1))));
  const square = f.vector(mul(x, x));
  const tail = mul(t, polynomial(f, t, [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429]));
  const far = v128.or(sub(f.floats(1), mul(tail, exp(f, neg(square)))), v128.and(x, f.floats(-0)));
  const terms = [1, -1 / 3, 1 / 10, -1 / 42].map((each) => (2 * each) / Math.sqrt(Math.PI));
  return v128.select(lt(square, f.floats(0.04)), mul(x, polynomial(f, square, terms)), far);
}
