// WebAssembly's instructions on lanes of 8 and 16 bits, and the steps that turn stored codes into floats.
import {
  type Code,
  f32x4,
  type Int,
  i32x4,
  memory,
  onVector,
  onVectors,
  shift,
  simd,
  type Vector,
  v128,
} from "../../assembly/instructions.js";
import type { Routine } from "../../assembly/routine.js";

/** One word for each of a panel's eight columns. */
export const LINE_BYTES = 32;
/** The lower four bits of each byte. */
export const LOW_HALVES = 0x0f0f0f0f;

export const i8x16 = {
  narrow: onVectors(101),
  storeEight: (address: Int, value: Vector): Code => [address, value, simd(91), memory(0), 0],
  /** Adds the four products of each lane's bytes to `sums`. Each byte of `small` must be from 0 to 127. */
  relaxedDot: (signed: Vector, small: Vector, sums: Vector): Vector => [signed, small, sums, simd(0x113)],
};

export const i16x8 = {
  narrow: onVectors(133),
  shiftLeft: shift(139),
  shiftRight: shift(140),
  /** For each lane of 32 bits, the sum of its two products. */
  dot: onVectors(186),
};

/** The first four bytes, signed, as floats. */
export const floatsOfBytes = (bytes: Vector): Vector => f32x4.fromIntegers(onVector(167)(onVector(135)(bytes)));

/** In int4, one word holds both. */
export const scaleAndZero = (f: Routine, word: Vector): { scale: Vector; zero: Vector } => ({
  scale: f.vector(v128.and(word, f.integers(~15))),
  zero: f.vector(f32x4.fromIntegers(v128.and(word, f.integers(15)))),
});

/**
 * Four finite half-precision numbers. Moving the exponent and the fraction to a float's places, with the exponent one too
 * high, gives twice a normal number, or a subnormal one plus 2⁻¹⁴. The right correction is the one that leaves less.
 */
export function loadHalves(f: Routine, address: Int, offset = 0): Vector {
  const bits = f.vector(i32x4.shiftLeft([address, simd(3), memory(offset)], 13));
  const raised = f.vector(i32x4.add(v128.and(bits, f.integers(0x0fffe000)), f.integers(113 << 23)));
  const size = f32x4.min(f32x4.mul(raised, f.floats(0.5)), f32x4.sub(raised, f.floats(2 ** -14)));
  return v128.or(size, v128.and(bits, f.floats(-0)));
}
