// Exponentials and logarithms on four floats at once. Each is within about 4e-7 of the true value, relatively.
// An argument must be a variable, as it may be read more than once.
import { at } from "../arrays.js";
import { f32x4, i32x4, type Vector, v128 } from "./assembly/instructions.js";
import type { Routine } from "./assembly/routine.js";

const { add, div, lt, max, min, mul, sub } = f32x4;

/** ln 2 in two parts, of which the first times any exponent is exact. */
const LN2_HIGH = 0.693359375;
const LN2_LOW = -2.1219444e-4;
/** Outside these, eˣ is too small to be a normal float, or is infinite. */
const LOWEST_POWER = -87.4;
const HIGHEST_POWER = 89;
const FRACTION_BITS = 23;
const SMALLEST_NORMAL = 2 ** -126;
/** A subnormal number is its bits times 2 to the minus this. */
const SUBNORMAL_SHIFT = 149;
/** Adding this rounds a float to a whole number n, and leaves the biased exponent of 2ⁿ⁻¹ in its lowest bits. */
const ROUNDER = 1.5 * 2 ** FRACTION_BITS + 126;

/** The lowest power's coefficient comes first. */
const polynomial = (f: Routine, x: Vector, coefficients: number[]): Vector =>
  coefficients
    .slice(0, -1)
    .reduceRight((rest, each) => f.multiplyAdd(rest, x, f.floats(each)), f.floats(at(coefficients, -1)));

/**
 * eˣ = 2ⁿ × eʳ, where n is x / ln 2 rounded, and r is what that leaves: for x = 1, n is 1 and r is 0.307. That is
 * 2 × half × (1 + rest), where `half` is 2ⁿ⁻¹, or zero for a result too small to be normal.
 */
function exponentialParts(f: Routine, notTooHigh: Vector): { half: Vector; rest: Vector } {
  const x = f.vector(max(notTooHigh, f.floats(LOWEST_POWER)));
  const shifted = f.vector(f.multiplyAdd(x, f.floats(Math.LOG2E), f.floats(ROUNDER)));
  const n = f.vector(sub(shifted, f.floats(ROUNDER)));
  const r = f.vector(f.multiplyAdd(n, f.floats(-LN2_LOW), f.multiplyAdd(n, f.floats(-LN2_HIGH), x)));
  const series = polynomial(f, r, [1 / 2, 1 / 6, 1 / 24, 1 / 120, 1 / 720]);
  return { half: f.vector(i32x4.shiftLeft(shifted, FRACTION_BITS)), rest: f.multiplyAdd(mul(r, r), series, r) };
}

export function expUpToZero(f: Routine, x: Vector): Vector {
  const { half, rest } = exponentialParts(f, x);
  return mul(half, f.multiplyAdd(rest, f.floats(2), f.floats(2)));
}

export const exp = (f: Routine, x: Vector): Vector => expUpToZero(f, min(x, f.floats(HIGHEST_POWER)));

export function expm1(f: Routine, x: Vector): Vector {
  const { half, rest } = exponentialParts(f, min(x, f.floats(HIGHEST_POWER)));
  return mul(f.multiplyAdd(half, rest, sub(half, f.floats(0.5))), f.floats(2));
}

/** x = 2^exponent × m, with m between √½ and √2. Then log m is a series in s = (m - 1) / (m + 1). */
export function log(f: Routine, x: Vector): Vector {
  const isSubnormal = f.vector(lt(x, f.floats(SMALLEST_NORMAL)));
  const normal = f.vector(v128.select(isSubnormal, f32x4.fromIntegers(x), x));
  const exponent = f.vector(i32x4.shiftRight(i32x4.sub(normal, f.floats(Math.SQRT1_2)), FRACTION_BITS));
  const m = f.vector(i32x4.sub(normal, i32x4.shiftLeft(exponent, FRACTION_BITS)));
  const s = f.vector(div(sub(m, f.floats(1)), add(m, f.floats(1))));
  const series = mul(s, polynomial(f, f.vector(mul(s, s)), [2, 2 / 3, 2 / 5, 2 / 7, 2 / 9]));
  const twos = f32x4.fromIntegers(i32x4.sub(exponent, v128.and(isSubnormal, f.integers(SUBNORMAL_SHIFT))));
  const whole = v128.select(lt(x, f.floats(Infinity)), f.multiplyAdd(twos, f.floats(Math.LN2), series), x);
  const notPositive = v128.or(f.floats(-Infinity), lt(x, f.floats(0))); // all bits set is NaN
  return v128.select(f32x4.le(x, f.floats(0)), notPositive, whole);
}
