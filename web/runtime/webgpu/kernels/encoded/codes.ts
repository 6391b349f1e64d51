// WGSL that takes stored words apart.
import { times } from "../../../arrays.js";
import type { Matrix } from "../../../plan/encoded.js";
import type { Tensor } from "../../../plan/tensor.js";
import type { Shader } from "../../shader.js";

/** A rounded block's three floats, by their places after its codes. */
export const TAIL = { scale: 0, offset: 1, total: 2, words: 3 };

/** In int4, one word holds both. */
export const scaleOf = (words: string): string => `bitcast<vec4f>(${words} & vec4(-16))`;
export const zeroOf = (words: string): string => `vec4f(${words} & vec4(15))`;

/** From each of four words, the code of its `channel`th weight. That is a vec4u. */
export const codesOf = (kind: Matrix["kind"], words: string, channel: string): string =>
  kind === "int8"
    ? `vec4f((${words} << (vec4(24u) - 8u * ${channel})) >> vec4(24u))`
    : `vec4f((${words} >> (8u * (${channel} % 4u) + (${channel} & vec4(4u)))) & vec4(15))`;

/** Four half-precision numbers, from the `first`. If `isPaired`, that is the lower half of a word. */
export function halvesOf(shader: Shader, { storage }: Tensor, isPaired: boolean): (first: string) => string {
  const pairAt = (index: string): string => `unpack2x16float(u32(${shader.load(storage, `(${index}) >> 1u`)}))`;
  if (isPaired) return (first) => `vec4(${pairAt(first)}, ${pairAt(`${first} + 2u`)})`;
  return (first) => `vec4(${times(4, (lane) => `${pairAt(`${first} + ${lane}u`)}[(${first} + ${lane}u) & 1u]`)})`;
}

/** Declares `dots`, the dot products of four signed bytes with those of each of four words. */
export function declareDots(shader: Shader): void {
  const isPacked = navigator.gpu.wgslLanguageFeatures?.has("packed_4x8_integer_dot_product");
  const packed = times(4, (lane) => `dot4I8Packed(u32(a), u32(b[${lane}]))`);
  const byByte = times(4, (byte) => `((a << ${8 * byte}u) >> 24u) * ((b << vec4(${8 * byte}u)) >> vec4(24u))`);
  const sum = isPacked ? `vec4(${packed})` : byByte.join(" + ");
  shader.declare(`fn dots(a: i32, b: vec4i) -> vec4i { return ${sum}; }`);
}
