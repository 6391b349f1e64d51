// On a backend every element takes 32 bits, a bool too.
import type { DType, Values } from "../arrays.js";

export const toWords = (values: Values): Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer> =>
  (values instanceof Uint8Array ? Int32Array.from(values, (x) => (x ? 1 : 0)) : values) as Int32Array<ArrayBuffer>;

/** A copy. */
export function fromWords(dtype: DType, bytes: ArrayBuffer, offset: number, size: number): Values {
  const words = new (dtype === "float32" ? Float32Array : Int32Array)(bytes, offset, size);
  return dtype === "bool" ? Uint8Array.from(words) : words.slice();
}
