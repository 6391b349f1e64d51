// While planning, a tensor is a view of a storage: an offset, and a stride for each axis.
import { ARRAYS, at, type DType, type Shape, sizeOf, type Values, valuesFrom } from "../arrays.js";
import type { Primitive } from "./primitives.js";

/** With none of the last three fields, it is fed to the plan on every run. */
export interface Storage {
  readonly dtype: DType;
  readonly size: number;
  /** If they are known while planning. */
  values?: Values;
  /** If it is one of the model's weights. */
  weight?: string;
  /** If the plan computes it. */
  writer?: Primitive;
}

export interface Layout {
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

export interface Tensor extends Layout {
  readonly storage: Storage;
}

/** One axis of a layout, or several that can be walked as one. */
export type Extent = [size: number, stride: number];

/** Thrown where planning needs values that exist only once the model runs. */
export class Unknown {
  readonly storage: Storage;

  constructor({ storage }: Tensor) {
    this.storage = storage;
  }
}

export function rowMajor(shape: Shape): Layout {
  const strides = shape.slice();
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--] as number) strides[axis] = stride;
  return { shape, strides, offset: 0 };
}

export const viewOf = (storage: Storage, shape: Shape): Tensor => ({ storage, ...rowMajor(shape) });

export function known(dtype: DType, shape: Shape, items: ArrayLike<number | string>): Tensor {
  const values = items instanceof ARRAYS[dtype] && ArrayBuffer.isView(items) ? items : valuesFrom(dtype, items);
  return viewOf({ dtype, size: items.length, values: values as Values }, shape);
}

export const scalar = (value: number, dtype: DType = "float32"): Tensor => known(dtype, [], [value]);

export const dtypeOf = ({ storage }: Tensor): DType => storage.dtype;

export const isKnown = ({ storage }: Tensor): boolean => storage.values !== undefined;

/** The fewest extents that walk a layout in row-major order, outermost first. */
export function extentsOf({ shape, strides }: Pick<Layout, "shape" | "strides">): Extent[] {
  const extents: Extent[] = [];
  // A plain loop: planning is mostly this, and is over before the browser has optimised it.
  for (let axis = 0; axis < shape.length; axis++) {
    const size = shape[axis] as number;
    const stride = strides[axis] as number;
    const last = extents.length - 1;
    if (size === 1) continue;
    if (last >= 0 && extents[last]?.[1] === size * stride)
      extents[last] = [(extents[last] as Extent)[0] * size, stride];
    else extents.push([size, stride]);
  }
  return extents;
}

/** The extents outside and inside blocks of `size` elements. Null if a block would end in the middle of one. */
export function splitExtents(extents: readonly Extent[], size: number): [outer: Extent[], inner: Extent[]] | null {
  const [outer, inner]: [Extent[], Extent[]] = [[...extents], []];
  for (let left = size; left > 1; ) {
    const [length, stride] = outer.pop() as Extent;
    if (Math.max(length, left) % Math.min(length, left)) return null;
    if (length > left) outer.push([length / left, stride * left]);
    inner.unshift([Math.min(length, left), stride]);
    left /= Math.min(length, left);
  }
  return [outer, inner];
}

export const isContiguous = (layout: Layout): boolean =>
  extentsOf(layout).every(([, stride], index) => stride === 1 && index === 0);

/** Whether it walks all of its storage, in order. */
export const isWhole = (tensor: Tensor): boolean =>
  tensor.offset === 0 && sizeOf(tensor.shape) === tensor.storage.size && isContiguous(tensor);

/** Whether all its elements are one known number, which a kernel can take as a parameter. */
export const isImmediate = (tensor: Tensor): boolean =>
  isKnown(tensor) && extentsOf(tensor).every(([, stride]) => stride === 0);

/** Where each element is in the storage, in row-major order. */
export function addressesOf(layout: Layout): number[] {
  let addresses = [layout.offset];
  for (const [size, stride] of extentsOf(layout)) {
    const inner: number[] = [];
    for (const base of addresses) for (let step = 0; step < size; step++) inner.push(base + step * stride);
    addresses = inner;
  }
  return addresses;
}

export function valuesOf(tensor: Tensor): Values {
  const { values, dtype } = tensor.storage;
  if (!values) throw new Unknown(tensor);
  if (isWhole(tensor)) return values;
  return valuesFrom(
    dtype,
    addressesOf(tensor).map((address) => values[address] as number),
  );
}

export const numbersOf = (tensor: Tensor): number[] => Array.from(valuesOf(tensor) as Int32Array);

export const numberOf = (tensor: Tensor): number => at(numbersOf(tensor), 0);
