// A model's buffers. A weight goes straight into the start of memory as it arrives, so that there is only ever one copy.
//
// If a plan has asked for it already, it arrives in that plan's form. Otherwise it lies there as it was written, with a
// little room to spare, until the first plan that wants it packs it where it lies. Any further form is another copy.
// A buffer that only carries a result from one stage to the next stays in JavaScript.
import type { Values } from "../arrays.js";
import type { Buffer } from "../plan/tensor.js";
import { toWords } from "../run/words.js";
import type { Packing, Region } from "./call.js";
import { CONTROL } from "./driver.js";
import type { Machine } from "./machine.js";

/** Regions start on a cache line, and a vector may be loaded from their last element. */
export const roomFor = (bytes: number): number => 64 * Math.ceil((bytes + 12) / 64);

/** Enough for the panels of any matrix with 224 columns or more. */
const withRoomToPack = (size: number): number => 4 * (size + (size >> 5));

interface Copy extends Region {
  /** None if it is as it was written. */
  packing?: Packing;
  /** Whether it has every element. */
  isComplete: boolean;
  isFilled: boolean;
  /** Whether no plan reads it yet, so that another form may take its place. */
  isSpare?: boolean;
}

interface Held {
  size: number;
  /** Those of a buffer that has no name. */
  bits?: Int32Array;
  copies: Map<string, Copy>;
  /** The copy that its pieces are going to, and whether they are packed as they come. */
  arrival?: { copy: Copy; isPacked: boolean };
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
  /** Holds a weight while it is packed where it lay. */
  #scratch = new Int32Array();

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  /** Makes room for them all at once, since memory that threads share may have to move to grow. */
  expect(buffers: readonly Buffer[]): void {
    const named = buffers.filter(({ name }) => name !== undefined);
    const bytes = named.reduce((sum, { size }) => sum + roomFor(withRoomToPack(size)), 0);
    if (bytes) this.#machine.reserve(this.end + bytes, this.end);
  }

  write(buffer: Buffer, bits: Int32Array, offset = 0): void {
    const held = this.#find(buffer);
    if (buffer.name === undefined) {
      held.bits = bits.slice();
      return;
    }
    if (!offset) {
      for (const copy of held.copies.values()) copy.isFilled = false;
      held.arrival = { copy: this.#homeOf(held), isPacked: true };
    }
    const arrival = held.arrival as NonNullable<Held["arrival"]>;
    const { copy } = arrival;
    const target = this.#words(copy);
    if (copy.packing && bits.length === held.size) copy.packing.pack(bits, target);
    else arrival.isPacked &&= Boolean(copy.packing?.packPiece?.(bits, offset, target));
    if (!arrival.isPacked) target.set(bits, offset);
    if (offset + bits.length < held.size) return;

    if (!arrival.isPacked) this.#packInPlace(held, copy);
    copy.isFilled = true;
    this.#fill(held, bits.length === held.size ? bits : undefined);
  }

  /** Not to be changed or kept. */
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
    const copy = held.copies.get(key) ?? this.#newCopy(held, packing);
    copy.isSpare = false;
    held.copies.set(key, copy);
    return copy;
  }

  /** Fills the copies that have been asked for, once the memory has room for them. */
  settle(): void {
    for (const held of this.#unsettled) this.#fill(held);
    this.#unsettled.clear();
    this.#scratch = new Int32Array();
  }

  #find(buffer: Buffer): Held {
    if (!this.#held.has(buffer)) this.#held.set(buffer, { size: buffer.size, copies: new Map() });
    return this.#held.get(buffer) as Held;
  }

  #newCopy(held: Held, packing: Packing | undefined): Copy {
    const bytes = 4 * (packing?.size ?? held.size);
    const isComplete = !packing || Boolean(packing.keepsAll?.(held.size));
    const plain = held.copies.get("");
    if (plain?.isSpare && plain.isFilled && isComplete && bytes <= plain.bytes) {
      held.copies.delete("");
      this.#packInPlace(held, Object.assign(plain, { bytes, packing }));
      return plain;
    }
    this.#unsettled.add(held);
    return { start: this.#append(bytes), bytes, packing, isComplete, isFilled: false };
  }

  /** A copy that has every element. */
  #homeOf(held: Held): Copy {
    let home = [...held.copies.values()].find(({ isComplete }) => isComplete);
    if (!home) {
      const bytes = withRoomToPack(held.size);
      home = { start: this.#append(bytes), bytes, isComplete: true, isFilled: false, isSpare: true };
      held.copies.set("", home);
    }
    this.#machine.reserve(this.end, this.end);
    return home;
  }

  #append(bytes: number): number {
    const start = this.end;
    this.end += roomFor(bytes);
    return start;
  }

  #packInPlace({ size }: Held, copy: Copy): void {
    if (!copy.packing) return;
    if (this.#scratch.length < size) this.#scratch = new Int32Array(size);
    this.#scratch.set(this.#words(copy).subarray(0, size));
    copy.packing.pack(this.#scratch.subarray(0, size), this.#words(copy));
  }

  #fill(held: Held, given?: Int32Array): void {
    const waiting = [...held.copies.values()].filter((copy) => !copy.isFilled);
    const values = waiting.length ? (given ?? this.#recovered(held)) : undefined;
    if (!values) return;
    for (const copy of waiting) {
      if (copy.packing) copy.packing.pack(values, this.#words(copy));
      else this.#words(copy).set(values);
      copy.isFilled = true;
    }
  }

  /** Undefined if it has yet to arrive. */
  #recovered({ size, copies }: Held): Int32Array | undefined {
    const whole = [...copies.values()].filter(({ isComplete, isFilled }) => isComplete && isFilled);
    const copy = whole.find(({ packing }) => !packing) ?? whole[0];
    if (!copy?.packing) return copy && this.#words(copy).subarray(0, size);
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
