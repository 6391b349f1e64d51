// Walks the taps of sliding windows that lie wholly within their image, as lowering.ts leaves them.
import { addressesOf, type Extent } from "../../plan/layout.js";
import { type Int, i32, type Whole } from "../assembly/instructions.js";
import type { Routine } from "../assembly/routine.js";
import type { Call } from "../call.js";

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
