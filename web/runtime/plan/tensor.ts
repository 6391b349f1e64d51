// While planning, a tensor is a view of a storage: an offset, and a stride for each axis.
import { ARRAYS, at, type DType, type Shape, sizeOf, type Values, valuesFrom } from "../arrays.js";
import { addressesOf, extentsOf, isContiguous, type Layout, rowMajor } from "./layout.js";
import type { Kinds } from "./primitives.js";

/** Memory on a backend that outlives a run. The backend knows it by its identity. */
export interface Buffer {
  /** In elements. */
  readonly size: number;
  /** A weight or a variable of the state has one. */
  readonly name?: string;
}

/** With none of the last three fields, it is fed to the plan on every run. */
export interface Storage {
  readonly dtype: DType;
  readonly size: number;
  /** If they are known while planning. */
  values?: Values;
  /** If it is a weight, or a variable of the state. */
  buffer?: Buffer;
  /** If the plan computes it. */
  writer?: Primitive;
}

export interface Tensor extends Layout {
  readonly storage: Storage;
}

/** What computes a storage. */
export type Primitive<Kind extends keyof Kinds = keyof Kinds> = {
  [Each in Kind]: Kinds[Each] & {
    kind: Each;
    inputs: Tensor[];
    output: Tensor;
    /** The other tensors that it writes, if it is a loop. */
    others?: Tensor[];
    /** Set once its node has been planned. */
    origin?: Origin;
  };
}[Kind];

export interface Origin {
  node: string;
  op: string;
  /** Primitives can run in the order of this number. */
  order: number;
}

/** Thrown where planning needs values that exist only once the model runs. */
export class Unknown {
  readonly storage: Storage;

  constructor({ storage }: Tensor) {
    this.storage = storage;
  }
}

export const viewOf = (storage: Storage, shape: Shape): Tensor => ({ storage, ...rowMajor(shape) });

export function known(dtype: DType, shape: Shape, items: ArrayLike<number | string>): Tensor {
  const values = items instanceof ARRAYS[dtype] && ArrayBuffer.isView(items) ? items : valuesFrom(dtype, items);
  return viewOf({ dtype, size: items.length, values: values as Values }, shape);
}

/** A tensor that the plan will compute, unless it has no elements. */
export function computed<Kind extends keyof Kinds>(
  kind: Kind,
  inputs: Tensor[],
  dtype: DType,
  shape: Shape,
  settings: Kinds[Kind],
): Tensor {
  const storage: Storage = { dtype, size: sizeOf(shape) };
  if (!storage.size) return known(dtype, shape, []);
  const output = viewOf(storage, shape);
  storage.writer = { ...settings, kind, inputs, output } as unknown as Primitive;
  return output;
}

export const scalar = (value: number, dtype: DType = "float32"): Tensor => known(dtype, [], [value]);

export const dtypeOf = ({ storage }: Tensor): DType => storage.dtype;

export const isKnown = ({ storage }: Tensor): boolean => storage.values !== undefined;

/** Whether it walks all of its storage, in order. */
export const isWhole = (tensor: Tensor): boolean =>
  tensor.offset === 0 && sizeOf(tensor.shape) === tensor.storage.size && isContiguous(tensor);

/** Whether all its elements are one known number, which a kernel can take as a parameter. */
export const isImmediate = (tensor: Tensor): boolean =>
  isKnown(tensor) && extentsOf(tensor).every(([, stride]) => stride === 0);

/** The same for two whole tensors if one plan suits both. */
export function keyOf({ storage, shape }: Tensor): string {
  const { dtype, values, buffer } = storage;
  const spelt = values && Array.from<unknown, string>(values, (value) => (Object.is(value, -0) ? "-0" : `${value}`));
  return JSON.stringify([dtype, shape, buffer?.name ?? spelt]);
}

export function valuesOf(tensor: Tensor): Values {
  const { values, dtype } = tensor.storage;
  if (!values) throw new Unknown(tensor);
  if (isWhole(tensor)) return values;
  if (values.length === 1) return new ARRAYS[dtype](sizeOf(tensor.shape)).fill(values[0] as never) as Values;
  return valuesFrom(
    dtype,
    addressesOf(tensor).map((address) => values[address] as number),
  );
}

export const numbersOf = (tensor: Tensor): number[] => Array.from(valuesOf(tensor) as Int32Array);

export const numberOf = (tensor: Tensor): number => at(numbersOf(tensor), 0);
