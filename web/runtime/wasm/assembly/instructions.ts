// WebAssembly's instructions, as functions from their operands' code to their own. The numbers are the specification's.

/** Bytes, nested as they were put together. */
export type Code = readonly (number | Code)[];

/** Code that leaves one value of this type on the stack. */
type Expression<Type> = Code & { readonly type?: Type };
export type Int = Expression<"i32">;
export type Double = Expression<"f64">;
/** Four lanes of 32 bits, which may be floats, integers or masks. */
export type Vector = Expression<"v128">;
export type Whole = Int | number;

export const unsigned = (value: number): Code => (value < 128 ? [value] : [(value & 127) | 128, unsigned(value >>> 7)]);

const signed = (value: number): Code =>
  value >= -64 && value < 64 ? [value & 127] : [(value & 127) | 128, signed(value >> 7)];

export const int = (value: Whole): Int => (typeof value === "number" ? [0x41, signed(value)] : value);

export const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];
/** Promises an alignment of four bytes. */
export const memory = (offset: number): Code => [2, unsigned(offset)];

const onInts =
  (opcode: number) =>
  (a: Whole, b: Whole): Int => [int(a), int(b), opcode];
export const onVector =
  (opcode: number) =>
  (a: Vector): Vector => [a, simd(opcode)];
export const onVectors =
  (opcode: number) =>
  (a: Vector, b: Vector): Vector => [a, b, simd(opcode)];
export const shift =
  (opcode: number) =>
  (a: Vector, bits: Whole): Vector => [a, int(bits), simd(opcode)];

export const i32 = {
  load: (address: Whole, offset = 0): Int => [int(address), 0x28, memory(offset)],
  store: (address: Whole, value: Whole): Code => [int(address), int(value), 0x36, memory(0)],
  select: (condition: Int, a: Whole, b: Whole): Int => [int(a), int(b), condition, 0x1b],
  eq: onInts(0x46),
  ne: onInts(0x47),
  lt: onInts(0x48),
  ltUnsigned: onInts(0x49),
  add: onInts(0x6a),
  sub: onInts(0x6b),
  mul: onInts(0x6c),
  /** Unsigned. */
  div: onInts(0x6e),
  and: onInts(0x71),
  or: onInts(0x72),
  /** Each evaluates its operands twice. */
  min: (a: Whole, b: Whole): Int => i32.select(i32.lt(a, b), a, b),
  max: (a: Whole, b: Whole): Int => i32.select(i32.lt(a, b), b, a),
  /** `start` + `count` × `stride`. */
  step: (start: Whole, count: Whole, stride: Whole): Int =>
    count === 0 || stride === 0 ? int(start) : i32.add(start, i32.mul(count, stride)),
};

export const atomic = {
  load: (address: number): Int => [int(address), 0xfe, 0x10, memory(0)],
  store: (address: number, value: Whole): Code => [int(address), int(value), 0xfe, 0x17, memory(0)],
  decrement: (address: number): Code => [int(address), int(1), 0xfe, 0x25, memory(0), 0x1a],
  /** Gives the value that was there. */
  compareExchange: (address: number, expected: Int, value: Int): Int => [
    [int(address), expected, value],
    [0xfe, 0x48, memory(0)],
  ],
  notifyAll: (address: number): Code => [int(address), int(-1), 0xfe, 0, memory(0), 0x1a],
  waitWhileZero: (address: number): Code => [int(address), int(0), 0x42, signed(-1), 0xfe, 1, memory(0), 0x1a],
};

export const v128 = {
  load: (address: Int, offset = 0): Vector => [address, simd(0), memory(offset)],
  loadSplat: (address: Int, offset = 0): Vector => [address, simd(9), memory(offset)],
  loadLane: (address: Int, into: Vector, lane: number): Vector => [address, into, simd(86), memory(0), lane],
  store: (address: Int, value: Vector, offset = 0): Code => [address, value, simd(11), memory(offset)],
  storeLane: (address: Int, value: Vector, lane: number): Code => [address, value, simd(90), memory(0), lane],
  const: (lanes: Int32Array | Float32Array): Vector => [simd(12), [...new Uint8Array(lanes.buffer)]],
  /** Evaluates `a` twice. */
  shuffle: (a: Vector, lanes: number[]): Vector => [
    [a, a, simd(13)],
    lanes.map((lane) => [0, 1, 2, 3].map((byte) => 4 * lane + byte)),
  ],
  and: onVectors(78),
  andNot: onVectors(79),
  or: onVectors(80),
  select: (mask: Vector, a: Vector, b: Vector): Vector => [a, b, mask, simd(82)],
};

export const i32x4 = {
  splat: (value: Whole): Vector => [int(value), simd(17)],
  lane: (a: Vector, lane: number): Int => [a, simd(27), lane],
  withLane: (a: Vector, lane: number, value: Int): Vector => [a, value, simd(28), lane],
  anyTrue: (a: Vector): Int => [a, simd(83)],
  eq: onVectors(55),
  lt: onVectors(57),
  le: onVectors(61),
  abs: onVector(160),
  neg: onVector(161),
  shiftLeft: shift(171),
  shiftRight: shift(172),
  add: onVectors(174),
  sub: onVectors(177),
  mul: onVectors(181),
  min: onVectors(182),
  max: onVectors(184),
  fromFloats: onVector(248),
  laneAsDouble: (a: Vector, lane: number): Double => [i32x4.lane(a, lane), 0xb7],
  /** Rounds towards zero. */
  withDouble: (a: Vector, lane: number, value: Double): Vector => [a, value, 0xfc, 2, simd(28), lane],
};

export const f32x4 = {
  eq: onVectors(65),
  ne: onVectors(66),
  lt: onVectors(67),
  le: onVectors(69),
  ceil: onVector(103),
  floor: onVector(104),
  nearest: onVector(106),
  abs: onVector(224),
  neg: onVector(225),
  sqrt: onVector(227),
  add: onVectors(228),
  sub: onVectors(229),
  mul: onVectors(230),
  div: onVectors(231),
  /** These two give `a` if either is NaN. The ones that always give NaN take eight instructions on x86. */
  min: onVectors(234),
  max: onVectors(235),
  fromIntegers: onVector(250),
  relaxedMultiplyAdd: (a: Vector, b: Vector, c: Vector): Vector => [a, b, c, simd(0x105)],
  laneAsDouble: (a: Vector, lane: number): Double => [a, simd(31), lane, 0xbb],
  withDouble: (a: Vector, lane: number, value: Double): Vector => [a, value, 0xb6, simd(32), lane],
};

export const f64 = {
  floor: (a: Double): Double => [a, 0x9c],
  div: (a: Double, b: Double): Double => [a, b, 0xa3],
};
