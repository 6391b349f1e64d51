// The few computations that every op is planned as. A backend needs a kernel for each kind, and nothing else.
import type { DType } from "../arrays.js";
import type { Matrix } from "./encoded.js";
import type { Formula } from "./expressions/formulas.js";
import type { Layout } from "./layout.js";

export type Reducer = "Add" | "Mul" | "Maximum" | "Minimum";

/** One axis along which a window slides. */
export interface Sliding {
  size: number;
  stride: number;
  dilation: number;
  padBefore: number;
}

export interface Kinds {
  /** Its inputs all have the output's shape. */
  elementwise: { formula: Formula };
  /** Over consecutive runs of `width` elements. */
  reduce: { reducer: Reducer; width: number };
  /** Copies each input to a place of its own in the output. */
  assemble: { placeOf(index: number): Layout };
  /** [..., M, K] by [..., K, N]. */
  matmul: object;
  /** These three are for weights that are read as they are stored, which encoded.ts describes. */
  encodedProduct: { matrix: Matrix; isRounded: boolean; tapRank: number; depth: number };
  round: { matrix: Matrix };
  decode: { matrix: Matrix };
  /** Its first three inputs are queries, keys and values. attention.ts says what `scoring` holds. */
  attention: { scoring: object };
  /**
   * Writes [..., count, width] to those rows of a cache that the contiguous [count] names. Its output is the cache. One of
   * keys or values is read by attention alone, so a backend may lay it out as it likes.
   */
  cacheWrite: { role: "keys" | "values" | "plain" };
  /** loops.ts says what `course` holds. */
  loop: { course: object };
  /** A contiguous [batch, ...space, channels] by [...window, channels, filters]. */
  convolve: { window: Sliding[] };
  /** A contiguous [batch, rows, columns, channels] by a contiguous [...window, channels]. */
  depthwise: { window: Sliding[] };
  /** Of a contiguous [batch, rows, columns, channels]. Padding is left out of an average. */
  pool: { window: Sliding[]; isAverage: boolean };
  /** Of a contiguous [batch, rows, columns, channels]. Output pixel i is at (i + shift) × scale in the input. */
  resize: { isNearest: boolean; scales: number[]; shift: number; rounds: boolean };
  /** Of a contiguous tensor. `mirror` is 1 if the edge is repeated and 0 if not; if null, the second input fills. */
  pad: { before: number[]; mirror: 0 | 1 | null };
  /** A contiguous [batch, outer, rows, inner] at contiguous indices [batch, count]. A stray one means `problem`. */
  gather: { problem?: string };
  /** Adds contiguous updates [count, inner] to the rows of zeros that the contiguous indices [count] name. */
  scatter: object;
  /** Along the rows of a matrix. */
  scan: { reducer: Reducer; isExclusive: boolean };
  /** For each row of a contiguous matrix, the columns of its largest values, in falling order. WebGL's are passes that `merge`. */
  topK: { merge?: { run: number; count: number } };
  /** For each value in [batch, count], where it belongs in its row of the sorted [batch, length]. Both contiguous. */
  search: { isUpper: boolean };
  /**
   * The leaf at which each tree ends for each row of a matrix, as [trees, rows]. The other inputs are each node's feature,
   * threshold and first child. All are contiguous. The converter's graph/trees.py explains them.
   */
  findLeaves: object;
}

/** What a reduction starts from. */
export function identityOf(reducer: Reducer, dtype: DType): number {
  const [lowest, highest] = { bool: [0, 1], int32: [-(2 ** 31), 2 ** 31 - 1] }[dtype as string] ?? [
    -Infinity,
    Infinity,
  ];
  return { Add: 0, Mul: 1, Maximum: lowest, Minimum: highest }[reducer] as number;
}
