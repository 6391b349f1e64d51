// Sliding windows that lie wholly within their image, as lowering.ts leaves them.
import { at, type Shape } from "../../arrays.js";
import { addressesOf, type Extent } from "../../plan/layout.js";
import type { Sliding } from "../../plan/primitives.js";
import type { Tensor } from "../../plan/tensor.js";
import { type Int, i32, type Whole } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import type { Call } from "../call.js";

/** The image as [batch, ...output's space, ...window, channels]. */
export function windowsOf(image: Tensor, window: readonly Sliding[], outputShape: Shape): Tensor {
  const along = (name: keyof Sliding): number[] => window.map((each, axis) => each[name] * at(image.strides, axis + 1));
  return {
    storage: image.storage,
    shape: [...outputShape.slice(0, -1), ...window.map(({ size }) => size), at(image.shape, -1)],
    strides: [at(image.strides, 0), ...along("stride"), ...along("dilation"), at(image.strides, -1)],
    offset: along("padBefore").reduce((offset, before) => offset - before, image.offset),
  };
}

/** A table of distances in bytes. Null for the one distance zero. */
export type Offsets = { start: Int; end: Int } | null;

export function offsetsOf(call: Call, extents: readonly Extent[]): Offsets {
  if (!extents.length) return null;
  const shape = extents.map(([size]) => size);
  const strides = extents.map(([, stride]) => 4 * stride);
  const table = Int32Array.from(addressesOf({ shape, strides, offset: 0 }));
  const region = call.places.holding(table);
  return { start: call.address(region), end: call.address(region, table.byteLength) };
}

export function eachOffset(f: Routine, offsets: Offsets, body: (offset: Whole) => void): void {
  if (!offsets) {
    body(0);
    return;
  }
  const entry = f.int(offsets.start);
  f.repeat(() => {
    body(f.int(i32.load(entry)));
    f.advance(entry, 4);
    return i32.ne(entry, offsets.end);
  });
}

/** With fewer, Winograd's transforms cost more than they save. */
export const LEAST_WINOGRAD_CHANNELS = 16;
