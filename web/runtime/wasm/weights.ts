// The weights, at the start of memory, each in the forms that plans have asked for. Most have one, and no other copy.
import type { Storage } from "../plan/tensor.js";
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

interface Weight {
  size: number;
  /** Its bits, from their arrival until a complete copy is in memory. */
  values?: Int32Array;
  copies: Map<string, Copy>;
}

export class Weights {
  /** The address that they end at. */
  end = CONTROL.end;
  readonly #machine: Machine;
  readonly #weights = new Map<string, Weight>();

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  write(name: string, { buffer, byteOffset, length }: Float32Array): void {
    const weight = this.#weight(name, length);
    weight.values = new Int32Array(buffer, byteOffset, length);
    this.#fill(weight);
    weight.values = weight.values?.slice();
  }

  /** A copy. */
  read(name: string): Float32Array {
    const weight = this.#weights.get(name) as Weight;
    return new Float32Array((weight.values?.slice() ?? (this.#recovered(weight) as Int32Array)).buffer);
  }

  /** Where it will be in this form, or else as the model's files have it. */
  packed({ weight, size }: Storage, packing?: Packing): Region {
    const { copies } = this.#weight(weight as string, size);
    const key = packing?.key ?? "";
    if (!copies.has(key)) {
      const bytes = 4 * (packing?.size ?? size);
      const isComplete = !packing || Boolean(packing.keepsAll?.(size));
      copies.set(key, { start: this.end, bytes, packing, isComplete, isFilled: false });
      this.end += roomFor(bytes);
    }
    return copies.get(key) as Region;
  }

  /** Fills the copies that have been asked for, once the memory has room for them. */
  settle(): void {
    for (const weight of this.#weights.values()) this.#fill(weight);
  }

  #weight(name: string, size: number): Weight {
    if (!this.#weights.has(name)) this.#weights.set(name, { size, copies: new Map() });
    return this.#weights.get(name) as Weight;
  }

  #fill(weight: Weight): void {
    const room = this.#machine.buffer.byteLength;
    const waiting = [...weight.copies.values()].filter((copy) => !copy.isFilled && copy.start + copy.bytes <= room);
    const values = waiting.length ? (weight.values ?? this.#recovered(weight)) : undefined;
    if (!values) return;
    for (const copy of waiting) {
      if (copy.packing) copy.packing.pack(values, this.#words(copy));
      else this.#words(copy).set(values);
      copy.isFilled = true;
      if (copy.isComplete) weight.values = undefined;
    }
  }

  /** Undefined if the weight has yet to arrive. */
  #recovered({ size, copies }: Weight): Int32Array | undefined {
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
