// The types of tensors, and the arrays that hold them in JavaScript.

export type DType = "float32" | "int32" | "bool" | "string";
export type Values = Float32Array | Int32Array | Uint8Array | string[];
export type Shape = readonly number[];

export const ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array, string: Array };

export const valuesFrom = (dtype: DType, items: ArrayLike<number | string>): Values =>
  dtype === "string" ? Array.from(items as string[]) : new ARRAYS[dtype](items as number[]);

export const sizeOf = (shape: Shape): number => shape.reduce((product, side) => product * side, 1);

export const showShape = (shape: readonly (number | null)[]): string =>
  `[${shape.map((side) => side ?? "any").join(", ")}]`;

export const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index));

/** For an index that is in range by construction. A negative one counts from the end. */
export const at = <Item>(items: readonly Item[], index: number): Item => items.at(index) as Item;
