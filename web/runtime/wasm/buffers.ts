// A model's buffers. Each is an array in JavaScript until a plan wants to read it where it lies. It then moves to the start
// of memory, in the form that the plan asked for. Most weights have one form, and no other copy.
import type { Values } from "../arrays.js";
import type { Buffer } from "../plan/tensor.js";
import { toWords } from "../run/words.js";
import type { Packing, Region } from "./call.js";
import { CONTROL } from "./driver.js";
import type { Machine } from "./machine.js";

/** Regions start on a cache line, and a vector may be loaded from their last element. */
export const roomFor = (bytes: number): number => 64 * Math.ceil((bytes + 12) / 64);

interface Copy extends Region {
  packing?: Packing;
  /** Whether it has every element. */
  isComplete: boolean;
  isFilled: boolean;
}

interface Held {
  size: number;
  /** Its bits, from their arrival until a complete copy is in memory. */
  bits?: Int32Array;
  copies: Map<string, Copy>;
}

export const bitsOf = (values: Values): Int32Array => {
  const { buffer, byteOffset, length } = toWords(values);
  return new Int32Array(buffer, byteOffset, length);
};

export class Buffers {
  /** The address that their copies end at. */
  end = CONTROL.end;
  readonly #machine: Machine;
  readonly #held = new Map<Buffer, Held>();
  /** Those with a copy that the memory has had no room for yet. */
  readonly #unsettled = new Set<Held>();

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  write(buffer: Buffer, bits: Int32Array): void {
    const held = this.#find(buffer);
    held.bits = bits;
    for (const copy of held.copies.values()) copy.isFilled = false;
    this.#fill(held);
    held.bits = held.bits?.slice();
  }

  /** Not to be changed. */
  read(buffer: Buffer): Int32Array {
    const held = this.#find(buffer);
    return held.bits ?? (this.#recovered(held) as Int32Array);
  }

  free(buffer: Buffer): void {
    this.#held.delete(buffer);
  }

  /** Where it will be in this form, or else as it was written. */
  packed(buffer: Buffer, packing?: Packing): Region {
    const held = this.#find(buffer);
    const key = packing?.key ?? "";
    if (!held.copies.has(key)) {
      const bytes = 4 * (packing?.size ?? buffer.size);
      const isComplete = !packing || Boolean(packing.keepsAll?.(buffer.size));
      held.copies.set(key, { start: this.end, bytes, packing, isComplete, isFilled: false });
      this.#unsettled.add(held);
      this.end += roomFor(bytes);
    }
    return held.copies.get(key) as Region;
  }

  /** Fills the copies that have been asked for, once the memory has room for them. */
  settle(): void {
    for (const held of this.#unsettled) this.#fill(held);
    this.#unsettled.clear();
  }

  #find(buffer: Buffer): Held {
    if (!this.#held.has(buffer)) this.#held.set(buffer, { size: buffer.size, copies: new Map() });
    return this.#held.get(buffer) as Held;
  }

  #fill(held: Held): void {
    const room = this.#machine.buffer.byteLength;
    const waiting = [...held.copies.values()].filter((copy) => !copy.isFilled && copy.start + copy.bytes <= room);
    const values = waiting.length ? (held.bits ?? this.#recovered(held)) : undefined;
    if (!values) return;
    for (const copy of waiting) {
      if (copy.packing) copy.packing.pack(values, this.#words(copy));
      else this.#words(copy).set(values);
      copy.isFilled = true;
      if (copy.isComplete) held.bits = undefined;
    }
  }

  /** Undefined if it has yet to arrive. */
  #recovered({ size, copies }: Held): Int32Array | undefined {
    const copy = [...copies.values()].find(({ isComplete, isFilled }) => isComplete && isFilled);
    if (!copy?.packing) return copy && this.#words(copy).slice();
    // Packing the elements' own positions shows where each went.
    const packed = this.#words(copy);
    const values = new Int32Array(size).map((_, position) => position);
    const origins = new Int32Array(packed.length);
    copy.packing.pack(values, origins);
    for (const [place, origin] of origins.entries()) values[origin] = packed[place] as number;
    return values;
  }

  #words({ start, bytes }: Region): Int32Array {
    return new Int32Array(this.#machine.buffer, start, bytes / 4);
  }
}
