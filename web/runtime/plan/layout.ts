// Where a tensor's elements lie in its storage.
//
// The element at [i, j] is at offset + i × strides[0] + j × strides[1]. So a matrix of 2 × 3 has the strides [3, 1], its
// transpose has [1, 3], and its first row, repeated, has [0, 1]. None of these needs a copy.
import type { Shape } from "../arrays.js";

export interface Layout {
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

/** One axis of a layout, or several that can be walked as one. */
export type Extent = [size: number, stride: number];

export function rowMajor(shape: Shape): Layout {
  const strides = shape.slice();
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--] as number) strides[axis] = stride;
  return { shape, strides, offset: 0 };
}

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
  const outer: Extent[] = [...extents];
  const inner: Extent[] = [];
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
