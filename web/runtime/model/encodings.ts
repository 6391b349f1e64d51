// The ways in which a weight's numbers may be stored.
import type { DType, Values } from "../arrays.js";

/** `kind` is a row of `ENCODINGS`. The whole-number kinds stand for `min` + `scale` × the code. */
export interface Encoding {
  kind: string;
  min?: number;
  scale?: number;
}

interface Decoder {
  bitsPerValue: number;
  /** The bytes start their buffer. The result may be a view of them. */
  decode(bytes: Uint8Array<ArrayBuffer>, count: number, encoding: Encoding, dtype: DType): Values;
}

const halfWords = ({ buffer }: Uint8Array, count: number): Uint16Array => new Uint16Array(buffer, 0, count);

export const ENCODINGS: Partial<Record<string, Decoder>> = {
  bool: { bitsPerValue: 8, decode: (bytes) => bytes },
  float16: { bitsPerValue: 16, decode: (bytes, count) => fromHalves(halfWords(bytes, count)) },
  float32: { bitsPerValue: 32, decode: ({ buffer }, count) => new Float32Array(buffer, 0, count) },
  int32: { bitsPerValue: 32, decode: ({ buffer }, count) => new Int32Array(buffer, 0, count) },
  uint8: { bitsPerValue: 8, decode: (bytes, _, ...rest) => fromCodes(bytes, ...rest) },
  uint16: { bitsPerValue: 16, decode: (bytes, count, ...rest) => fromCodes(halfWords(bytes, count), ...rest) },
};

function fromCodes(codes: Uint8Array | Uint16Array, { min = 0, scale = 1 }: Encoding, dtype: DType): Values {
  if (dtype === "int32") return Int32Array.from(codes, (code) => Math.round(code * scale + min));
  const values = new Float32Array(codes.length);
  for (let index = 0; index < codes.length; index++) values[index] = (codes[index] as number) * scale + min;
  return values;
}

/** The value of each of the 65,536 half-precision numbers. */
let allHalves: Float32Array | undefined;

function fromHalves(codes: Uint16Array): Float32Array {
  allHalves ??= new Float32Array(2 ** 16).map((_, bits) => halfValue(bits));
  const values = new Float32Array(codes.length);
  for (let index = 0; index < codes.length; index++) values[index] = allHalves[codes[index] as number] as number;
  return values;
}

/** One bit of sign, five of exponent and ten of fraction. */
function halfValue(bits: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}
